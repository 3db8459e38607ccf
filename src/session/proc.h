/* Threads, processes and cgroups, as /proc and cgroupfs show them now. */
#pragma once

#include <ringtail/common.h>

#include "base/vector.h"

struct rt_task_state {
    /* As in ps: 'R', 'S', 'T', 'Z' and so on. */
    char state;
    int parent_pid;
    int thread_count;
    /* Clock ticks from boot to the thread's birth. */
    uint64_t born;
};

/* These give -ESRCH for a thread that does not exist. */
int rt_proc_state(int tid, struct rt_task_state *state);
/* The process that a thread belongs to. */
int rt_proc_pid_of(int tid);
/* Appends the threads of a process, oldest first. */
int rt_proc_threads(int pid, rt_ints *tids);

/* Now, in the unit of rt_task_state.born. */
uint64_t rt_proc_now(void);

struct rt_ancestor {
    int pid;
    uint64_t since;
};

/* Appends the descendants of these processes that were born at or after their `since`. */
int rt_proc_descendants(const struct rt_ancestor *ancestors, size_t count, rt_ints *pids);

/* Opens a cgroup's folder: absolute, or relative to the hierarchy that has perf_event. */
int rt_cgroup_open(const char *path, struct ringtail_error *error);
/* Appends the processes of a cgroup and of those below it. */
int rt_cgroup_processes(int cgroup_fd, rt_ints *pids);
