/* Name and mapping records made from /proc, for what happened while nobody was listening. */
#pragma once

#include "base/vector.h"
#include "record/layout.h"

/* The id trailer of every record in a session's user-memory rings. */
struct rt_trailer {
    int32_t pid;
    int32_t tid;
    uint64_t time;
};

struct rt_layout rt_trailer_layout(void);

struct rt_description {
    /* Whole records are appended here. */
    rt_bytes *records;
    uint32_t side_band;
    uint64_t time;
};

/* Both give -ESRCH for what has exited, and another errno if /proc will not tell. */
int rt_describe_thread(const struct rt_description *description, int pid, int tid);
int rt_describe_process(const struct rt_description *description, int pid);
