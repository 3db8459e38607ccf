/* The recorder's own thread: all that may have to wait for an ELF file, a name or the disk. */
#pragma once

#include "profile/expand.h"
#include "profile/writer.h"
#include "recorder/builder.h"
#include "recorder/message.h"
#include "recorder/output.h"
#include "recorder/waits.h"

/* Between rt_worker_start() and rt_worker_join(), others touch only the queue and the atomics. */
struct rt_worker {
    struct rt_queue queue;
    struct rt_builder builder;
    struct rt_waits waits;
    /* Its descriptor is -1 if there is only a callback. */
    struct rt_output output;
    struct rt_writer writer;
    ringtail_stack_callback *callback;
    void *context;
    struct rt_expansion expansion;
    /* The events follow a command, rather than CPUs while it runs. */
    bool follows_command;

    pthread_t thread;
    bool running;
    /* Atomic. `error` is set before `failed`, and after that messages are thrown away. */
    bool failed;
    struct ringtail_error error;
    /* Atomic. The callback has asked to stop. */
    bool satisfied;
    /* Atomic: for a progress line. */
    uint64_t samples;
    uint64_t truncated;
    uint64_t bytes_written;
};

/* Writes what the profile has gained. Before the start, the caller's thread may do so too. */
int rt_worker_flush(struct rt_worker *worker, struct ringtail_error *error);

int rt_worker_start(struct rt_worker *worker, struct ringtail_error *error);
/* Gives the error that has stopped the thread's work, if any. */
int rt_worker_check(const struct rt_worker *worker, struct ringtail_error *error);
/* Waits until every message has been dealt with. */
void rt_worker_join(struct rt_worker *worker);
