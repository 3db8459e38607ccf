#include "top_table.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "profile/profile.h"

static void counter_add(struct top_counter *counter, uint64_t weight, uint64_t period)
{
    for (uint64_t stale = period; stale > counter->period && period - stale < TOP_PERIODS; stale--)
        counter->slots[stale % TOP_PERIODS] = 0;
    counter->period = period;
    counter->slots[period % TOP_PERIODS] += weight;
    counter->all += weight;
}

static uint64_t counter_read(const struct top_counter *counter, const struct top_query *query)
{
    if (query->since_start)
        return counter->all;
    uint64_t sum = 0;
    for (uint64_t period = rt_subtract_or_zero(query->period + 1, TOP_PERIODS);
         period <= counter->period; period++)
        sum += counter->slots[period % TOP_PERIODS];
    return sum;
}

static int keep_text(struct top_names *names, const char *text, const char **kept)
{
    RT_TRY(rt_names_add(&names->texts, text, strlen(text)));
    *kept = names->texts.items[names->texts.count - 1];
    return 0;
}

static int number_of(struct top_names *names, const char *name, const char *module,
                     uint32_t *number)
{
    const uint64_t name_hash = XXH3_64bits(name, strlen(name));
    const uint64_t module_hash = XXH3_64bits(module, strlen(module));
    *number = (uint32_t)rt_map_get(&names->numbers, name_hash, module_hash);
    if (*number)
        return 0;
    const char *slash = strrchr(module, '/');
    struct top_function function;
    RT_TRY(keep_text(names, name, &function.name));
    RT_TRY(keep_text(names, slash ? slash + 1 : module, &function.module));
    RT_TRY(rt_vector_push(&names->functions, function));
    *number = (uint32_t)names->functions.count;
    return rt_map_put(&names->numbers, name_hash, module_hash, *number);
}

static int count(struct top_table *table, uint32_t function, uint32_t callee, bool is_self,
                 uint64_t weight, uint64_t period)
{
    size_t index = rt_map_get(&table->indexes, function, callee);
    if (!index) {
        RT_TRY(rt_vector_push(&table->cells, (struct top_cell){function, callee}));
        index = table->cells.count;
        RT_TRY(rt_map_put(&table->indexes, function, callee, index));
    }
    struct top_cell *cell = &table->cells.items[index - 1];
    if (is_self)
        counter_add(&cell->self, weight, period);
    if (cell->stack != table->stacks)
        counter_add(&cell->total, weight, period);
    cell->stack = table->stacks;
    return 0;
}

int top_table_add(struct top_table *table, struct top_names *names,
                  const struct ringtail_stack *stack, uint64_t period)
{
    static const struct ringtail_frame cut = {.function = "[truncated]", .module = ""};
    table->stacks++;
    counter_add(&table->weight, stack->weight, period);
    uint32_t callee = 0;
    for (size_t i = 0; i < stack->frame_count + rt_stack_is_truncated(stack->end); i++) {
        const struct ringtail_frame *frame = i < stack->frame_count ? stack->frames[i] : &cut;
        uint32_t function;
        RT_TRY(number_of(names, frame->function, frame->module, &function));
        RT_TRY(count(table, function, 0, i == 0, stack->weight, period));
        if (callee)
            RT_TRY(count(table, function, callee, i == 1, stack->weight, period));
        callee = function;
    }
    return 0;
}

int top_table_copy(struct top_table *copy, const struct top_table *table)
{
    copy->cells.count = 0;
    copy->weight = table->weight;
    rt_vector_each(cell, &table->cells)
        RT_TRY(rt_vector_push(&copy->cells, *cell));
    return 0;
}

void top_table_free(struct top_table *table)
{
    rt_vector_free(&table->cells);
    rt_map_free(&table->indexes);
}

void top_names_free(struct top_names *names)
{
    rt_vector_free(&names->functions);
    rt_map_free(&names->numbers);
    rt_names_free(&names->texts);
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct top_row *a = left;
    const struct top_row *b = right;
    const enum top_order order = *(const enum top_order *)context;
    int result = order == TOP_BY_TOTAL    ? RT_COMPARE(b->total, a->total)
                 : order == TOP_BY_NAME   ? strcmp(a->names.name, b->names.name)
                 : order == TOP_BY_MODULE ? strcmp(a->names.module, b->names.module)
                                          : 0;
    result = result ? result : RT_COMPARE(b->self, a->self);
    result = result ? result : RT_COMPARE(b->total, a->total);
    return result ? result : RT_COMPARE(a->function, b->function);
}

static bool matches(const struct top_function *function, const char *filter)
{
    return !filter || strcasestr(function->name, filter) || strcasestr(function->module, filter);
}

int top_table_query(const struct top_table *table, const struct top_names *names,
                    const struct top_query *query, struct top_rows *rows)
{
    rows->rows.count = 0;
    rows->weight = counter_read(&table->weight, query);
    rows->callee = (struct top_row){query->callee};
    if (query->callee)
        rows->callee.names = names->functions.items[query->callee - 1];
    rt_vector_each(cell, &table->cells) {
        const bool is_callee = cell->function == query->callee && !cell->callee;
        if (cell->callee != query->callee && !is_callee)
            continue;
        const struct top_row row = {cell->function, names->functions.items[cell->function - 1],
                                    counter_read(&cell->self, query),
                                    counter_read(&cell->total, query)};
        if (is_callee)
            rows->callee = row;
        else if (row.total && matches(&row.names, query->filter))
            RT_TRY(rt_vector_push(&rows->rows, row));
    }
    enum top_order order = query->order;
    if (rows->rows.count)
        qsort_r(rows->rows.items, rows->rows.count, sizeof *rows->rows.items, compare_rows, &order);
    return 0;
}
