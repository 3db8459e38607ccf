/* Follows the processes that generate code, and names their frames. */
#pragma once

#include "process/tasks.h"
#include "recorder/jit_sites.h"

struct rt_jit_target {
    struct rt_jit_process *process;
    struct rt_jit_sites sites;
    /* The known runtime in it, or NULL, and the samples in that or in generated code. */
    const struct rt_module *runtime;
    uint64_t samples;
    /* When a thread of it last exited, as a record's time. */
    uint64_t exit_time;
    bool has_threads;
};

/* Set the first two, and zero the rest. */
struct rt_jit {
    struct rt_tasks *tasks;
    struct rt_stacks *stacks;
    /* What to add to a record's time to get CLOCK_MONOTONIC. */
    uint64_t monotonic_offset;
    struct rt_module *module;
    struct rt_jit_resources resources;
    /* By pid. */
    struct rt_map running;
    /* Those that have ended. A child stays here until its parent has written their shared names. */
    RT_VECTOR(struct rt_jit_target *) waiting;
};

/* Takes a side-band record, after the tasks have. */
int rt_jit_apply(struct rt_jit *jit, const struct ringtail_record *record);

/* Makes a sample's frames in anonymous memory stand for the code that was there at its time. */
int rt_jit_name_frames(struct rt_jit *jit, const struct ringtail_record *record, rt_frames *frames);

/* Adds the names that have come late, and notes on those that never will. */
int rt_jit_catch_up(struct rt_jit *jit, bool last);

/* Adds the notes on the processes that go on, and forgets their locations in the profile. */
int rt_jit_end_profile(struct rt_jit *jit);
/* Sets `needed`, by index, for each module that it refers to. */
void rt_jit_mark_modules(const struct rt_jit *jit, bool *needed);

void rt_jit_free(struct rt_jit *jit);
