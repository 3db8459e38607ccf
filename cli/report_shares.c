/* The report's table of functions, modules, lines, threads or processes. */
#include <inttypes.h>
#include <limits.h>

#include "quality.h"
#include "report.h"
#include "table.h"

#define SHARE_WIDTH 6
#define WEIGHT_WIDTH 11

/* A follower's counts, under the same entries as its leader's tree. */
struct follower {
    uint32_t event;
    struct rt_tree tree;
};

struct listing {
    const struct report *report;
    struct table table;
    RT_VECTOR(struct follower) followers;
};

static void listing_free(struct listing *listing)
{
    rt_vector_each(follower, &listing->followers)
        rt_tree_free(&follower->tree);
    rt_vector_free(&listing->followers);
    table_free(&listing->table);
}

static bool is_time(const struct report *report)
{
    return rt_selection_unit(report->profile, &report->selection) == RT_UNIT_NANOSECONDS;
}

static void add_weight(struct listing *listing, uint64_t weight)
{
    const struct report *report = listing->report;
    table_add_cell(&listing->table, as_selected(report->profile, &report->selection, weight).text);
}

static int add_followers(struct listing *listing)
{
    const struct rt_profile *profile = listing->report->profile;
    const struct rt_selection *leader = &listing->report->selection;
    if (profile->counters.count == 0 || leader->view == RT_VIEW_OFF_CPU)
        return 0;
    for (uint32_t i = 0; i < profile->events.count; i++) {
        const struct rt_event_row *event = &profile->events.items[i];
        if (event->leader != leader->event + 1)
            continue;
        RT_TRY(rt_vector_push(&listing->followers, (struct follower){.event = i}));
        RT_TRY(rt_tree_build(&listing->followers.items[listing->followers.count - 1].tree, profile,
                             &(struct rt_selection){.event = i, .by_module = true}));
        table_add_figures(&listing->table, rt_profile_text(profile, event->name), WEIGHT_WIDTH);
    }
    return 0;
}

static int add_code_columns(struct listing *listing)
{
    const enum rt_grain grain = listing->report->grain;
    struct table *table = &listing->table;
    table_add_figures(table, "Self", SHARE_WIDTH);
    table_add_figures(table, "Total", SHARE_WIDTH);
    table_add_figures(table, is_time(listing->report) ? "Self time" : "Self count", WEIGHT_WIDTH);
    if (grain == RT_GRAIN_FUNCTION)
        RT_TRY(add_followers(listing));
    if (grain == RT_GRAIN_LINE)
        table_add_column(table, (struct table_column){"Line", .is_name = true});
    if (grain == RT_GRAIN_MODULE)
        table_add_column(table, (struct table_column){"Module", .is_name = true});
    else
        table_add_function_columns(table, "Function");
    return 0;
}

static void add_code_row(struct listing *listing, const struct rt_share *share)
{
    const struct report *report = listing->report;
    struct table *table = &listing->table;
    table_add_cell(table, as_share(share->self, report_weight(report)).text);
    table_add_cell(table, as_share(share->total, report_weight(report)).text);
    add_weight(listing, share->self);
    rt_vector_each(follower, &listing->followers) {
        const uint64_t count = follower->tree.entries.items[share->entry].self;
        table_add_cell(table, as_weight(report->profile, follower->event, count).text);
    }
    if (report->grain == RT_GRAIN_LINE) {
        char place[NAME_MAX + 16];
        snprintf(place, sizeof place, "%.*s:%" PRIu32, NAME_MAX, basename(share->file),
                 share->line);
        table_add_cell(table, share->line ? place : "?");
    }
    table_add_cell(table, share->name);
    if (report->grain != RT_GRAIN_MODULE)
        table_add_cell(table, share->module);
}

static void add_task_columns(struct listing *listing)
{
    const struct report *report = listing->report;
    const bool threads = report->grain == RT_GRAIN_THREAD;
    struct table *table = &listing->table;
    table_add_figures(table, "Share", SHARE_WIDTH);
    table_add_figures(table, is_time(report) ? "Time" : "Count", WEIGHT_WIDTH);
    if (report->selection.view == RT_VIEW_WALL)
        table_add_figures(table, "Running", 0);
    if (report->selection.view != RT_VIEW_CPU) {
        table_add_figures(table, "Blocked", 0);
        table_add_figures(table, "Preempted", 0);
    }
    table_add_figures(table, "PID", 0);
    if (threads)
        table_add_figures(table, "TID", 0);
    table_add_column(table, (struct table_column){threads ? "Thread" : "Process", .is_name = true});
}

static void add_id(struct table *table, int32_t id)
{
    char text[16];
    snprintf(text, sizeof text, "%" PRId32, id);
    table_add_cell(table, id < 0 ? "?" : text);
}

static void add_task_row(struct listing *listing, const struct rt_share *share)
{
    const struct report *report = listing->report;
    table_add_cell(&listing->table, as_share(share->self, report_weight(report)).text);
    add_weight(listing, share->self);
    if (report->selection.view == RT_VIEW_WALL)
        add_weight(listing, share->by_role[RT_EVENT_SAMPLED] + share->by_role[RT_EVENT_UNSAMPLED]);
    if (report->selection.view != RT_VIEW_CPU) {
        add_weight(listing, share->by_role[RT_EVENT_BLOCKED]);
        add_weight(listing, share->by_role[RT_EVENT_PREEMPTED]);
    }
    add_id(&listing->table, share->pid);
    if (report->grain == RT_GRAIN_THREAD)
        add_id(&listing->table, share->tid);
    table_add_cell(&listing->table, share->name);
}

static void print_rest(const struct report *report, size_t shown)
{
    const struct style style = style_of(stdout);
    uint64_t rest = report_weight(report);
    uint64_t without_line = 0;
    for (size_t i = 0; i < report->shares.count; i++) {
        rest -= i < shown ? report->shares.items[i].self : 0;
        without_line += report->shares.items[i].line ? 0 : report->shares.items[i].self;
    }
    const size_t hidden = report->shares.count - shown;
    if (hidden)
        printf("%s%8s in %s more %s; -n 0 lists all%s\n", style.dim,
               as_share(rest, report_weight(report)).text, grouped(hidden).text,
               grain_names[report->grain][hidden != 1], style.plain);
    if (report->grain == RT_GRAIN_LINE && without_line)
        printf("%s%8s is in code without lines (?), which come from debug information (-g)%s\n",
               style.dim, as_share(without_line, report_weight(report)).text, style.plain);
}

int print_shares(const struct report *report)
{
    RT_SCOPED(listing_free) struct listing listing = {report};
    const bool tasks = report->grain >= RT_GRAIN_THREAD;
    if (tasks)
        add_task_columns(&listing);
    else
        RT_TRY(add_code_columns(&listing));
    const size_t shown = RT_MIN(report->limit, report->shares.count);
    for (size_t i = 0; i < shown; i++)
        (tasks ? add_task_row : add_code_row)(&listing, &report->shares.items[i]);
    table_print(&listing.table);
    print_rest(report, shown);
    return 0;
}
