/*
 * On the draining thread: finds the threads that are blocked with no sample of where, and sends the
 * worker a glimpse of each. The worker may lag by longer than such a wait lasts.
 */
#pragma once

#include "base/map.h"
#include "recorder/message.h"
#include "recorder/wait_events.h"

/* All zeros is one that does nothing. */
struct rt_watch {
    struct ringtail_session *session;
    struct rt_queue *queue;
    struct rt_wait_events events;
    /* The target is a cgroup or the machine, so every thread that is described belongs to it. */
    bool by_cpu;
    int command_pid;
    bool paused;
    /* When `paused` changed, until the worker has been told. Then 0. */
    uint64_t untold_change;
    /* By tid: the threads that were attached, as of this poll. */
    struct rt_map attached;
    /* By tid: the threads whose next switch has been sampled, and the pids of those to look at. */
    struct rt_map sampled;
    struct rt_map wanted;
    /* There was no time to look at all of them. */
    bool behind;
    uint8_t *stack;
    uint32_t stack_bytes;
};

int rt_watch_init(struct rt_watch *watch, struct ringtail_session *session,
                  const struct ringtail_session_options *target, struct rt_queue *queue,
                  struct rt_wait_events events, uint32_t stack_bytes);
void rt_watch_free(struct rt_watch *watch);

/* Takes each record that has been queued. */
int rt_watch_apply(struct rt_watch *watch, const struct ringtail_record *record);

/* After each poll. */
void rt_watch_glimpse(struct rt_watch *watch);

/* Before each poll: looks whether the session has been paused or resumed. */
void rt_watch_notice_pause(struct rt_watch *watch, uint64_t time);

/* Tells the worker of that, if it was by `time`. It must come after the records from before it. */
void rt_watch_tell_of_pause(struct rt_watch *watch, uint64_t time);
