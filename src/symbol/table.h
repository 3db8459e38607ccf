/* Named address ranges, from any source. */
#pragma once

#include <stdbool.h>
#include <string.h>

#include "base/buckets.h"
#include "base/vector.h"

struct rt_symbol {
    uint64_t start;
    uint64_t end;
    /* Owned by the table's source. It may end in a version, as in "memcpy@@GLIBC_2.14". */
    const char *name;
    bool global;
    /* The source gave no size, so `end` is only how far it could reach. */
    bool unsized;
};

/* Of its name, without the version. */
static inline size_t rt_symbol_length(const struct rt_symbol *symbol)
{
    return (size_t)(strchrnul(symbol->name, '@') - symbol->name);
}

/* Of aliases, people know "write" better than "__write" or "__GI___libc_write". */
bool rt_symbol_is_better(const struct rt_symbol *a, const struct rt_symbol *b);

typedef RT_VECTOR(struct rt_symbol) rt_symbol_table;

/* Sorts the table, keeps the best name for each address, and ends unsized symbols at the next. */
void rt_symbol_table_finish(rt_symbol_table *table);

/* NULL in the gaps between symbols. */
const struct rt_symbol *rt_symbol_table_find(const rt_symbol_table *table, uint64_t address);
/* The same, with buckets of its starts. */
const struct rt_symbol *rt_symbol_table_find_by(const rt_symbol_table *table,
                                                const struct rt_buckets *buckets, uint64_t address);
