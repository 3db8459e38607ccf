#include "profile/budget.h"

#include <string.h>

/* A report may build a tree for each event. This leaves room for all of a kernel's tracepoints. */
#define EVENT_COST 16384

int rt_budget_spend(struct rt_budget *budget, uint64_t bytes)
{
    budget->spent += bytes;
    return budget->spent > RT_BUDGET_BASE + RT_BUDGET_PER_BYTE * budget->file_bytes ? -EFBIG : 0;
}

static size_t size_of(const struct rt_profile *profile, rt_string string)
{
    const size_t *starts = profile->strings.items;
    return (string + 1 < profile->strings.count ? starts[string + 1] : profile->text.count) -
           starts[string];
}

/* Whoever uses a row hashes, copies or prints its strings, so each mention counts. */
static uint64_t cost_of_mention(const struct rt_profile *profile, enum rt_table_index table,
                                uint32_t index)
{
    return size_of(profile, table == RT_TABLE_MODULES ? profile->modules.items[index].path : index);
}

int rt_budget_spend_on_rows(struct rt_budget *budget, const struct rt_profile *profile,
                            enum rt_table_index table, rt_rows rows, size_t count)
{
    const size_t row_size = rt_tables[table].row_size;
    uint64_t cost = count * (table == RT_TABLE_EVENTS ? EVENT_COST : row_size);
    for (const struct rt_column *column = rt_tables[table].columns; column->width; column++) {
        if (column->refers_to != RT_TABLE_STRINGS && column->refers_to != RT_TABLE_MODULES)
            continue;
        for (size_t row = rows.count; row < rows.count + count; row++) {
            uint32_t index;
            memcpy(&index, rows.items + row * row_size + column->offset, sizeof index);
            cost += cost_of_mention(profile, column->refers_to, index);
        }
    }
    return rt_budget_spend(budget, cost);
}
