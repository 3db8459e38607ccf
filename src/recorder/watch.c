#include "recorder/watch.h"

#include "base/error.h"
#include "base/macros.h"

/* The rings are not drained meanwhile. */
#define LOOKING_TIME RT_MILLISECOND
#define MOST_LOOKS 64

int rt_watch_init(struct rt_watch *watch, struct ringtail_session *session,
                  const struct ringtail_session_options *target, struct rt_queue *queue,
                  struct rt_wait_events events, uint32_t stack_bytes)
{
    struct ringtail_session_stats stats = {.size = sizeof stats};
    ringtail_session_stats(session, &stats);
    const bool by_cpu = target->cgroup || (target->flags & RINGTAIL_SESSION_MACHINE);
    *watch = (struct rt_watch){
        .session = session,
        .queue = queue,
        .events = events,
        .by_cpu = by_cpu,
        .command_pid = stats.command_pid,
        .stack = malloc(RT_MAX(stack_bytes, 1)),
        .stack_bytes = stack_bytes,
    };
    return watch->stack ? 0 : -ENOMEM;
}

void rt_watch_free(struct rt_watch *watch)
{
    rt_map_free(&watch->attached);
    rt_map_free(&watch->sampled);
    rt_map_free(&watch->wanted);
    free(watch->stack);
}

/* One that finds no room leaves a wait unknown, which is counted. */
static void send(struct rt_watch *watch, const struct rt_glimpse *glimpse)
{
    struct rt_glimpse_message *message =
        rt_queue_reserve(watch->queue, sizeof *message + glimpse->stack_size, !glimpse->stack_size);
    if (!message)
        return;
    message->header.kind = RT_MESSAGE_GLIMPSE;
    message->glimpse = *glimpse;
    memcpy(message->stack, watch->stack, glimpse->stack_size);
}

static int list_attached(struct rt_watch *watch)
{
    RT_SCOPED_VECTOR rt_ints tids = {0};
    const size_t count = ringtail_session_threads(watch->session, NULL, 0);
    RT_TRY(rt_vector_reserve(&tids, count));
    tids.count = RT_MIN(ringtail_session_threads(watch->session, tids.items, count), count);
    rt_vector_each(tid, &tids)
        RT_TRY(rt_map_put(&watch->attached, (uint32_t)*tid, 0, 1));
    return 0;
}

/* A session describes every thread of a process, also where its target is only one of them. */
static int take_description(struct rt_watch *watch, const struct ringtail_record *record)
{
    const uint32_t tid = (uint32_t)record->tid;
    if (record->pid == watch->command_pid)
        return 0;
    if (!watch->by_cpu && watch->attached.count == 0)
        RT_TRY(list_attached(watch));
    if (!watch->by_cpu && !rt_map_get(&watch->attached, tid, 0))
        return 0;
    send(watch, &(struct rt_glimpse){record->pid, record->tid, RT_SIGHT_FOUND, record->time});
    return rt_map_put(&watch->wanted, tid, 0, (uint32_t)record->pid);
}

static int take_switch(struct rt_watch *watch, const struct ringtail_record *record)
{
    const uint32_t tid = (uint32_t)record->tid;
    const struct ringtail_context_switch *how = record->context_switch;
    const bool sampled = rt_map_get(&watch->sampled, tid, 0);
    rt_map_remove(&watch->sampled, tid, 0);
    if (how->out && !how->preempted && !sampled)
        return rt_map_put(&watch->wanted, tid, 0, (uint32_t)record->pid);
    rt_map_remove(&watch->wanted, tid, 0);
    return 0;
}

int rt_watch_apply(struct rt_watch *watch, const struct ringtail_record *record)
{
    if (record->pid <= 0 || record->tid <= 0)
        return 0;
    switch (record->kind) {
    case RINGTAIL_RECORD_SAMPLE:
        return record->event == (int32_t)watch->events.blocked
                   ? rt_map_put(&watch->sampled, (uint32_t)record->tid, 0, 1)
                   : 0;
    case RINGTAIL_RECORD_SWITCH:
        return take_switch(watch, record);
    case RINGTAIL_RECORD_NAME:
        return record->synthetic ? take_description(watch, record) : 0;
    case RINGTAIL_RECORD_EXIT:
        rt_map_remove(&watch->sampled, (uint32_t)record->tid, 0);
        return 0;
    default:
        return 0;
    }
}

void rt_watch_glimpse(struct rt_watch *watch)
{
    rt_map_free(&watch->attached);
    watch->behind = false;
    if (watch->wanted.count == 0 || watch->paused)
        return;
    const uint64_t deadline = ringtail_session_now(watch->session) + LOOKING_TIME;
    uint32_t done[MOST_LOOKS];
    size_t count = 0;
    rt_map_each(entry, &watch->wanted) {
        struct rt_glimpse glimpse = {(int32_t)entry->value, (int32_t)entry->a,
                                     .stack_capacity = watch->stack_bytes};
        rt_glimpse_take(&glimpse, watch->stack);
        glimpse.time = ringtail_session_now(watch->session);
        send(watch, &glimpse);
        done[count++] = (uint32_t)entry->a;
        if (count == MOST_LOOKS || glimpse.time >= deadline)
            break;
    }
    for (size_t i = 0; i < count; i++)
        rt_map_remove(&watch->wanted, done[i], 0);
    watch->behind = watch->wanted.count > 0;
}

void rt_watch_notice_pause(struct rt_watch *watch, uint64_t time)
{
    if (!watch->session || ringtail_session_paused(watch->session) == watch->paused)
        return;
    watch->paused = !watch->paused;
    watch->untold_change = time;
}

void rt_watch_tell_of_pause(struct rt_watch *watch, uint64_t time)
{
    if (!watch->untold_change || watch->untold_change > time)
        return;
    struct rt_pause_message *message = rt_queue_reserve(watch->queue, sizeof *message, true);
    if (!message)
        return;
    message->header.kind = RT_MESSAGE_PAUSE;
    message->time = watch->untold_change;
    message->paused = watch->paused;
    watch->untold_change = 0;
}
