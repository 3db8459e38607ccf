/* What a recorder's handle is, for the program's status line and summary. */
#pragma once

#include "base/file.h"
#include "recorder/checkpoints.h"
#include "recorder/watch.h"
#include "recorder/worker.h"

struct ringtail_recorder {
    struct ringtail_session *session;
    struct rt_worker worker;
    struct rt_watch watch;
    struct rt_run_row run;
    struct rt_checkpoints checkpoints;
    /* The queue has a mapping or an exit, whose files may soon be gone. */
    bool urgent;
    /* It has a sample in code that may soon lose its name. */
    bool fleeting;
    /* The session has the slow tick, so polls are cut short while programs come and go. */
    bool ticks_slowly;
    /* On CLOCK_MONOTONIC. */
    uint64_t last_hand_over;
    uint64_t last_urgent;
};

/* What the program can ask for, and the library's callers cannot. All zeros is nothing. */
struct rt_recorder_extras {
    /* As in rt_setup_add_events(). */
    const rt_names *labels;
    /* Start a new file this often. The path then only tells how their names begin. */
    uint64_t rotation_ns;
    struct rt_file_watcher watcher;
    /* The caller does its waiting in ringtail_recorder_poll(), not on the session's descriptor. */
    bool waits_in_poll;
};

int rt_recorder_open(const struct ringtail_config *config, const struct rt_recorder_extras *extras,
                     const struct ringtail_session_options *target,
                     const struct ringtail_recorder_options *options,
                     struct ringtail_recorder **recorder, struct ringtail_error *error);
