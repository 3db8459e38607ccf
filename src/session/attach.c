/* Opening a session's events on everything that it watches. */
#include <signal.h>
#include <sys/syscall.h>

#include "base/system.h"
#include "event/cpus.h"
#include "session/proc.h"
#include "session/session.h"

#define STOP_PATIENCE (2 * RT_SECOND)

static bool is_listed(const rt_ints *cpus, int cpu)
{
    return cpus->count == 0 || rt_ints_find(cpus, cpu) >= 0;
}

static bool runs_on(const struct ringtail_session *session, size_t index, int cpu)
{
    const struct rt_spec *spec = &session->slots.items[index]->spec;
    return is_listed(&spec->cpus, cpu) &&
           (index == RT_TRACKER || spec->cpu_wide || is_listed(&session->chosen_cpus, cpu));
}

static int open_on_each_cpu(struct ringtail_session *session, size_t index, struct rt_place place,
                            int only_cpu, struct ringtail_error *error)
{
    rt_vector_each(lane, &session->lanes) {
        place.cpu = (*lane)->cpu;
        place.output_fd = (*lane)->owner_fd;
        if ((only_cpu != RINGTAIL_NO_CPU && place.cpu != only_cpu) ||
            !runs_on(session, index, place.cpu))
            continue;
        int result = rt_handles_open(session, index, place, error);
        /*
         * The CPU has gone offline since its ring was made; the upkeep will notice its return. If
         * this is the upkeep, it must hear, as the CPU may be back before it gets its sentinel.
         */
        if (result < 0 && (result != -ENODEV || only_cpu != RINGTAIL_NO_CPU ||
                           rt_cpu_check(place.cpu, NULL) != -ENODEV))
            return result;
    }
    return 0;
}

static bool opens_per_thread(const struct ringtail_session *session, const struct rt_slot *slot)
{
    return rt_session_follows_tasks(session) && !slot->spec.cpu_wide;
}

static bool starts_at_exec(const struct ringtail_session *session, size_t index, int tid)
{
    if (session->phase != RT_PHASE_READY || (session->paused && index != RT_TRACKER))
        return false;
    /* A fork handler may have started threads in the held command. Its exec ends them unseen. */
    return (session->options.flags & RINGTAIL_OPEN_ENABLE_AT_EXEC) ||
           (session->command.pid && syscall(SYS_tgkill, session->command.pid, tid, 0) == 0);
}

int rt_attach_thread(struct ringtail_session *session, const struct rt_attachment *attachment,
                     int tid, struct ringtail_error *error)
{
    for (size_t i = attachment->first_slot; i < session->slots.count; i++) {
        const struct rt_slot *slot = session->slots.items[i];
        if (slot->follows || slot->unused || !opens_per_thread(session, slot))
            continue;
        struct rt_place place = rt_place_at(tid, -1);
        place.enable_at_exec = starts_at_exec(session, i, tid);
        /* A plain counter needs no ring, so one descriptor serves every CPU and can be scaled. */
        if (i == RT_TRACKER || rt_spec_samples(&slot->spec) || session->chosen_cpus.count)
            RT_TRY(open_on_each_cpu(session, i, place, attachment->cpu, error));
        else if (attachment->cpu == RINGTAIL_NO_CPU)
            RT_TRY(rt_handles_open(session, i, place, error));
    }
    return 0;
}

static bool is_halted(int tid)
{
    struct rt_task_state state;
    return rt_proc_state(tid, &state) < 0 || strchr("TtZX", state.state);
}

static bool all_halted(int pid)
{
    RT_SCOPED_VECTOR rt_ints tids = {0};
    rt_proc_threads(pid, &tids);
    rt_vector_each(tid, &tids)
        if (!is_halted(*tid))
            return false;
    return true;
}

static void resume_all(rt_ints *stopped)
{
    rt_vector_each(pid, stopped)
        kill(*pid, SIGCONT);
    rt_vector_free(stopped);
}

/* One that was stopped already is left out, so that it stays stopped. */
static int stop_all(const struct ringtail_session *session, size_t first, rt_ints *stopped,
                    struct ringtail_error *error)
{
    for (size_t i = first; i < session->targets.count; i++) {
        int pid = session->targets.items[i].pid;
        if (session->targets.items[i].gone || pid == getpid() || pid == session->command.pid ||
            all_halted(pid))
            continue;
        RT_TRY_MEMORY(error, rt_vector_push(stopped, pid));
        int code = kill(pid, SIGSTOP) < 0 ? rt_errno() : 0;
        if (code < 0 && code != -ESRCH)
            return rt_fail(error, code, "cannot stop process %d: %s", pid, rt_strerror(code));
    }
    /* A thread deep in the kernel may not stop in time. The rescans then cover for it. */
    uint64_t deadline = rt_system_now(CLOCK_MONOTONIC) + STOP_PATIENCE;
    rt_vector_each(pid, stopped)
        while (!all_halted(*pid) && rt_system_now(CLOCK_MONOTONIC) < deadline)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    return 0;
}

int rt_attach_tasks(struct ringtail_session *session, const struct rt_attachment *attachment,
                    struct ringtail_error *error)
{
    if (!rt_session_follows_tasks(session))
        return 0;
    RT_SCOPED(resume_all) rt_ints stopped = {0};
    if (session->options.flags & RINGTAIL_SESSION_STOP_TO_ATTACH)
        RT_TRY(stop_all(session, attachment->first_target, &stopped, error));
    return rt_churn_attach(session, attachment, error);
}

static int open_sentinel(struct ringtail_session *session, struct rt_lane *lane,
                         struct ringtail_error *error)
{
    struct perf_event_attr attr = rt_dummy_attr();
    attr.disabled = 0;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
    int fd;
    do
        fd = rt_system_perf_open(&attr, -1, lane->cpu, -1, PERF_FLAG_FD_CLOEXEC);
    while (fd == -EMFILE && rt_fallback_raise_limit(&session->policy));
    if (fd < 0 && fd != -ENODEV)
        return rt_fail(error, fd, "cannot watch CPU %d for going offline: %s", lane->cpu,
                       rt_strerror(fd));
    lane->sentinel_fd = fd;
    lane->sentinel_ns = 0;
    return 0;
}

int rt_attach_cpus(struct ringtail_session *session, const struct rt_attachment *attachment,
                   struct ringtail_error *error)
{
    bool any = false;
    for (size_t i = attachment->first_slot; i < session->slots.count; i++) {
        const struct rt_slot *slot = session->slots.items[i];
        if (slot->follows || slot->unused || opens_per_thread(session, slot))
            continue;
        bool in_cgroup = session->cgroup_fd >= 0 && !slot->spec.cpu_wide;
        struct rt_place place = rt_place_at(in_cgroup ? session->cgroup_fd : -1, -1);
        place.cgroup = in_cgroup;
        RT_TRY(open_on_each_cpu(session, i, place, attachment->cpu, error));
        any = true;
    }
    session->watches_cpus |= any;
    rt_vector_each(lane, &session->lanes)
        if (any && (*lane)->sentinel_fd < 0 &&
            (attachment->cpu == RINGTAIL_NO_CPU || attachment->cpu == (*lane)->cpu))
            RT_TRY(open_sentinel(session, *lane, error));
    rt_session_keep_spare_descriptors(session);
    return 0;
}

int rt_attach_start(struct ringtail_session *session, size_t first, struct ringtail_error *error)
{
    if (session->phase != RT_PHASE_RUNNING)
        return 0;
    unsigned choice = RT_HANDLES_TRACKER | (session->paused ? 0 : RT_HANDLES_EVENTS);
    int result = rt_churn_switch(session, first, choice | RT_HANDLES_BUT_AT_EXEC, true);
    if (result < 0)
        return rt_fail(error, result, "cannot enable the events: %s", rt_strerror(result));
    return 0;
}
