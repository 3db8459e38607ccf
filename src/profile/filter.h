/* A profile narrowed to some of its threads, some of its time, and some of its stacks and frames.
 */
#pragma once

#include "profile/profile.h"

enum rt_criterion_kind {
    /* A sample must meet one criterion of each of these kinds that is given. */
    RT_BY_PID,
    RT_BY_TID,
    RT_BY_PROCESS,
    RT_BY_THREAD,
    RT_BY_FOCUS,
    /* Leaves out the samples that have the function in their stack. */
    RT_BY_IGNORE,
    /* Leaves out the function's frames, so that its time is its caller's. */
    RT_BY_HIDE,
    RT_CRITERION_KINDS
};

struct rt_criterion {
    enum rt_criterion_kind kind;
    int32_t id;
    /* A pattern, for the kinds that are not ids. */
    const char *name;
};

enum rt_frames {
    RT_FRAMES_ALL,
    RT_FRAMES_USER,
    RT_FRAMES_KERNEL
};

/* All zeros lets everything through. */
struct rt_filter {
    RT_VECTOR(struct rt_criterion) criteria;
    enum rt_frames frames;
    /* In nanoseconds from the start, and without `to` itself. A `to` of 0 is the end. */
    uint64_t from;
    uint64_t to;
    /* Leaves out page faults, page allocation, interrupts, and time spent preempted. */
    bool without_interference;
};

/*
 * Fills the new profile `to`. It has the same events, and the losses of the whole of `from`. Waits
 * are cut to the time range, and a sample that loses all its frames is left out. `matched` gets,
 * for each criterion, whether anything in `from` meets it.
 */
int rt_filter_apply(const struct rt_filter *filter, const struct rt_profile *from,
                    struct rt_profile *to, bool *matched);
