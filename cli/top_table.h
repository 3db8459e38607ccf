/* top's running totals for one event or view: by function, and by function and caller. */
#pragma once

#include <ringtail/profile.h>

#include "base/file.h"
#include "base/map.h"

/* "Recent" is the period that is under way and those before it, this many in all. */
#define TOP_PERIODS 10

struct top_counter {
    uint64_t all;
    /* The latest period that has added to it. Period N is in slot N % TOP_PERIODS. */
    uint64_t period;
    uint64_t slots[TOP_PERIODS];
};

struct top_function {
    const char *name;
    const char *module;
};

/* Every function seen, for all tables. Its strings stay in place until it is freed. */
struct top_names {
    RT_VECTOR(struct top_function) functions;
    /* From the hashes of a name and a module to the function's number, which is its index + 1. */
    struct rt_map numbers;
    rt_names texts;
};

struct top_cell {
    uint32_t function;
    /* 0 for the function as a whole. Otherwise, only where it called this one. */
    uint32_t callee;
    /* The last stack that counted here, so that recursion counts once. */
    uint64_t stack;
    /* Stacks that end in the callee, or in the function itself if there is none. */
    struct top_counter self;
    struct top_counter total;
};

/* All zeros is an empty one. */
struct top_table {
    RT_VECTOR(struct top_cell) cells;
    /* From a function and a callee to the cell's index + 1. */
    struct rt_map indexes;
    struct top_counter weight;
    uint64_t stacks;
};

/* A cut stack gets "[truncated]" as its root. */
int top_table_add(struct top_table *table, struct top_names *names,
                  const struct ringtail_stack *stack, uint64_t period);

/* The copy is only for reading. */
int top_table_copy(struct top_table *copy, const struct top_table *table);
void top_table_free(struct top_table *table);
void top_names_free(struct top_names *names);

enum top_order {
    TOP_BY_SELF,
    TOP_BY_TOTAL,
    TOP_BY_NAME,
    TOP_BY_MODULE,
    TOP_ORDER_COUNT
};

struct top_query {
    /* The function whose callers are wanted, or 0 for all functions. */
    uint32_t callee;
    /* Part of a function's or a module's name, in either case. NULL for any. */
    const char *filter;
    enum top_order order;
    bool since_start;
    uint64_t period;
};

struct top_row {
    uint32_t function;
    struct top_function names;
    uint64_t self;
    uint64_t total;
};

struct top_rows {
    RT_VECTOR(struct top_row) rows;
    /* Of all stacks in the time asked for, whatever the filter. */
    uint64_t weight;
    /* The callee's own row, if there is one. */
    struct top_row callee;
};

/* Replaces the rows by those that had any weight, in order. */
int top_table_query(const struct top_table *table, const struct top_names *names,
                    const struct top_query *query, struct top_rows *rows);
