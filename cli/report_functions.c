#include "report_functions.h"

#include "cli.h"
#include "export/escape.h"
#include "quality.h"

/* Longer names push their module to the right, or on a terminal are cut to fit. */
#define NAME_COLUMN_LIMIT 60
#define WEIGHT_WIDTH 11

/* A follower's counts, under the same entries as its leader's tree. */
struct follower {
    uint32_t event;
    int width;
    struct rt_tree tree;
};

struct table {
    const struct rt_profile *profile;
    const struct rt_tree *tree;
    uint32_t event;
    RT_VECTOR(const struct rt_entry *) rows;
    RT_VECTOR(struct follower) followers;
    size_t name_width;
    size_t name_limit;
};

static void table_free(struct table *table)
{
    rt_vector_each(follower, &table->followers)
        rt_tree_free(&follower->tree);
    rt_vector_free(&table->followers);
    rt_vector_free(&table->rows);
}

static const char *event_name(const struct rt_profile *profile, uint32_t event)
{
    return rt_profile_text(profile, profile->events.items[event].name);
}

static int add_followers(struct table *table, struct rt_selection selection)
{
    const struct rt_profile *profile = table->profile;
    for (uint32_t i = 0; i < profile->events.count; i++) {
        if (profile->events.items[i].leader != table->event + 1 || profile->counters.count == 0)
            continue;
        size_t width = rt_escape_width(event_name(profile, i), RT_ESCAPE_TERMINAL);
        RT_TRY(rt_vector_push(
            &table->followers,
            (struct follower){.event = i, .width = (int)RT_MAX(width, WEIGHT_WIDTH)}));
        selection.event = i;
        RT_TRY(rt_tree_build(&table->followers.items[table->followers.count - 1].tree, profile,
                             &selection));
    }
    return 0;
}

static int compare_rows(const void *left, const void *right)
{
    const struct rt_entry *a = *(const struct rt_entry *const *)left;
    const struct rt_entry *b = *(const struct rt_entry *const *)right;
    if (a->self != b->self)
        return RT_COMPARE(b->self, a->self);
    if (a->total != b->total)
        return RT_COMPARE(b->total, a->total);
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->module, b->module);
}

static void measure(struct table *table, size_t shown)
{
    size_t module_width = strlen("Module");
    size_t before = 2 * strlen("  100.0%") + 2 + WEIGHT_WIDTH + 2;
    table->name_width = strlen("Function");
    for (size_t i = 0; i < shown; i++) {
        const struct rt_entry *row = table->rows.items[i];
        size_t width = rt_escape_width(row->name, RT_ESCAPE_TERMINAL);
        table->name_width = RT_MAX(table->name_width, width);
        width = rt_escape_width(row->module, RT_ESCAPE_TERMINAL);
        module_width = RT_MAX(module_width, width);
    }
    rt_vector_each(follower, &table->followers)
        before += 2 + (size_t)follower->width;
    size_t columns = style_of(stdout).columns;
    size_t room = RT_MAX(rt_subtract_or_zero(columns, before + 2 + module_width), 24);
    table->name_limit = columns ? room : SIZE_MAX;
    table->name_width = RT_MIN(table->name_width, columns ? room : NAME_COLUMN_LIMIT);
}

static void print_heading(const struct table *table)
{
    const struct style style = style_of(stdout);
    bool is_time = table->profile->events.items[table->event].unit == RT_UNIT_NANOSECONDS;
    printf("\n%s%8s%8s  %*s", style.bold, "Self", "Total", WEIGHT_WIDTH,
           is_time ? "Self time" : "Self count");
    rt_vector_each(follower, &table->followers) {
        const char *name = event_name(table->profile, follower->event);
        printf("  %*s", follower->width - (int)rt_escape_width(name, RT_ESCAPE_TERMINAL), "");
        print_name(stdout, name);
    }
    printf("  %-*s  Module%s\n", (int)table->name_width, "Function", style.plain);
}

static void print_row(const struct table *table, const struct rt_entry *row,
                      const struct style *style)
{
    const uint64_t whole = table->tree->branches.items[0].total;
    printf("%8s%8s  %*s", as_share(row->self, whole).text, as_share(row->total, whole).text,
           WEIGHT_WIDTH, as_weight(table->profile, table->event, row->self).text);
    rt_vector_each(follower, &table->followers) {
        uint64_t count = follower->tree.entries.items[row - table->tree->entries.items].self;
        printf("  %*s", follower->width, as_weight(table->profile, follower->event, count).text);
    }
    fputs("  ", stdout);
    size_t width = rt_escape_write(stdout, row->name, RT_ESCAPE_TERMINAL, table->name_limit);
    printf("%*s  %s", (int)rt_subtract_or_zero(table->name_width, width), "", style->dim);
    print_name(stdout, row->module);
    printf("%s\n", style->plain);
}

int print_functions(const struct rt_profile *profile, const struct rt_selection *selection,
                    const struct rt_tree *tree, size_t limit)
{
    RT_SCOPED(table_free)
    struct table table = {.profile = profile, .tree = tree, .event = selection->event};
    RT_TRY(add_followers(&table, *selection));
    rt_vector_each(entry, &tree->entries)
        if (entry->is_function && entry->total)
            RT_TRY(rt_vector_push(&table.rows, entry));
    rt_vector_sort(&table.rows, compare_rows);
    const size_t shown = limit ? RT_MIN(limit, table.rows.count) : table.rows.count;
    measure(&table, shown);

    const struct style style = style_of(stdout);
    print_heading(&table);
    uint64_t rest = tree->branches.items[0].total;
    for (size_t i = 0; i < shown; i++) {
        print_row(&table, table.rows.items[i], &style);
        rest -= table.rows.items[i]->self;
    }
    size_t hidden = table.rows.count - shown;
    if (hidden)
        printf("%s%8s in %s more function%s; -n 0 lists all%s\n", style.dim,
               as_share(rest, tree->branches.items[0].total).text, grouped(hidden).text,
               plural(hidden), style.plain);
    return 0;
}
