#include "symbol/table.h"

#include "base/macros.h"
#include "base/sort.h"

/* How many symbols inside a function, such as labels in assembly, a search looks past. */
#define NESTING_LIMIT 8

static int compare_starts(const void *a, const void *b)
{
    return RT_COMPARE(((const struct rt_symbol *)a)->start, ((const struct rt_symbol *)b)->start);
}

bool rt_symbol_is_better(const struct rt_symbol *a, const struct rt_symbol *b)
{
    int order = RT_COMPARE(a->unsized, b->unsized);
    if (!order)
        order = RT_COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
    if (!order)
        order = RT_COMPARE(b->global, a->global);
    if (!order)
        order = RT_COMPARE(rt_symbol_length(a), rt_symbol_length(b));
    return (order ? order : strcmp(a->name, b->name)) < 0;
}

void rt_symbol_table_finish(rt_symbol_table *table)
{
    /* The second needs no memory. */
    if (rt_vector_sort_by(table, start) < 0)
        rt_vector_sort(table, compare_starts);
    size_t kept = 0;
    rt_vector_each(symbol, table) {
        struct rt_symbol *last = kept ? &table->items[kept - 1] : NULL;
        if (last && last->start == symbol->start) {
            if (rt_symbol_is_better(symbol, last))
                *last = *symbol;
            continue;
        }
        /* A label inside a function is no function. */
        if (last && symbol->unsized && !last->unsized && symbol->start < last->end)
            continue;
        if (last && last->unsized)
            last->end = RT_MIN(last->end, symbol->start);
        table->items[kept++] = *symbol;
    }
    table->count = kept;
}

const struct rt_symbol *rt_symbol_table_find(const rt_symbol_table *table, uint64_t address)
{
    return rt_symbol_table_find_by(table, &(struct rt_buckets){0}, address);
}

const struct rt_symbol *rt_symbol_table_find_by(const rt_symbol_table *table,
                                                const struct rt_buckets *buckets, uint64_t address)
{
    size_t count = rt_buckets_count_up_to(buckets, table, start, address);
    for (size_t back = 1; back <= RT_MIN(count, NESTING_LIMIT); back++)
        if (address < table->items[count - back].end)
            return &table->items[count - back];
    return NULL;
}
