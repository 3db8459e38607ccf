/*
 * The processes of a cgroup. No record tells that one has been moved in, and what it did outside
 * was not seen. So a process that first shows by a record of its own is described from /proc.
 */
#include "base/system.h"
#include "session/proc.h"
#include "session/session.h"

#define SWEEP_INTERVAL RT_SECOND

enum standing {
    UNKNOWN,
    /* Watched since the session's start, or its own exec, or its fork from such a process. */
    SETTLED,
    /* It may have exited before it could be described, so its children get their own description.
     */
    NEWCOMER,
};

int rt_members_add(struct ringtail_session *session, int pid)
{
    if (!rt_members_are_tracked(session))
        return 0;
    return rt_map_put(&session->members.known, (uint64_t)pid, 0, SETTLED);
}

static int notice(struct rt_members *members, const struct ringtail_record *record)
{
    struct rt_map *known = &members->known;
    const uint64_t pid = (uint64_t)record->pid;
    if (record->kind == RINGTAIL_RECORD_NAME && record->name->exec)
        return rt_map_put(known, pid, 0, SETTLED);
    if (record->kind == RINGTAIL_RECORD_FORK && record->pid != record->task->parent_pid) {
        if (rt_map_get(known, (uint64_t)record->task->parent_pid, 0) == SETTLED)
            return rt_map_put(known, pid, 0, SETTLED);
        rt_map_remove(known, pid, 0);
        return 0;
    }
    if (record->kind == RINGTAIL_RECORD_EXIT || rt_map_get(known, pid, 0) != UNKNOWN)
        return 0;
    RT_TRY(rt_vector_push(&members->waiting, (struct rt_newcomer){record->pid, record->time}));
    RT_TRY(rt_map_put(known, pid, 0, NEWCOMER));
    __atomic_store_n(&members->any_waiting, true, __ATOMIC_RELAXED);
    return 1;
}

int rt_members_notice(struct ringtail_session *session, const struct ringtail_record *record)
{
    /* The idle task, or a process outside our pid namespace. */
    if (record->pid <= 0)
        return 0;
    pthread_mutex_lock(&session->members.lock);
    int result = notice(&session->members, record);
    pthread_mutex_unlock(&session->members.lock);
    if (result > 0)
        rt_session_wake(session);
    return result;
}

int rt_members_describe_newcomers(struct ringtail_session *session)
{
    struct rt_members *members = &session->members;
    if (!__atomic_load_n(&members->any_waiting, __ATOMIC_RELAXED))
        return 0;
    RT_LOCKED(session);
    for (; members->waiting.count; members->waiting.count--) {
        const struct rt_newcomer newcomer = members->waiting.items[members->waiting.count - 1];
        RT_TRY(rt_targets_describe_process(session, newcomer.pid, newcomer.time));
    }
    __atomic_store_n(&members->any_waiting, false, __ATOMIC_RELAXED);
    return 0;
}

int rt_members_sweep(struct ringtail_session *session)
{
    struct rt_members *members = &session->members;
    const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
    if (!rt_members_are_tracked(session) || now < members->next_sweep)
        return 0;
    members->next_sweep = now + SWEEP_INTERVAL;
    RT_SCOPED_VECTOR rt_ints pids = {0};
    RT_SCOPED(rt_map_free) struct rt_map kept = {0};
    /* Whoever is missed for another reason is only described once more. */
    if (rt_cgroup_processes(session->cgroup_fd, &pids) == -ENOMEM)
        return -ENOMEM;
    rt_vector_each(pid, &pids) {
        uint64_t standing = rt_map_get(&members->known, (uint64_t)*pid, 0);
        if (standing != UNKNOWN)
            RT_TRY(rt_map_put(&kept, (uint64_t)*pid, 0, standing));
    }
    rt_map_free(&members->known);
    members->known = kept;
    kept = (struct rt_map){0};
    return 0;
}

void rt_members_free(struct rt_members *members)
{
    rt_map_free(&members->known);
    rt_vector_free(&members->waiting);
    pthread_mutex_destroy(&members->lock);
}
