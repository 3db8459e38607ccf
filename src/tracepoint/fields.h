/* A tracepoint's payload as named fields. libtraceevent reads the format; we read the bytes. */
#pragma once

#include <ringtail/common.h>

#include "base/vector.h"

enum rt_field_kind {
    RT_FIELD_NUMBER,
    RT_FIELD_POINTER,
    /* Characters up to a NUL, if there is one. */
    RT_FIELD_STRING,
    /* Characters among which a NUL is data, such as what a program writes. */
    RT_FIELD_BUFFER,
    RT_FIELD_ARRAY,
};

enum rt_field_place {
    RT_FIELD_INLINE,
    /* From its offset to the end of the payload. */
    RT_FIELD_TRAILING,
    /* A word with the length and an offset: from the payload's start, or from the word's end. */
    RT_FIELD_INDIRECT,
    RT_FIELD_RELATIVE,
};

struct rt_field {
    char *name;
    enum rt_field_kind kind;
    enum rt_field_place place;
    uint32_t offset;
    uint32_t size;
    /* The bytes that one number takes, and how many of its low bits mean something. */
    uint8_t stride;
    uint8_t bits;
    bool is_signed;
};

/* A tracepoint's own fields, in their order, without the common_* ones. */
typedef RT_VECTOR(struct rt_field) rt_fields;

/* Appends the fields of a "format" file of tracefs. -EBADMSG if it is none. */
int rt_fields_parse(const char *system, const char *format, rt_fields *fields);
/* It also serves as a scope guard. */
void rt_fields_free(rt_fields *fields);

/* A field's numbers or characters in one payload. */
struct rt_field_value {
    const uint8_t *bytes;
    size_t count;
};

/* False if the payload is too short to hold the field. */
bool rt_field_read(const struct rt_field *field, const void *payload, size_t size,
                   struct rt_field_value *value);

/* Number `index` of a value. A signed one is extended to 64 bits. */
uint64_t rt_field_number(const struct rt_field *field, struct rt_field_value value, size_t index);
