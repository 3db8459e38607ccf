/* What goes through the queue. */
#pragma once

#include <ringtail/session.h>

#include "process/glimpse.h"
#include "recorder/queue.h"

enum rt_message_kind {
    RT_MESSAGE_RECORD,
    RT_MESSAGE_HITS,
    RT_MESSAGE_CHECKPOINT,
    RT_MESSAGE_GLIMPSE,
    RT_MESSAGE_PAUSE,
};

struct rt_message {
    size_t size;
    enum rt_message_kind kind;
};

/* A record whose pointers lead into the message. It has only what profiles and traces use. */
struct rt_record_message {
    struct rt_message header;
    struct ringtail_record record;
};

struct rt_event_progress {
    uint64_t count;
    uint64_t unsampled;
    uint64_t lost;
    /* Samples that did not fit the queue, and their weight. */
    uint64_t dropped;
    uint64_t dropped_weight;
};

/* The totals so far, of the interval if there is rotation, and the cue to write. */
struct rt_checkpoint {
    struct rt_message header;
    struct ringtail_session_stats session;
    /* On the session's clock. Nearly every record from before it has been sent. */
    uint64_t time;
    /* The same moment on CLOCK_REALTIME. */
    uint64_t wall_time;
    uint64_t duration_ns;
    uint64_t dropped_side_band;
    bool last;
    /* The file ends here, and another begins. */
    bool rotates;
    /* One for each of the profile's events. */
    struct rt_event_progress events[];
};

/* What /proc showed of a thread. */
struct rt_glimpse_message {
    struct rt_message header;
    struct rt_glimpse glimpse;
    uint8_t stack[];
};

/* The session's events have stopped or started again. */
struct rt_pause_message {
    struct rt_message header;
    uint64_t time;
    bool paused;
};

/*
 * Queues a copy of a record, with at most this many bytes of its stack. Gives false if there was no
 * room. A record that neither uses is left out, and gives true.
 */
bool rt_message_send_part(struct rt_queue *queue, const struct ringtail_record *record,
                          uint64_t stack_limit);

static inline bool rt_message_send_record(struct rt_queue *queue,
                                          const struct ringtail_record *record)
{
    return rt_message_send_part(queue, record, UINT64_MAX);
}
