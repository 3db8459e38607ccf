/* From a session's rings to the printer's queue, with an account of all that is lost on the way. */
#pragma once

#include <ringtail/session.h>

#include "recorder/queue.h"

struct trace_stream {
    struct ringtail_session *session;
    struct rt_queue *queue;
    uint64_t samples_queued;
    /* Records that did not fit the queue. */
    uint64_t dropped;
    /* How much of that, and of the kernel's loss, "lost" records in the queue account for. */
    uint64_t dropped_told;
    uint64_t lost_told;
    /* Of the newest record. */
    uint64_t time;
};

/* Waits as ringtail_session_poll() does, and never for the printer. */
int trace_stream_poll(struct trace_stream *stream, int timeout_ms, struct ringtail_error *error);

/* Stops the session, and queues the rest, ending with the loss that no record has told of. */
int trace_stream_finish(struct trace_stream *stream, struct ringtail_error *error);
