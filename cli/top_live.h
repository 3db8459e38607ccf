/*
 * What top's three threads share. The main one drains the rings, the recorder's fills the tables,
 * and the third has the screen, so that a slow terminal costs no samples.
 */
#pragma once

#include <pthread.h>

#include "recorder/recorder.h"
#include "top_table.h"

/* An event, or with --off-cpu a view. */
struct top_series {
    char *name;
    bool is_time;
    /* The events that count towards it. */
    rt_ints events;
    struct top_table table;
};

struct top_progress {
    uint64_t duration_ns;
    uint64_t samples;
    uint64_t truncated;
    uint64_t lost;
    uint32_t fallbacks;
    bool throttled;
    /* The recording is complete, and nothing more will change. */
    bool ended;
};

struct top_live {
    pthread_mutex_t lock;
    /* These are fixed before the recorder starts, but for the tables. */
    char *target;
    RT_VECTOR(struct top_series) series;
    struct top_names names;
    struct top_progress progress;

    const struct ringtail_recorder *recorder;
    /* Reads what the recorder writes. */
    int recording_fd;
    /* Atomic. The user has asked to leave; the user is busy with the screen; it is to close. */
    bool quit;
    bool held;
    bool closing;
};

#define TOP_LIVE_INIT                                         \
    {                                                         \
        .lock = PTHREAD_MUTEX_INITIALIZER, .recording_fd = -1 \
    }

static inline uint64_t top_period(const struct top_progress *progress)
{
    return progress->duration_ns / 1000000000;
}

/* Between opening the recorder and starting it. The series to show first comes first. */
int top_live_prepare(struct top_live *live, const struct ringtail_recorder *recorder);
/* The recorder's callback. */
int top_live_add(const struct ringtail_stack *stack, void *context);
/* For the thread that drains: brings the progress up to date. */
void top_live_publish(struct top_live *live, bool ended);
struct top_progress top_live_progress(struct top_live *live);

/* Writes all that has been seen to `path`, as a finished recording. It may take a second. */
int top_live_save(struct top_live *live, const char *path, uint64_t *samples,
                  struct ringtail_error *error);

/* A scope guard. */
void top_live_free(struct top_live *live);
