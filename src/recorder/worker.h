/* The recorder's own thread: all that may have to wait for an ELF file, a name or the disk. */
#pragma once

#include "profile/expand.h"
#include "recorder/builder.h"
#include "recorder/files.h"
#include "recorder/hits.h"
#include "recorder/message.h"
#include "recorder/renew.h"

/* Between rt_worker_start() and rt_worker_join(), others touch only the queue and the atomics. */
struct rt_worker {
    struct rt_queue queue;
    struct rt_builder builder;
    struct rt_hits hits;
    struct rt_waits waits;
    struct rt_files files;
    /* With rotation: what each profile starts with, and the sum of the finished ones. */
    struct rt_preamble preamble;
    struct rt_profile overall;
    ringtail_stack_callback *callback;
    void *context;
    struct rt_expansion expansion;
    /* The events follow a command and its children, rather than CPUs while it runs. */
    bool follows_command;

    pthread_t thread;
    bool running;
    /* Atomic. `error` is set before `failed`, and after that messages are thrown away. */
    bool failed;
    struct ringtail_error error;
    /* Atomic. The callback has asked to stop. */
    bool satisfied;
    /* Atomic. Some process of the target generates code. */
    bool follows_jit;
    /* Atomic. The kernel proper, or nothing until its names have been read. */
    struct rt_range kernel_text;
    /* Atomic: for a progress line. */
    uint64_t samples;
    uint64_t truncated;
    uint64_t bytes_written;
};

/* What the whole recording comes to. With rotation it has counts and notes, and no stacks. */
static inline struct rt_profile *rt_worker_outcome(struct rt_worker *worker)
{
    return worker->files.stem ? &worker->overall : &worker->builder.profile;
}

int rt_worker_start(struct rt_worker *worker, struct ringtail_error *error);
/* Gives the error that has stopped the thread's work, if any. */
int rt_worker_check(const struct rt_worker *worker, struct ringtail_error *error);
/* Whether it is a sample that may have frames in generated code, a module or a BPF program. */
bool rt_worker_needs_soon(const struct rt_worker *worker, const struct ringtail_record *record);
/* Waits until every message has been dealt with. */
void rt_worker_join(struct rt_worker *worker);
