/* What a report shows, what else it could, and what it lacks. */
#include "quality.h"
#include "report.h"

static void print_view(const struct report *report)
{
    const struct rt_profile *profile = report->profile;
    uint64_t by_role[RT_ROLE_COUNT] = {0};
    for (struct rt_pick pick = {0}; rt_selection_next(profile, &report->selection, &pick);)
        by_role[RT_MIN(profile->events.items[pick.sample->event].role, RT_EVENT_UNSAMPLED)] +=
            pick.weight;
    const bool wall = report->selection.view == RT_VIEW_WALL;
    printf("%s of threads' time %s the CPU, in %s\n", as_duration(report_weight(report)).text,
           wall ? "on and off" : "off", as_duration(profile->latest.duration_ns).text);
    print_label(stdout, "");
    if (wall)
        printf("%s running, ",
               as_duration(by_role[RT_EVENT_SAMPLED] + by_role[RT_EVENT_UNSAMPLED]).text);
    printf("%s blocked, %s preempted\n", as_duration(by_role[RT_EVENT_BLOCKED]).text,
           as_duration(by_role[RT_EVENT_PREEMPTED]).text);
}

static void print_filter(const struct report *report)
{
    const struct selection_amount *whole = &report->outcome.whole;
    const struct selection_amount *kept = &report->outcome.kept;
    print_label(stdout, "selected");
    print_name(stdout, report->filter);
    putchar('\n');
    print_label(stdout, "left out");
    printf("%s (%s of %s); shares are of the rest, losses of the whole\n",
           as_share(whole->weight - kept->weight, whole->weight).text,
           as_selected(report->profile, &report->selection, whole->weight - kept->weight).text,
           as_selected(report->profile, &report->selection, whole->weight).text);
}

static void print_other_events(const struct report *report)
{
    const struct rt_profile *profile = report->profile;
    const char *label = "others (-e)";
    for (uint32_t other = 0; other < profile->events.count; other++) {
        if (other == report->selection.event ||
            profile->events.items[other].role != RT_EVENT_SAMPLED)
            continue;
        print_label(stdout, label);
        print_event(stdout, profile, other);
        putchar('\n');
        label = "";
    }
}

static void print_other_views(const struct report *report)
{
    if (!rt_profile_has_waits(report->profile))
        return;
    print_label(stdout, "view");
    printf("%s; --view also takes", rt_view_name(report->selection.view));
    const char *between = " ";
    for (enum rt_view view = 0; view < RT_VIEW_COUNT; view++) {
        if (view == report->selection.view ||
            !rt_view_applies(report->profile, report->selection.event, view))
            continue;
        printf("%s%s", between, rt_view_name(view));
        between = " or ";
    }
    putchar('\n');
}

void print_report_heading(const struct report *report)
{
    const struct rt_profile *profile = report->profile;
    const struct style style = style_of(stdout);
    if (profile->runs.count) {
        fputs(style.bold, stdout);
        print_name(stdout, rt_profile_text(profile, profile->runs.items[0].target));
        printf("%s\n", style.plain);
    }
    print_label(stdout, "showing");
    if (report->selection.view == RT_VIEW_CPU) {
        print_event(stdout, profile, report->selection.event);
        if (rt_profile_span(profile).timed)
            printf(", in %s", as_duration(profile->latest.duration_ns).text);
        putchar('\n');
    } else {
        print_view(report);
    }
    if (report->filter)
        print_filter(report);
    print_other_views(report);
    print_other_events(report);
    print_quality(stdout, profile);
}

void print_function_title(const struct report *report, uint32_t index)
{
    const struct style style = style_of(stdout);
    const struct rt_entry *entry = &report->tree.entries.items[index];
    printf("\n%s", style.bold);
    print_name(stdout, entry->name);
    printf("%s in ", style.plain);
    print_name(stdout, entry->module);
    printf(": self %s, total %s (%s)\n", as_share(entry->self, report_weight(report)).text,
           as_share(entry->total, report_weight(report)).text,
           as_selected(report->profile, &report->selection, entry->total).text);
}

void print_more_functions(size_t count)
{
    if (count)
        printf("\n%s more function%s match%s; -n 0 lists all\n", grouped(count).text, plural(count),
               count == 1 ? "es" : "");
}
