/* The generated code of one process, from its start or exec to its exit or next exec. */
#pragma once

#include "process/jit_file.h"
#include "symbol/jit_formats.h"

/* Past this much memory for the code of all processes, their files are read no further. */
#define RT_JIT_MEMORY_LIMIT ((size_t)256 << 20)

/* What all processes draw on. All zeros is a new one. */
struct rt_jit_resources {
    size_t descriptors;
    size_t memory;
    rt_bytes buffer;
};

struct rt_jit_source {
    struct rt_jit_file file;
    struct rt_jit_code code;
    /* Why it is read no further, as a phrase, or NULL. */
    const char *failure;
};

/* Times are on CLOCK_MONOTONIC, like a jitdump's, except the writer's. */
struct rt_jit_process {
    size_t references;
    struct rt_jit_resources *resources;
    struct rt_jit_writer writer;
    /* It had gone before /proc could be read, so its identity is its parent's or our own. */
    bool identity_assumed;
    /* A child has the code that its parent had at the fork. */
    struct rt_jit_process *parent;
    uint64_t fork_time;

    struct rt_jit_source map;
    struct rt_perf_map map_state;
    struct rt_jit_source dump;
    struct rt_jitdump dump_state;
    /* Whatever was written before this time has been read. */
    uint64_t read_time;
};

/* `began` is on CLOCK_REALTIME, or 0 if unknown. `parent` may be NULL. NULL for lack of memory. */
struct rt_jit_process *rt_jit_process_create(struct rt_jit_resources *resources, int pid,
                                             uint64_t began, struct rt_jit_process *parent,
                                             uint64_t fork_time);
void rt_jit_process_release(struct rt_jit_process *process);

/* A runtime tells where its jitdump is by mapping it. Gives the pid in such a path, or 0. */
int rt_jitdump_marker_pid(const char *path);
int rt_jit_process_add_dump(struct rt_jit_process *process, const char *path, uint64_t inode);

/* Reads what its files and its ancestors' have gained, unless that was done after `time`. */
int rt_jit_process_catch_up(struct rt_jit_process *process, uint64_t time);
/* Reads the files for the last time. `ended` is as in the writer. */
int rt_jit_process_end(struct rt_jit_process *process, uint64_t ended);
/* Lets go of the files, but keeps the code for its children. */
void rt_jit_process_close(struct rt_jit_process *process);

struct rt_jit_finding {
    /* The table that has the piece. NULL without one. */
    const struct rt_jit_code *code;
    struct rt_jit_match match;
    /* The piece's index, which lasts where the pointer to it does not. */
    size_t index;
};

struct rt_jit_finding rt_jit_process_find(const struct rt_jit_process *process, uint64_t address,
                                          uint64_t time);

/* Whether records that a runtime still buffers could change what was found for this time. */
bool rt_jit_process_awaits_dump(const struct rt_jit_process *process, uint64_t time);
/* Whether it, or an ancestor, has announced any code. */
bool rt_jit_process_has_code(const struct rt_jit_process *process);
