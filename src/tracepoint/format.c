/* From a tracepoint's format to its fields. */
#include <event-parse.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "tracepoint/fields.h"

#define PRINT_FORMAT "\nprint fmt:"

/* The C types whose size and sign a format can leave out or misstate. Each name is in bars. */
static const struct c_type {
    const char *names;
    uint8_t size;
    bool is_signed;
} c_types[] = {
    {"|char|unsigned char|u8|__u8|uint8_t|bool|", 1, false},
    {"|signed char|s8|__s8|int8_t|", 1, true},
    {"|unsigned short|u16|__u16|uint16_t|umode_t|old_uid_t|old_gid_t|", 2, false},
    {"|short|s16|__s16|int16_t|", 2, true},
    {"|unsigned int|unsigned|u32|__u32|uint32_t|uid_t|gid_t|qid_t|", 4, false},
    {"|int|s32|__s32|int32_t|pid_t|clockid_t|timer_t|mqd_t|key_t|key_serial_t|rwf_t|", 4, true},
    {"|unsigned long|size_t|", sizeof(long), false},
    {"|long|ssize_t|off_t|", sizeof(long), true},
    {"|unsigned long long|u64|__u64|uint64_t|", 8, false},
    {"|long long|s64|__s64|int64_t|loff_t|", 8, true},
};

/* Writes "|u32|" for "__data_loc u32[]" or "const u32". */
static void element_type_of(const char *type, char *bare, size_t size)
{
    static const char *const prefixes[] = {"__data_loc ", "__rel_loc ", "const "};
    for (size_t i = 0; i < RT_COUNT(prefixes); i++)
        type = rt_after(type, prefixes[i]) ? type + strlen(prefixes[i]) : type;
    size_t length = strcspn(type, "[");
    while (length && type[length - 1] == ' ')
        length--;
    snprintf(bare, size, "|%.*s|", (int)length, rt_after(type, "enum ") ? "int" : type);
}

static const struct c_type *find_type(const char *bare)
{
    for (size_t i = 0; i < RT_COUNT(c_types); i++)
        if (strstr(c_types[i].names, bare))
            return &c_types[i];
    return NULL;
}

static bool is_number_size(size_t size)
{
    return size == 1 || size == 2 || size == 4 || size == 8;
}

static enum rt_field_place place_of(const struct tep_format_field *from)
{
    if (rt_after(from->type, "__rel_loc"))
        return RT_FIELD_RELATIVE;
    if (rt_after(from->type, "__data_loc"))
        return RT_FIELD_INDIRECT;
    return from->size == 0 ? RT_FIELD_TRAILING : RT_FIELD_INLINE;
}

/* Only the way in which the kernel prints a field tells a buffer from a string. */
static bool is_printed_as_bytes(const char *print_format, const char *name)
{
    char call[128];
    snprintf(call, sizeof call, "__print_dynamic_array(%s,", name);
    return strstr(print_format, call);
}

static void describe_array(const struct tep_format_field *from, const char *bare,
                           const char *print_format, struct rt_field *field)
{
    const struct c_type *type = find_type(bare);
    field->kind = !rt_equal(bare, "|char|")                       ? RT_FIELD_ARRAY
                  : is_printed_as_bytes(print_format, from->name) ? RT_FIELD_BUFFER
                                                                  : RT_FIELD_STRING;
    const size_t each = field->place == RT_FIELD_INLINE && (from->flags & TEP_FIELD_IS_ARRAY) &&
                                from->arraylen && field->size % from->arraylen == 0
                            ? field->size / from->arraylen
                            : 0;
    /* What is made of no known type is shown byte by byte. */
    field->stride = type ? type->size : is_number_size(each) ? (uint8_t)each : 1;
    field->bits = 8 * field->stride;
    field->is_signed = type ? type->is_signed : is_number_size(each) && field->is_signed;
}

static void describe_number(const char *system, const char *bare, struct rt_field *field)
{
    field->kind = strchr(bare, '*') ? RT_FIELD_POINTER : RT_FIELD_NUMBER;
    field->stride = (uint8_t)field->size;
    field->bits = 8 * field->stride;
    /* A system call's arguments are whole registers, called unsigned, with junk above an int. */
    const struct c_type *type = rt_equal(system, "syscalls") ? find_type(bare) : NULL;
    if (type && type->size <= field->size) {
        field->bits = 8 * type->size;
        field->is_signed = type->is_signed;
    }
}

static int add_field(const char *system, const struct tep_format_field *from,
                     const char *print_format, rt_fields *fields)
{
    if (from->offset < 0 || from->size < 0 || !from->type || !from->name)
        return -EBADMSG;
    struct rt_field field = {
        .place = place_of(from),
        .offset = (uint32_t)from->offset,
        .size = (uint32_t)from->size,
        .is_signed = from->flags & TEP_FIELD_IS_SIGNED,
    };
    char bare[64];
    element_type_of(from->type, bare, sizeof bare);
    if (field.place != RT_FIELD_INLINE || (from->flags & TEP_FIELD_IS_ARRAY) ||
        !is_number_size(field.size))
        describe_array(from, bare, print_format, &field);
    else
        describe_number(system, bare, &field);
    RT_TRY(rt_vector_reserve(fields, 1));
    field.name = strdup(from->name);
    return field.name ? rt_vector_push(fields, field) : -ENOMEM;
}

static void parser_free(struct tep_handle **parser)
{
    if (*parser)
        tep_free(*parser);
}

int rt_fields_parse(const char *system, const char *format, rt_fields *fields)
{
    const char *print_format = strstr(format, PRINT_FORMAT);
    if (!print_format)
        return -EBADMSG;
    /* A print format is C, which a newer kernel may write in ways that the parser fails on. */
    RT_SCOPED_FREE char *text = NULL;
    int length =
        asprintf(&text, "%.*s" PRINT_FORMAT " \"\"\n", (int)(print_format - format), format);
    if (length < 0) {
        text = NULL;
        return -ENOMEM;
    }
    RT_SCOPED(parser_free) struct tep_handle *parser = tep_alloc();
    if (!parser)
        return -ENOMEM;
    tep_set_long_size(parser, sizeof(long));
    struct tep_event *event = NULL;
    if (tep_parse_format(parser, &event, text, (unsigned long)length, system) != 0 || !event)
        return -EBADMSG;
    for (const struct tep_format_field *field = event->format.fields; field; field = field->next)
        RT_TRY(add_field(system, field, print_format, fields));
    return 0;
}

void rt_fields_free(rt_fields *fields)
{
    rt_vector_each(field, fields)
        free(field->name);
    rt_vector_free(fields);
}
