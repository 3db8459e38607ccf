/* Streams JSON. The caller checks the file for errors at the end. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set the file, and `pretty` for one member a line. Each top-level value ends with a newline. */
struct rt_json {
    FILE *file;
    bool pretty;
    unsigned depth;
    /* The open object or array has a member already. */
    bool continuing;
};

/* `key` is NULL inside an array and at the top. `bracket` is one of "{[" or "}]". */
void rt_json_open(struct rt_json *json, const char *key, char bracket);
void rt_json_close(struct rt_json *json, char bracket);

/* NULL is null. */
void rt_json_string(struct rt_json *json, const char *key, const char *value);
void rt_json_unsigned(struct rt_json *json, const char *key, uint64_t value);
void rt_json_signed(struct rt_json *json, const char *key, int64_t value);
/* A finite number, to three places. */
void rt_json_decimal(struct rt_json *json, const char *key, double value);
/* Exactly, to the nanosecond. */
void rt_json_milliseconds(struct rt_json *json, const char *key, uint64_t ns);
/* `text` is JSON already. */
void rt_json_literal(struct rt_json *json, const char *key, const char *text);
void rt_json_bool(struct rt_json *json, const char *key, bool value);
