/* A session's event descriptors: one for each event, thread and CPU. */
#include "base/system.h"
#include "session/session.h"

#define GROUP_ATTEMPTS 8
#define READ_ATTEMPTS 8

static int open_one(struct ringtail_session *session, size_t index, const struct rt_place *place,
                    struct ringtail_error *error)
{
    struct rt_slot *slot = session->slots.items[index];
    RT_TRY_MEMORY(error, rt_vector_reserve(&session->handles, 1));
    bool first = !slot->spec.settled;
    uint64_t id;
    int fd = rt_spec_open(&slot->spec, place, &session->policy, &id, error);
    if (fd < 0 && index == RT_TRACKER && (place->cgroup || place->pid < 0))
        return rt_slots_explain_denial(session, &slot->spec, *place, fd, error);
    RT_TRY(fd);
    session->handles.items[session->handles.count++] = (struct rt_handle){
        .fd = fd,
        .tid = place->cgroup ? -1 : place->pid,
        .cpu = place->cpu,
        .slot = index,
        .id = id,
        .enabled_at_exec = place->enable_at_exec,
    };
    if (first)
        RT_TRY(rt_layout_init(&slot->layout, &slot->spec.attr.fields, error));
    RT_TRY_MEMORY(error, rt_map_put(&session->ids, id, 0, index + 1));
    return fd;
}

static int open_group(struct ringtail_session *session, size_t slot, struct rt_place place,
                      struct ringtail_error *error)
{
    place.leader_fd = open_one(session, slot, &place, error);
    RT_TRY(place.leader_fd);
    place.output_fd = -1;
    for (size_t i = 1; i <= session->slots.items[slot]->followers; i++)
        RT_TRY(open_one(session, slot + i, &place, error));
    return 0;
}

static int read_handle(struct ringtail_session *session, const struct rt_handle *handle,
                       struct ringtail_count *count)
{
    const struct rt_slot *slot = session->slots.items[handle->slot];
    /* ECHILD: some thread has only a part of the group, as it does for a moment at birth and exit.
     */
    for (int attempt = 1;; attempt++) {
        int result = rt_count_read(handle->fd, slot->layout.read_format, handle->id,
                                   &session->read_buffer, count);
        if (result != -ECHILD || attempt == READ_ATTEMPTS)
            return result;
        nanosleep(&(struct timespec){.tv_nsec = 20000L << attempt}, NULL);
    }
}

int rt_handles_open(struct ringtail_session *session, size_t slot, struct rt_place place,
                    struct ringtail_error *error)
{
    const struct rt_slot *leader = session->slots.items[slot];
    const size_t before = session->handles.count;
    /*
     * If the thread forks between a leader and its follower, the child inherits a part of the
     * group, which can then not be read for as long as the child lives. Or the kernel hands the
     * leader's context to the child, and refuses the follower with EINVAL; or with ENODEV, if the
     * thread has exited. Starting the group again mends each of these, or gives ESRCH.
     */
    int attempts = leader->followers ? GROUP_ATTEMPTS : 1;
    for (;;) {
        int result = open_group(session, slot, place, error);
        bool again = --attempts > 0 && session->handles.count > before &&
                     (result == -EINVAL || result == -ENODEV ||
                      (result == 0 && read_handle(session, &session->handles.items[before],
                                                  &(struct ringtail_count){0}) == -ECHILD));
        if (result < 0 || again)
            rt_handles_truncate(session, before);
        if (!again)
            return result;
    }
}

static bool is_chosen(const struct ringtail_session *session, const struct rt_handle *handle,
                      unsigned choice)
{
    if (session->slots.items[handle->slot]->follows ||
        ((choice & RT_HANDLES_BUT_AT_EXEC) && handle->enabled_at_exec))
        return false;
    return choice & (handle->slot == RT_TRACKER ? RT_HANDLES_TRACKER : RT_HANDLES_EVENTS);
}

int rt_handles_switch(struct ringtail_session *session, size_t first, unsigned choice, bool on)
{
    for (size_t i = first; i < session->handles.count; i++) {
        const struct rt_handle *handle = &session->handles.items[i];
        if (is_chosen(session, handle, choice))
            RT_TRY(rt_system_perf_ioctl(handle->fd,
                                        on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0));
    }
    return 0;
}

void rt_handles_truncate(struct ringtail_session *session, size_t count)
{
    while (session->handles.count > count) {
        struct rt_handle *handle = &session->handles.items[--session->handles.count];
        rt_map_remove(&session->ids, handle->id, 0);
        rt_close(&handle->fd);
    }
}

static int refresh(struct ringtail_session *session, struct rt_handle *handle)
{
    struct ringtail_count count = {.size = sizeof count};
    int result = read_handle(session, handle, &count);
    /* The last totals stand. ENODATA: a pinned event lost its place. */
    if (result < 0)
        return result == -ECHILD || result == -ENODATA ? 0 : result;
    /* A thread's event on one CPU is also "enabled" while the thread runs on the others. */
    bool scalable = handle->tid < 0 || handle->cpu < 0;
    handle->totals = (struct rt_totals){
        .count = count.value,
        .scaled = scalable ? count.scaled : count.value,
        .enabled_ns = scalable ? count.enabled_ns : count.running_ns,
        .running_ns = count.running_ns,
        .lost = RT_MAX(handle->totals.lost, count.lost),
    };
    return 0;
}

static void add_totals(struct rt_totals *sum, const struct rt_totals *more)
{
    sum->count += more->count;
    sum->scaled += more->scaled;
    sum->enabled_ns += more->enabled_ns;
    sum->running_ns += more->running_ns;
    sum->lost += more->lost;
}

void rt_handles_retire(struct ringtail_session *session, int tid, int cpu)
{
    size_t kept = 0;
    rt_vector_each(handle, &session->handles) {
        if (handle->tid != tid || (tid < 0 && handle->cpu != cpu)) {
            session->handles.items[kept++] = *handle;
            continue;
        }
        refresh(session, handle);
        add_totals(&session->slots.items[handle->slot]->retired, &handle->totals);
        rt_close(&handle->fd);
    }
    session->handles.count = kept;
}

int rt_handles_total(struct ringtail_session *session, size_t slot, struct rt_totals *totals)
{
    *totals = session->slots.items[slot]->retired;
    rt_vector_each(handle, &session->handles) {
        if (handle->slot != slot)
            continue;
        RT_TRY(refresh(session, handle));
        add_totals(totals, &handle->totals);
    }
    return 0;
}

int rt_handles_threads(const struct ringtail_session *session, struct rt_map *tids)
{
    rt_vector_each(handle, &session->handles)
        if (handle->tid >= 0)
            RT_TRY(rt_map_put(tids, (uint64_t)handle->tid, 0, 1));
    return 0;
}

size_t ringtail_session_threads(const struct ringtail_session *session, int *tids, size_t capacity)
{
    RT_SCOPED(rt_map_free) struct rt_map listed = {0};
    size_t count = 0;
    int previous = -1;
    rt_vector_each(handle, &session->handles) {
        if (handle->tid < 0 || handle->tid == previous ||
            rt_map_get(&listed, (uint64_t)handle->tid, 0))
            continue;
        /* Without memory for the set, a thread with events added later is listed again. */
        rt_map_put(&listed, (uint64_t)handle->tid, 0, 1);
        previous = handle->tid;
        if (count < capacity)
            tids[count] = handle->tid;
        count++;
    }
    return count;
}

int ringtail_session_event_fd(const struct ringtail_session *session, size_t event, int cpu)
{
    rt_vector_each(handle, &session->handles)
        if (handle->slot != RT_TRACKER && handle->slot - 1 == event && handle->cpu == cpu &&
            handle->tid < 0)
            return handle->fd;
    return -ENOENT;
}
