#include "perfdata/events.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "event/spec.h"

uint64_t rt_perf_usual_period(const struct perf_event_attr *attr)
{
    if (!attr->freq)
        return RT_MAX(attr->sample_period, 1);
    return rt_is_clock(attr->type, attr->config) ? RT_SECOND / RT_MAX(attr->sample_freq, 1) : 1;
}

static bool follows(const struct perf_event_attr *attr)
{
    return attr->sample_period == 0 && (attr->read_format & PERF_FORMAT_GROUP);
}

bool rt_perf_leads(const struct rt_perf_metadata *metadata, size_t event, size_t followers)
{
    for (size_t i = event + 1; i <= event + followers; i++)
        if (i >= metadata->events.count || !follows(&metadata->events.items[i].attr.fields))
            return false;
    return true;
}

/* The names come last in a file, so one that was cut short has only the numbers. */
static const char *generic_name(const struct perf_event_attr *attr)
{
    static const char *const names[][12] = {
        [PERF_TYPE_HARDWARE] = {"cycles", "instructions", "cache-references", "cache-misses",
                                "branches", "branch-misses", "bus-cycles",
                                "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cycles"},
        [PERF_TYPE_SOFTWARE] = {"cpu-clock", "task-clock", "page-faults", "context-switches",
                                "cpu-migrations", "minor-faults", "major-faults",
                                "alignment-faults", "emulation-faults", "dummy", "bpf-output",
                                "cgroup-switches"},
    };
    return attr->type < RT_COUNT(names) && attr->config < RT_COUNT(names[0])
               ? names[attr->type][attr->config]
               : NULL;
}

static int intern_name(const struct rt_perf_metadata *metadata, size_t index,
                       struct rt_profile *profile, rt_string *name)
{
    const struct rt_perf_event *event = &metadata->events.items[index];
    const struct perf_event_attr *attr = &event->attr.fields;
    const rt_names *listed = &metadata->event_names;
    const char *const names[] = {event->name, index < listed->count ? listed->items[index] : NULL,
                                 event->tracepoint, generic_name(attr)};
    for (size_t i = 0; i < RT_COUNT(names); i++)
        if (names[i] && *names[i])
            return rt_profile_intern(profile, names[i], name);
    char numbers[64];
    snprintf(numbers, sizeof numbers, "type-%u/config=%#" PRIx64 "/", attr->type,
             (uint64_t)attr->config);
    return rt_profile_intern(profile, numbers, name);
}

int rt_perf_describe_events(const struct rt_perf_metadata *metadata, struct rt_profile *profile)
{
    profile->events.count = 0;
    uint32_t leader = 0;
    for (uint32_t i = 0; i < metadata->events.count; i++) {
        const struct perf_event_attr *attr = &metadata->events.items[i].attr.fields;
        leader = follows(attr) ? leader : i;
        struct rt_event_row row = {
            .unit = rt_is_clock(attr->type, attr->config) ? RT_UNIT_NANOSECONDS : RT_UNIT_COUNT,
            .leader = leader == i ? 0 : leader + 1,
            .frequency = attr->freq ? attr->sample_freq : 0,
            .period = attr->freq ? 0 : attr->sample_period,
        };
        RT_TRY(intern_name(metadata, i, profile, &row.name));
        RT_TRY(rt_vector_push(&profile->events, row));
    }
    return rt_profile_derive(profile);
}
