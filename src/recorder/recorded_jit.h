/*
 * Names the generated code in a file's samples from /tmp/perf-PID.map. That is done at the end,
 * when it is known when the recording was made, and so whether a map can be that of its process.
 */
#pragma once

#include "process/tasks.h"
#include "recorder/jit_sites.h"

struct rt_recorded_runtime {
    int pid;
    /* As in rt_process, and the time of its first sample in generated code. */
    uint64_t start_time;
    uint64_t first_time;
    struct rt_jit_sites sites;
};

/* All zeros is a new one. */
struct rt_recorded_jit {
    RT_VECTOR(struct rt_recorded_runtime) runtimes;
    /* From a pid and a start time to the index + 1. */
    struct rt_map known;
};

/* As rt_jit_name_frames(). */
int rt_recorded_jit_place(struct rt_recorded_jit *jit, struct rt_tasks *tasks,
                          struct rt_stacks *stacks, const struct ringtail_record *record,
                          rt_frames *frames);

/* Adds the names, and a note on those that are missing. `end` is the last record's time. */
int rt_recorded_jit_name(struct rt_recorded_jit *jit, const struct rt_recorded *recorded,
                         struct rt_stacks *stacks, uint64_t end);

void rt_recorded_jit_free(struct rt_recorded_jit *jit);
