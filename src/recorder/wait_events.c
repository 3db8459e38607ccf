#include "recorder/wait_events.h"

#include "base/error.h"
#include "base/macros.h"
#include "event/spec.h"
#include "recorder/setup.h"

/* Without samples of switches, a wait's stack can be read only while the wait lasts. */
#define GLIMPSE_TICK (2 * RT_MILLISECOND)

static bool is_recorded_clock(const struct ringtail_event_options *event)
{
    if (!rt_setup_records(event))
        return false;
    if (event->name)
        return rt_after(event->name, "cpu-clock") || rt_after(event->name, "task-clock");
    return !event->attr || rt_is_clock(event->attr->type, event->attr->config);
}

static bool is_allowed(const struct ringtail_event_options *event)
{
    struct ringtail_event *trial = NULL;
    const int result = ringtail_event_open(event, 0, -1, NULL, &trial, NULL);
    ringtail_event_close(trial);
    return result != -EACCES && result != -EPERM;
}

int rt_wait_events_choose(struct rt_wait_events *waits, const struct ringtail_config *config,
                          struct ringtail_config *ours, struct ringtail_session_options *target,
                          struct ringtail_error *error)
{
    struct ringtail_event_options event = {.size = sizeof event};
    bool has_clock = false;
    for (size_t i = 0; config && ringtail_config_get(config, i, &event) == 0; i++) {
        RT_TRY(ringtail_config_add(ours, &event, error));
        has_clock |= is_recorded_clock(&event);
        waits->clock += !has_clock;
    }
    if (!has_clock)
        RT_TRY(ringtail_config_add(ours, NULL, error));
    const struct ringtail_event_options switches = {
        .size = sizeof switches, .name = "context-switches", .period = 1};
    waits->wanted = true;
    waits->blocked = (uint32_t)ringtail_config_count(ours);
    if (waits->blocked > UINT16_MAX - RT_EVENT_UNSAMPLED)
        return rt_fail(error, -EINVAL, "%u events are more than a recording holds", waits->blocked);
    waits->sampled = (target->no_fallbacks & RINGTAIL_FALLBACK_USER_ONLY) || is_allowed(&switches);
    if (!waits->sampled && !target->tick_ns)
        target->tick_ns = GLIMPSE_TICK;
    return waits->sampled ? ringtail_config_add(ours, &switches, error) : 0;
}

int rt_wait_events_describe(const struct rt_wait_events *waits, struct rt_profile *profile)
{
    static const char *const names[] = {[RT_EVENT_BLOCKED] = "blocked",
                                        [RT_EVENT_PREEMPTED] = "preempted",
                                        [RT_EVENT_UNSAMPLED] = "unsampled"};
    profile->events.count = waits->blocked;
    for (uint32_t role = RT_EVENT_BLOCKED; role < RT_COUNT(names); role++) {
        struct rt_event_row row = {.unit = RT_UNIT_NANOSECONDS, .role = role};
        RT_TRY(rt_profile_intern(profile, names[role], &row.name));
        RT_TRY(rt_vector_push(&profile->events, row));
    }
    RT_TRY(rt_profile_derive(profile));
    if (waits->sampled)
        return 0;
    return rt_profile_note(
        profile, RT_NOTE_FALLBACK, "no-switch-samples",
        "This user may not sample context switches, so a wait's stack is read from /proc once it "
        "has lasted a few milliseconds. Shorter waits, and preemptions, are charged to [unknown "
        "wait]. To see them all, run as root or set kernel.perf_event_paranoid to 1.");
}
