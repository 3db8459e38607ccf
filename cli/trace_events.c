#include "trace_events.h"

#include "base/error.h"
#include "base/macros.h"
#include "event/spec.h"
#include "event/tracefs.h"

/* `name` is SYSTEM:EVENT, perhaps with modifiers or terms. A tracepoint given by number has none.
 */
static int read_fields(const char *name, rt_fields *fields, struct ringtail_error *error)
{
    RT_SCOPED_FREE char *system = strndup(name, strcspn(name, "/"));
    if (!system)
        return rt_fail_memory(error);
    char *rest = system;
    strsep(&rest, ":");
    const char *event = strsep(&rest, ":");
    if (!event)
        return 0;
    RT_SCOPED_FREE char *format = NULL;
    RT_TRY(rt_tracefs_read(system, event, "format", &format, error));
    int result = rt_fields_parse(system, format, fields);
    if (result < 0)
        return rt_fail(error, result, "cannot understand the fields of %s: %s", name,
                       rt_strerror(result));
    return 0;
}

static bool is_software(const struct perf_event_attr *attr, uint64_t first, uint64_t second)
{
    return attr->type == PERF_TYPE_SOFTWARE && (attr->config == first || attr->config == second);
}

static bool has_address(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_BREAKPOINT ||
           is_software(attr, PERF_COUNT_SW_PAGE_FAULTS, PERF_COUNT_SW_ALIGNMENT_FAULTS) ||
           is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN, PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

static int prepare_one(struct ringtail_event_options *options, struct trace_event *event,
                       struct ringtail_error *error)
{
    RT_SCOPED(rt_spec_free) struct rt_spec spec = {0};
    RT_TRY(rt_spec_init(&spec, options, &(struct rt_role){0}, error));
    const struct perf_event_attr *attr = &spec.attr.fields;
    /* A profile wants some of the page faults or switches; a trace wants each. */
    const bool countable = spec.discrete || (attr->type == PERF_TYPE_SOFTWARE &&
                                             !rt_is_clock(attr->type, attr->config));
    if (countable && !rt_spec_samples(&spec))
        options->period = 1;
    event->shows_period = attr->freq || attr->sample_period > 1 || !countable;
    event->shows_place = attr->type != PERF_TYPE_TRACEPOINT;
    if (has_address(attr))
        options->sample_fields |= PERF_SAMPLE_ADDR;
    if (attr->type == PERF_TYPE_TRACEPOINT && !spec.probe.target)
        RT_TRY(read_fields(options->name, &event->fields, error));
    if (event->fields.count)
        options->sample_fields |= PERF_SAMPLE_RAW;
    return 0;
}

int trace_events_prepare(struct ringtail_config *config, trace_events *events,
                         struct ringtail_error *error)
{
    struct ringtail_event_options options = {.size = sizeof options};
    for (size_t i = 0; ringtail_config_get(config, i, &options) == 0; i++) {
        RT_TRY_MEMORY(error, rt_vector_push(events, (struct trace_event){0}));
        if (options.flags & RINGTAIL_EVENT_FOLLOWER)
            continue;
        RT_TRY(prepare_one(&options, &events->items[i], error));
        RT_TRY(ringtail_config_set(config, i, &options, error));
    }
    return 0;
}

void trace_events_free(trace_events *events)
{
    rt_vector_each(event, events)
        rt_fields_free(&event->fields);
    rt_vector_free(events);
}
