/* The function table that Go 1.18 and later keep for their own tracebacks, even when stripped. */
#pragma once

#include "base/cursor.h"
#include "object/object.h"

/* It borrows the object's bytes. All zeros is that of a program without one. */
struct rt_go_table {
    uint64_t function_count;
    /* What functions' addresses count from. */
    uint64_t text_start;
    /* The unit of an instruction's length. */
    uint8_t quantum;
    /* Go 1.20 changed the records of functions and of inlined calls. */
    bool since_1_20;
    /* Each runs to the end of the section. */
    struct rt_cursor names;
    struct rt_cursor units;
    struct rt_cursor files;
    struct rt_cursor values;
    struct rt_cursor functions;
    /* What the offsets of inlined calls count from. Empty if it was not found. */
    struct rt_cursor function_data;
};

struct rt_go_frame {
    const char *name;
    /* NULL and 0 where unknown. */
    const char *file;
    uint32_t line;
};

/* Parses the table at the start of the bytes. False if there is none. */
bool rt_go_table_parse(struct rt_go_table *table, struct rt_cursor bytes);

/* Whether the first inlined calls make sense, with `function_data` as it is. */
bool rt_go_table_check_inlines(const struct rt_go_table *table);

/* Gives the number of frames at an address, innermost first, and where its function starts. */
size_t rt_go_table_find(const struct rt_go_table *table, uint64_t address, uint64_t *start,
                        struct rt_go_frame *frames, size_t limit);
