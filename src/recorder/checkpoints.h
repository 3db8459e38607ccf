/* On the draining thread: tells the worker when to write and when to rotate, and the totals. */
#pragma once

#include "base/vector.h"
#include "recorder/message.h"

enum rt_checkpoint_kind {
    RT_CHECKPOINT_BATCH,
    RT_CHECKPOINT_ROTATION,
    RT_CHECKPOINT_LAST,
};

struct rt_event_account {
    /* Its drops are the interval's. The rest is the session's, at the interval's start. */
    struct rt_event_progress progress;
    struct ringtail_event_stats latest;
};

struct rt_checkpoints {
    struct ringtail_session *session;
    struct rt_queue *queue;
    /* 0 for none. */
    uint64_t rotation_ns;
    /* On CLOCK_MONOTONIC. */
    uint64_t started;
    uint64_t interval_started;
    uint64_t next_batch;
    uint64_t next_rotation;
    /* For each of the profile's events. */
    RT_VECTOR(struct rt_event_account) events;
    struct ringtail_session_stats at_interval_start;
    uint64_t dropped_side_band;
    /* Records of any kind that did not fit the queue, since the start. */
    uint64_t dropped;
};

int rt_checkpoints_init(struct rt_checkpoints *checkpoints, struct ringtail_session *session,
                        struct rt_queue *queue, size_t event_count);
void rt_checkpoints_free(struct rt_checkpoints *checkpoints);

void rt_checkpoints_start(struct rt_checkpoints *checkpoints);

/* For a record that did not fit the queue. */
void rt_checkpoints_count_drop(struct rt_checkpoints *checkpoints,
                               const struct ringtail_record *record);

/* `time` is on the session's clock: when the rings were drained, or the events stopped. */
int rt_checkpoints_send(struct rt_checkpoints *checkpoints, enum rt_checkpoint_kind kind,
                        uint64_t time, struct ringtail_error *error);

/* Right after the rings have been drained. */
int rt_checkpoints_send_if_due(struct rt_checkpoints *checkpoints, struct ringtail_error *error);
