/* What a recorder's handle is, for the program's status line and summary. */
#pragma once

#include "base/file.h"
#include "recorder/watch.h"
#include "recorder/worker.h"

struct ringtail_recorder {
    struct ringtail_session *session;
    struct rt_worker worker;
    struct rt_watch watch;
    struct rt_run_row run;
    /* The draining thread's count of what did not fit the queue. */
    RT_VECTOR(struct rt_event_progress) events;
    uint64_t dropped_side_band;
    /* When the rings were last drained, or the events stopped, on the session's clock. */
    uint64_t drained;
    /* On CLOCK_MONOTONIC. */
    uint64_t started;
    uint64_t next_checkpoint;
};

/* ringtail_recorder_open(), with the labels of rt_setup_add_events(). */
int rt_recorder_open(const struct ringtail_config *config, const rt_names *labels,
                     const struct ringtail_session_options *target,
                     const struct ringtail_recorder_options *options,
                     struct ringtail_recorder **recorder, struct ringtail_error *error);
