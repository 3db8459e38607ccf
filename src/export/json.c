#include "export/json.h"

#include <inttypes.h>

#include "export/escape.h"
#include "export/figure.h"

static void put_string(const struct rt_json *json, const char *text)
{
    putc('"', json->file);
    rt_escape_write(json->file, text, RT_ESCAPE_JSON, SIZE_MAX);
    putc('"', json->file);
}

static void break_line(const struct rt_json *json)
{
    if (json->pretty)
        fprintf(json->file, "\n%*s", 2 * (int)json->depth, "");
}

static void begin_member(struct rt_json *json, const char *key)
{
    if (json->continuing)
        putc(',', json->file);
    if (json->depth)
        break_line(json);
    if (key) {
        put_string(json, key);
        fputs(json->pretty ? ": " : ":", json->file);
    }
    json->continuing = true;
}

void rt_json_open(struct rt_json *json, const char *key, char bracket)
{
    begin_member(json, key);
    putc(bracket, json->file);
    json->depth++;
    json->continuing = false;
}

void rt_json_close(struct rt_json *json, char bracket)
{
    json->depth--;
    if (json->continuing)
        break_line(json);
    putc(bracket, json->file);
    json->continuing = json->depth > 0;
    if (json->depth == 0)
        putc('\n', json->file);
}

void rt_json_string(struct rt_json *json, const char *key, const char *value)
{
    begin_member(json, key);
    if (value)
        put_string(json, value);
    else
        fputs("null", json->file);
}

void rt_json_unsigned(struct rt_json *json, const char *key, uint64_t value)
{
    begin_member(json, key);
    fprintf(json->file, "%" PRIu64, value);
}

void rt_json_signed(struct rt_json *json, const char *key, int64_t value)
{
    begin_member(json, key);
    fprintf(json->file, "%" PRId64, value);
}

void rt_json_decimal(struct rt_json *json, const char *key, double value)
{
    /* In two parts, since "%f" takes its point from the locale. */
    const double size = (value < 0 ? -value : value) + 0.0005;
    const uint64_t whole = (uint64_t)size;
    begin_member(json, key);
    fprintf(json->file, "%s%" PRIu64 ".%03u", value < 0 ? "-" : "", whole,
            (unsigned)((size - (double)whole) * 1000));
}

void rt_json_milliseconds(struct rt_json *json, const char *key, uint64_t ns)
{
    rt_json_literal(json, key, rt_figure_milliseconds(ns).text);
}

void rt_json_literal(struct rt_json *json, const char *key, const char *text)
{
    begin_member(json, key);
    fputs(text, json->file);
}

void rt_json_bool(struct rt_json *json, const char *key, bool value)
{
    rt_json_literal(json, key, value ? "true" : "false");
}
