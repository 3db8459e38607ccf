/* The processes and threads that a session watches. */
#include <poll.h>
#include <sys/syscall.h>

#include "base/file.h"
#include "base/system.h"
#include "session/describe.h"
#include "session/proc.h"
#include "session/session.h"

int rt_targets_add(struct ringtail_session *session, int id, bool whole_process,
                   struct ringtail_error *error)
{
    id = id == 0 ? (int)syscall(SYS_gettid) : id;
    int pid = id < 0 ? -ESRCH : rt_proc_pid_of(id);
    if (pid == -ESRCH)
        return rt_fail(error, pid, "there is no %s %d", whole_process ? "process" : "thread", id);
    if (pid < 0)
        return rt_fail(error, pid, "cannot read /proc/%d: %s", id, rt_strerror(pid));
    struct rt_target added = {
        .pid = pid, .tid = whole_process ? 0 : id, .pidfd = -1, .since = rt_proc_now()};
    rt_vector_each(target, &session->targets)
        if (!target->gone && target->pid == pid && (!target->tid || target->tid == added.tid))
            return 0;
    RT_TRY_MEMORY(error, rt_vector_reserve(&session->targets, 1));
    if (whole_process && !session->command.pid) {
        added.pidfd = rt_system_pidfd_open(pid);
        if (added.pidfd >= 0 && rt_session_watch(session, added.pidfd, true) < 0)
            rt_close(&added.pidfd);
    }
    session->targets.items[session->targets.count++] = added;
    return 1;
}

void rt_targets_truncate(struct ringtail_session *session, size_t count)
{
    while (session->targets.count > count)
        rt_session_unwatch(session, &session->targets.items[--session->targets.count].pidfd);
}

static int tolerate_exit(int result)
{
    return result == -ESRCH ? 0 : result;
}

static int list_descendants(const struct ringtail_session *session, size_t first, rt_ints *pids)
{
    if (session->options.inherit != RINGTAIL_INHERIT_ALL)
        return 0;
    RT_SCOPED_VECTOR RT_VECTOR(struct rt_ancestor) ancestors = {0};
    for (size_t i = first; i < session->targets.count; i++) {
        const struct rt_target *target = &session->targets.items[i];
        if (!target->gone)
            RT_TRY(rt_vector_push(&ancestors, (struct rt_ancestor){target->pid, target->since}));
    }
    return rt_proc_descendants(ancestors.items, ancestors.count, pids);
}

/* /proc does not say which thread started another, so every younger sibling counts. */
static int list_younger_siblings(const struct rt_target *target, rt_ints *tids)
{
    RT_SCOPED_VECTOR rt_ints siblings = {0};
    RT_TRY(tolerate_exit(rt_proc_threads(target->pid, &siblings)));
    rt_vector_each(tid, &siblings) {
        struct rt_task_state state;
        if (rt_proc_state(*tid, &state) == 0 && state.born > target->since)
            RT_TRY(rt_vector_push(tids, *tid));
    }
    return 0;
}

int rt_targets_threads(const struct ringtail_session *session, size_t first, bool offspring,
                       rt_ints *tids)
{
    for (size_t i = first; i < session->targets.count; i++) {
        const struct rt_target *target = &session->targets.items[i];
        if (target->gone)
            continue;
        RT_TRY(target->tid ? rt_vector_push(tids, target->tid)
                           : tolerate_exit(rt_proc_threads(target->pid, tids)));
        if (target->tid && offspring && session->options.inherit != RINGTAIL_INHERIT_NONE)
            RT_TRY(list_younger_siblings(target, tids));
    }
    RT_SCOPED_VECTOR rt_ints descendants = {0};
    if (offspring)
        RT_TRY(list_descendants(session, first, &descendants));
    rt_vector_each(pid, &descendants)
        RT_TRY(tolerate_exit(rt_proc_threads(*pid, tids)));
    return 0;
}

int rt_targets_describe_process(struct ringtail_session *session, int pid, uint64_t time)
{
    const struct rt_description description = {&session->descriptions, session->side_band, time};
    int result = tolerate_exit(rt_describe_process(&description, pid));
    session->undescribed += result < 0;
    rt_session_wake(session);
    return result == -ENOMEM ? result : 0;
}

static int list_watched(const struct ringtail_session *session, rt_ints *pids)
{
    if ((session->options.flags & RINGTAIL_SESSION_MACHINE) ||
        session->slots.items[RT_TRACKER]->spec.cpu_wide)
        return rt_folder_numbers("/proc", pids);
    if (session->cgroup_fd >= 0)
        return rt_cgroup_processes(session->cgroup_fd, pids);
    /* A held command is still a copy of us, and its exec will describe it. */
    rt_vector_each(target, &session->targets)
        if (!target->gone && rt_ints_find(pids, target->pid) < 0 &&
            (target->pid != session->command.pid || session->command.hold_fd < 0))
            RT_TRY(rt_vector_push(pids, target->pid));
    return pids->count ? list_descendants(session, 0, pids) : 0;
}

int rt_targets_describe(struct ringtail_session *session, uint64_t time)
{
    if (!(session->side_band & RT_DESCRIBED_SIDE_BAND))
        return 0;
    RT_SCOPED_VECTOR rt_ints pids = {0};
    RT_TRY(list_watched(session, &pids));
    rt_vector_each(pid, &pids) {
        RT_TRY(rt_targets_describe_process(session, *pid, time));
        RT_TRY(rt_members_add(session, *pid));
    }
    return 0;
}

static bool has_exited(const struct rt_target *target)
{
    if (target->pidfd >= 0)
        return poll(&(struct pollfd){.fd = target->pidfd, .events = POLLIN}, 1, 0) > 0;
    struct rt_task_state state;
    int result = rt_proc_state(target->tid ? target->tid : target->pid, &state);
    if (result < 0)
        return result == -ESRCH;
    /* A main thread that has exited stays as a zombie for as long as the others run. */
    return state.born > target->since ||
           (state.state == 'Z' && (target->tid || state.thread_count <= 1));
}

bool rt_targets_ended(struct ringtail_session *session)
{
    if (session->command.pid)
        return rt_command_has_ended(&session->command);
    bool all_gone = session->targets.count > 0;
    rt_vector_each(target, &session->targets) {
        if (!target->gone && has_exited(target)) {
            target->gone = true;
            rt_session_unwatch(session, &target->pidfd);
        }
        all_gone &= target->gone;
    }
    return all_gone;
}
