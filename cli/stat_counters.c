#include "stat_counters.h"

#include <math.h>
#include <stdarg.h>

#include "event/spec.h"
#include "trial.h"

#define DEFAULT_EVENTS \
    "context-switches,cpu-migrations,page-faults,cycles,instructions,branches,branch-misses"

void series_add(struct series *series, uint64_t value)
{
    const double distance = (double)value - series->mean;
    series->count++;
    series->sum += value;
    series->mean += distance / (double)series->count;
    series->squares += distance * ((double)value - series->mean);
}

uint64_t series_mean(const struct series *series)
{
    return series->count ? (uint64_t)((series->sum + series->count / 2) / series->count) : 0;
}

double series_deviation(const struct series *series)
{
    return series->count > 1 ? sqrt(series->squares / (double)(series->count - 1)) : 0;
}

void counters_note(struct counters *counters, const char *name, const char *format, ...)
{
    struct stat_note note = {.name = name};
    va_list arguments;
    va_start(arguments, format);
    require_memory(vasprintf(&note.text, format, arguments));
    va_end(arguments);
    rt_vector_each(known, &counters->notes) {
        if (rt_equal(known->text, note.text)) {
            free(note.text);
            return;
        }
    }
    require_memory(rt_vector_push(&counters->notes, note));
}

/* An x86 PMU answers EINVAL for a generic event that makes no sense on it. */
static bool is_absence(int code, uint32_t type)
{
    return code == -ENOENT || code == -ENODEV || code == -ENXIO || code == -EOPNOTSUPP ||
           (code == -EINVAL && (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE));
}

/*
 * A counter that the hardware lacks is a row that says so, and so is a default one that this user
 * may not have. Any other refusal is left for the session to fail with.
 */
static enum counter_status find_refusal(const struct rt_spec *spec, const char *name,
                                        bool by_default, struct ringtail_error *why)
{
    const uint32_t type = spec->attr.fields.type;
    const bool in_hardware = type != PERF_TYPE_SOFTWARE && type != PERF_TYPE_TRACEPOINT &&
                             type != PERF_TYPE_BREAKPOINT && !spec->cpu_wide;
    if (!in_hardware && !by_default)
        return COUNTER_COUNTED;
    const int code = trial_open((struct ringtail_event_options){.name = name}, why);
    if (by_default && is_denial(code))
        return COUNTER_NOT_PERMITTED;
    return in_hardware && is_absence(code, type) ? COUNTER_NOT_SUPPORTED : COUNTER_COUNTED;
}

struct plan {
    bool by_default;
    /* The group in hand has a member already. Where a leader is missing, the next one leads. */
    bool has_leader;
    struct ringtail_error first_refusal;
};

static void note_refusal(struct counters *counters, struct plan *plan, enum counter_status refusal,
                         const struct ringtail_error *why)
{
    if (!plan->first_refusal.code)
        plan->first_refusal = *why;
    const bool absent = refusal == COUNTER_NOT_SUPPORTED;
    counters_note(counters, absent ? "not-supported" : "not-permitted",
                  "Where it says <not %s>, %s.%s%s", absent ? "supported" : "permitted",
                  trial_reason(why), why->remedy[0] && !absent ? " " : "",
                  absent ? "" : why->remedy);
}

static int plan_one(struct counters *counters, struct plan *plan,
                    struct ringtail_event_options options, const char *label,
                    struct ringtail_error *error)
{
    RT_SCOPED(rt_spec_free) struct rt_spec spec = {0};
    RT_TRY(rt_spec_init(&spec, &options, &(struct rt_role){0}, error));
    struct ringtail_error why = {.size = sizeof why};
    struct counter counter = {
        .type = spec.attr.fields.type,
        .config = spec.attr.fields.config,
        .event = -1,
        .refusal = find_refusal(&spec, options.name, plan->by_default, &why),
    };
    plan->has_leader &= !!(options.flags & RINGTAIL_EVENT_FOLLOWER);
    if (counter.refusal) {
        note_refusal(counters, plan, counter.refusal, &why);
    } else {
        options.flags = plan->has_leader ? RINGTAIL_EVENT_FOLLOWER : RINGTAIL_EVENT_COUNT_ONLY;
        plan->has_leader = true;
        counter.event = ringtail_config_add(counters->config, &options, error);
        RT_TRY(counter.event);
    }
    RT_TRY_MEMORY(error, rt_vector_reserve(&counters->all, 1));
    counter.name = strdup(label ? label : spec.name);
    RT_TRY_MEMORY(error, counter.name ? rt_vector_push(&counters->all, counter) : -ENOMEM);
    return 0;
}

int counters_plan(struct counters *counters, struct collection *collection,
                  struct ringtail_error *error)
{
    const bool on_cpus =
        collection->session.cgroup || (collection->session.flags & RINGTAIL_SESSION_MACHINE);
    RT_SCOPED(config_free) struct ringtail_config *chosen = NULL;
    RT_TRY(collection_configure(
        collection, on_cpus ? "cpu-clock," DEFAULT_EVENTS : "task-clock," DEFAULT_EVENTS,
        (struct ringtail_event_options){0}, &chosen, error));
    RT_TRY_MEMORY(error, ringtail_config_create(&counters->config));
    struct plan plan = {.by_default = collection->events.count == 0};
    struct ringtail_event_options options = {.size = sizeof options};
    for (size_t i = 0; ringtail_config_get(chosen, i, &options) == 0; i++)
        RT_TRY(plan_one(counters, &plan, options, collection->labels.items[i], error));
    if (ringtail_config_count(counters->config) > 0)
        return 0;
    rt_error_set(error, plan.first_refusal.code, "cannot count %s: %s",
                 counters->all.count == 1 ? counters->all.items[0].name : "any of the events",
                 trial_reason(&plan.first_refusal));
    rt_error_remedy(error, "%s", plan.first_refusal.remedy);
    return plan.first_refusal.code;
}

static void take_reading(struct counter *counter, const struct ringtail_event_stats *stats)
{
    struct reading *growth = &counter->growth;
    growth->count = rt_subtract_or_zero(stats->count, counter->total.count);
    growth->enabled_ns = rt_subtract_or_zero(stats->enabled_ns, counter->total.enabled_ns);
    growth->running_ns = rt_subtract_or_zero(stats->running_ns, counter->total.running_ns);
    /* By this interval's own share: the difference of two estimates could be negative. */
    growth->scaled =
        growth->running_ns && growth->running_ns < growth->enabled_ns
            ? (uint64_t)((unsigned __int128)growth->count * growth->enabled_ns / growth->running_ns)
            : growth->count;
    counter->total =
        (struct reading){stats->count, stats->scaled, stats->enabled_ns, stats->running_ns};
    counter->user_only = stats->fallbacks & RINGTAIL_FALLBACK_USER_ONLY;
}

int counters_read(struct counters *counters, struct ringtail_session *session,
                  struct ringtail_error *error)
{
    rt_vector_each(counter, &counters->all) {
        if (counter->event < 0)
            continue;
        struct ringtail_event_stats stats = {.size = sizeof stats};
        int result = ringtail_session_event_stats(session, (size_t)counter->event, &stats);
        if (result < 0)
            return rt_fail(error, result, "cannot read %s: %s", counter->name, rt_strerror(result));
        take_reading(counter, &stats);
    }
    struct ringtail_session_stats stats = {.size = sizeof stats};
    if (ringtail_session_stats(session, &stats) == 0)
        counters->fallbacks |= stats.fallbacks;
    return 0;
}

void counters_end_run(struct counters *counters)
{
    rt_vector_each(counter, &counters->all) {
        series_add(&counter->counts, counter->total.count);
        series_add(&counter->scaled, counter->total.scaled);
        series_add(&counter->enabled_ns, counter->total.enabled_ns);
        series_add(&counter->running_ns, counter->total.running_ns);
        counter->total = (struct reading){0};
    }
}

struct reading counter_mean(const struct counter *counter)
{
    return (struct reading){series_mean(&counter->counts), series_mean(&counter->scaled),
                            series_mean(&counter->enabled_ns), series_mean(&counter->running_ns)};
}

enum counter_status counter_status(const struct counter *counter, const struct reading *reading)
{
    if (counter->refusal)
        return counter->refusal;
    /* With no time at all, the target did not run, and 0 is its true count. */
    return reading->enabled_ns && !reading->running_ns ? COUNTER_NOT_COUNTED : COUNTER_COUNTED;
}

bool counter_is_clock(const struct counter *counter)
{
    return rt_is_clock(counter->type, counter->config);
}

void counters_free(struct counters *counters)
{
    rt_vector_each(counter, &counters->all)
        free(counter->name);
    rt_vector_each(note, &counters->notes)
        free(note->text);
    rt_vector_free(&counters->all);
    rt_vector_free(&counters->notes);
    config_free(&counters->config);
}
