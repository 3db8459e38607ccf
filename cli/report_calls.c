/* report --calls: a function's callers and callees. */
#include "profile/calls.h"
#include "report.h"
#include "table.h"

struct neighbours {
    const char *heading;
    const char *key;
    /* Turned so that `caller` is the function asked about, and sorted by it, heaviest first. */
    rt_edges calls;
};

static void neighbours_free(struct neighbours *neighbours)
{
    rt_vector_free(&neighbours->calls);
}

static int compare_calls(const void *left, const void *right)
{
    const struct rt_edge *a = left;
    const struct rt_edge *b = right;
    if (a->caller != b->caller)
        return RT_COMPARE(a->caller, b->caller);
    return a->total != b->total ? RT_COMPARE(b->total, a->total) : RT_COMPARE(a->callee, b->callee);
}

/* Gives how many there are. */
static size_t find_calls(const struct neighbours *neighbours, uint32_t entry, size_t *first)
{
    *first = entry ? rt_vector_count_up_to(&neighbours->calls, caller, entry - 1) : 0;
    return rt_vector_count_up_to(&neighbours->calls, caller, entry) - *first;
}

static void put_neighbours(const struct report *report, const struct neighbours *neighbours,
                           uint32_t entry, struct rt_json *json)
{
    size_t first;
    const size_t count = find_calls(neighbours, entry, &first);
    rt_json_open(json, neighbours->key, '[');
    for (size_t i = first; neighbours->calls.items && i < first + count; i++) {
        const struct rt_edge *call = &neighbours->calls.items[i];
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "name", report->tree.entries.items[call->callee].name);
        rt_json_string(json, "module", report->tree.entries.items[call->callee].module);
        rt_json_unsigned(json, "total", call->total);
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

static void add_row(struct table *table, const struct report *report, const struct rt_share *of,
                    uint64_t weight, const char *name, const char *module)
{
    table_add_cell(table, as_share(weight, of->total).text);
    table_add_cell(table, as_share(weight, report_weight(report)).text);
    table_add_cell(table, as_selected(report->profile, &report->selection, weight).text);
    table_add_cell(table, name);
    table_add_cell(table, module);
}

/* `own` is its self weight, for a row among the callees. */
static void print_neighbours(const struct report *report, const struct neighbours *neighbours,
                             const struct rt_share *of, uint64_t own)
{
    size_t first;
    const size_t count = find_calls(neighbours, of->entry, &first);
    const size_t shown = RT_MIN(count, report->limit);
    if (count == 0 && own == 0) {
        printf("\n  It has no %s in these stacks.\n", neighbours->key);
        return;
    }
    const bool is_time =
        rt_selection_unit(report->profile, &report->selection) == RT_UNIT_NANOSECONDS;
    RT_SCOPED(table_free) struct table table = {0};
    table_add_figures(&table, "Of it", 6);
    table_add_figures(&table, "Of all", 6);
    table_add_figures(&table, is_time ? "Time" : "Count", 11);
    table_add_function_columns(&table, neighbours->heading);
    if (own)
        add_row(&table, report, of, own, "[self]", "");
    for (size_t i = first; neighbours->calls.items && i < first + shown; i++) {
        const struct rt_edge *call = &neighbours->calls.items[i];
        const struct rt_entry *entry = &report->tree.entries.items[call->callee];
        add_row(&table, report, of, call->total, entry->name, entry->module);
    }
    table_print(&table);
    if (shown < count)
        printf("  and %s more; -n 0 lists all\n", grouped(count - shown).text);
}

int print_calls(const struct report *report, struct rt_json *json)
{
    RT_SCOPED(neighbours_free) struct neighbours callers = {"Called by", "callers"};
    RT_SCOPED(neighbours_free) struct neighbours callees = {"Calls", "callees"};
    RT_TRY(rt_tree_calls(&report->tree, &callees.calls));
    rt_vector_each(call, &callees.calls)
        RT_TRY(rt_vector_push(&callers.calls,
                              (struct rt_edge){call->callee, call->caller, call->total}));
    rt_vector_sort(&callers.calls, compare_calls);
    rt_vector_sort(&callees.calls, compare_calls);
    const size_t shown = RT_MIN(report->limit, report->shares.count);
    for (size_t i = 0; i < shown; i++) {
        const struct rt_share *share = &report->shares.items[i];
        if (json) {
            rt_json_open(json, NULL, '{');
            put_share(json, report, share);
            put_neighbours(report, &callers, share->entry, json);
            put_neighbours(report, &callees, share->entry, json);
            rt_json_close(json, '}');
        } else {
            print_function_title(report, share->entry);
            print_neighbours(report, &callers, share, 0);
            print_neighbours(report, &callees, share, share->self);
        }
    }
    if (!json)
        print_more_functions(report->shares.count - shown);
    return 0;
}
