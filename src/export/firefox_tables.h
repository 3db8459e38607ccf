/* The tables of one thread of a Firefox profile, from its stacks down to its strings. */
#pragma once

#include "export/calls.h"
#include "export/json.h"

/* A frame's tag, if it has one, is its category. */
enum rt_firefox_category {
    RT_FIREFOX_OTHER,
    RT_FIREFOX_USER,
    RT_FIREFOX_KERNEL,
    RT_FIREFOX_BLOCKED,
    RT_FIREFOX_PREEMPTED,
    RT_FIREFOX_CATEGORY_COUNT
};

/* Writes them as members of the open thread. A library's index is that of its module. */
int rt_firefox_put_tables(struct rt_json *json, const struct rt_calls *calls,
                          struct rt_strings *strings);

/*
 * A table is an object of arrays. This writes one of them: `put`, which may use `row`, is the
 * statement that writes each value.
 */
#define RT_FIREFOX_COLUMN(json, key, count, put)   \
    do {                                           \
        rt_json_open(json, key, '[');              \
        for (size_t row = 0; row < (count); row++) \
            put;                                   \
        rt_json_close(json, ']');                  \
    } while (0)

/* A column that has the same JSON text in every row. */
void rt_firefox_put_same(struct rt_json *json, const char *key, size_t count, const char *literal);
void rt_firefox_open_table(struct rt_json *json, const char *key, size_t count);
