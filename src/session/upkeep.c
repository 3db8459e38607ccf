/* What a session must notice while it runs: exits, gaps, new threads, and CPUs that return. */
#include <sys/eventfd.h>

#include "base/system.h"
#include "event/cpus.h"
#include "session/describe.h"
#include "session/proc.h"
#include "session/session.h"

/* Reading a sentinel interrupts its CPU. */
#define CPU_CHECK_INTERVAL (250 * RT_MILLISECOND)
/* Under steady loss, reading /proc without pause would only cause more. */
#define GAP_REPAIR_INTERVAL (100 * RT_MILLISECOND)

static int follow_thread(struct ringtail_session *session, int tid, struct ringtail_error *error)
{
    const size_t first = session->handles.count;
    const struct rt_description description = {&session->descriptions, session->side_band,
                                               ringtail_session_now(session)};
    int result =
        rt_attach_thread(session, &(struct rt_attachment){.cpu = RINGTAIL_NO_CPU}, tid, error);
    if (result < 0) {
        rt_handles_truncate(session, first);
        return result == -ESRCH ? 0 : result;
    }
    if (rt_describe_thread(&description, rt_proc_pid_of(tid), tid) == -ENOMEM)
        return rt_fail_memory(error);
    return rt_attach_start(session, first, error);
}

/* The stand-in for threads-only inheritance. */
static int follow_threads(struct ringtail_session *session, struct ringtail_error *error)
{
    RT_SCOPED(rt_map_free) struct rt_map attached = {0};
    RT_SCOPED_VECTOR rt_ints tids = {0};
    enum {
        UNSEEN = 1,
        SEEN
    };
    RT_TRY_MEMORY(error, rt_handles_threads(session, &attached));
    int result = rt_targets_threads(session, 0, true, &tids);
    if (result < 0)
        return rt_fail(error, result, "cannot list the target's threads: %s", rt_strerror(result));
    rt_vector_each(tid, &tids) {
        if (!rt_map_get(&attached, (uint64_t)*tid, 0))
            RT_TRY(follow_thread(session, *tid, error));
        RT_TRY_MEMORY(error, rt_map_put(&attached, (uint64_t)*tid, 0, SEEN));
    }
    /* A listing can skip a live thread while others exit, so absence alone proves nothing. */
    rt_map_each(entry, &attached)
        if (entry->value == UNSEEN && rt_proc_pid_of((int)entry->a) == -ESRCH)
            rt_handles_retire(session, (int)entry->a, -1);
    return 0;
}

/* A CPU-wide event stays dead once its CPU has been offline, however briefly. */
static bool events_are_dead(struct ringtail_session *session, struct rt_lane *lane)
{
    if (!session->watches_cpus)
        return false;
    struct ringtail_values values;
    if (lane->sentinel_fd < 0 || rt_values_read(lane->sentinel_fd, PERF_FORMAT_TOTAL_TIME_ENABLED,
                                                &session->read_buffer, &values) < 0)
        return true;
    bool stood_still = values.enabled_ns == lane->sentinel_ns;
    lane->sentinel_ns = values.enabled_ns;
    return stood_still;
}

/* Events that follow a thread survive their CPU's absence, so only a new CPU needs those. */
static int restart_cpu(struct ringtail_session *session, int cpu, struct ringtail_error *error)
{
    const struct rt_attachment attachment = {.cpu = cpu, .offspring = true};
    struct rt_lane *lane = rt_lanes_find(session, cpu);
    if (lane) {
        rt_close(&lane->sentinel_fd);
        rt_handles_retire(session, -1, cpu);
    } else {
        RT_TRY(rt_lanes_add_cpu(session, cpu, error));
    }
    const size_t first = session->handles.count;
    if (!lane)
        RT_TRY(rt_attach_tasks(session, &attachment, error));
    const size_t first_cpu_wide = session->handles.count;
    struct ringtail_error refusal = {.size = sizeof refusal};
    int result = rt_attach_cpus(session, &attachment, &refusal);
    /* A CPU is listed for a moment before and after it takes events. The next look tries again. */
    if (result == -ENODEV)
        rt_handles_truncate(session, first_cpu_wide);
    else if (result < 0)
        return rt_error_copy(error, &refusal);
    else
        session->cpu_restarts++;
    return rt_attach_start(session, first, error);
}

static int check_cpus(struct ringtail_session *session, struct ringtail_error *error)
{
    uint64_t now = rt_system_now(CLOCK_MONOTONIC);
    if (now < session->next_cpu_check)
        return 0;
    if (!session->next_cpu_check)
        session->possible_cpus = rt_cpus_possible();
    session->next_cpu_check = now + CPU_CHECK_INTERVAL;
    /* Only a new CPU would matter, and there can be none. */
    if (!session->watches_cpus && session->lanes.count == session->possible_cpus)
        return 0;
    RT_SCOPED_VECTOR rt_ints online = {0};
    RT_TRY(rt_cpus_online(&online, error));
    const uint64_t restarts = session->cpu_restarts;
    const uint64_t time = ringtail_session_now(session);
    rt_vector_each(cpu, &online) {
        struct rt_lane *lane = rt_lanes_find(session, *cpu);
        if (!lane || events_are_dead(session, lane))
            RT_TRY(restart_cpu(session, *cpu, error));
    }
    /* The CPU has been running unwatched since it returned. */
    if (session->cpu_restarts != restarts)
        RT_TRY_MEMORY(error, rt_targets_describe(session, time));
    return 0;
}

int rt_upkeep(struct ringtail_session *session, struct ringtail_error *error)
{
    eventfd_t ignored;
    eventfd_read(session->wake_fd, &ignored);
    eventfd_read(session->timer_fd, &ignored);
    session->last_upkeep = rt_system_now(CLOCK_MONOTONIC);

    RT_LOCKED(session);
    if (rt_targets_ended(session)) {
        rt_session_unwatch(session, &session->command_pidfd);
        int result = rt_session_halt(session);
        if (result < 0)
            return rt_fail(error, result, "cannot stop the events: %s", rt_strerror(result));
    }
    if (session->phase != RT_PHASE_RUNNING)
        return 0;
    if (rt_slots_fallbacks(session) & RINGTAIL_FALLBACK_FOLLOW_THREADS)
        RT_TRY(follow_threads(session, error));
    RT_TRY_MEMORY(error, rt_members_sweep(session));
    return check_cpus(session, error);
}

bool rt_upkeep_gap_is_due(const struct ringtail_session *session)
{
    return __atomic_load_n(&session->gap_time, __ATOMIC_RELAXED) &&
           rt_system_now(CLOCK_MONOTONIC) >= session->next_gap_repair;
}

int rt_upkeep_repair_gap(struct ringtail_session *session)
{
    if (!rt_upkeep_gap_is_due(session))
        return 0;
    RT_LOCKED(session);
    uint64_t time = __atomic_exchange_n(&session->gap_time, 0, __ATOMIC_RELAXED);
    struct rt_totals totals;
    int result = 0;
    if (!(session->slots.items[RT_TRACKER]->layout.read_format & RT_FORMAT_LOST) ||
        rt_handles_total(session, RT_TRACKER, &totals) < 0) {
        result = rt_targets_describe(session, RT_MAX(time, session->merge.newest));
    } else if (totals.lost != session->side_band_lost_before) {
        session->side_band_lost_before = totals.lost;
        result = rt_targets_describe(session, RT_MAX(time, session->merge.newest));
    }
    session->next_gap_repair = rt_system_now(CLOCK_MONOTONIC) + GAP_REPAIR_INTERVAL;
    session->undescribed += result < 0;
    return result == -ENOMEM ? result : 0;
}
