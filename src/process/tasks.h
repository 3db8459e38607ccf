/* Threads and processes over time: a replay of the side-band records, in time order. */
#pragma once

#include "process/address_space.h"

struct rt_process {
    int pid;
    /* 0 if unknown. */
    int parent_pid;
    /* Of its fork or its latest exec. 0 if that was before the first record. */
    uint64_t start_time;
    /* It lives for as long as a thread refers to it. */
    size_t references;
    struct rt_address_space *space;
    /* It has begun an exec, and no sample has shown the new program running yet. */
    bool in_exec;
};

struct rt_thread {
    int tid;
    struct rt_process *process;
    /* Empty if unknown. */
    char name[16];
    /* 0 while it lives. */
    uint64_t exit_time;
    /* For the recorder's use. It goes back to 0 when the name changes. */
    uint32_t tag;
};

struct rt_departure {
    int tid;
    uint64_t time;
};

struct rt_tasks {
    struct rt_modules modules;
    struct rt_map threads;
    struct rt_map processes;
    /* Threads that have exited and are not yet forgotten, oldest first. */
    RT_VECTOR(struct rt_departure) departures;
    /* What to add to a record's time to get CLOCK_REALTIME. */
    uint64_t wall_offset;
};

/* `tasks` must be freed even on failure. */
int rt_tasks_init(struct rt_tasks *tasks, uint64_t wall_offset);
void rt_tasks_free(struct rt_tasks *tasks);

/* Applies a mapping, name, fork or exit, and ignores any other record. */
int rt_tasks_apply(struct rt_tasks *tasks, const struct ringtail_record *record);

/* Frees the threads that exited long enough before `now`. Each exit does so too. */
void rt_tasks_forget_departed(struct rt_tasks *tasks, uint64_t now);

/* Looks again for the files of a recording that it has only now listed a build id for. */
int rt_tasks_retry_files(struct rt_tasks *tasks);

/* The thread, which is made if it is unknown. NULL for lack of memory. */
struct rt_thread *rt_tasks_thread(struct rt_tasks *tasks, int pid, int tid);
