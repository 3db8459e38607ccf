/* A look at a blocked thread through /proc, which neither stops nor wakes it. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum rt_sight {
    /* Not from /proc: the thread was there when recording began. */
    RT_SIGHT_FOUND,
    RT_SIGHT_BLOCKED,
    /* It runs, or waits for a CPU. */
    RT_SIGHT_RUNNABLE,
    /* It has exited, or is a kernel thread. */
    RT_SIGHT_NOTHING,
    RT_SIGHT_DENIED,
    /* For any other reason, such as a lack of descriptors. */
    RT_SIGHT_FAILED,
};

struct rt_glimpse {
    int32_t pid;
    int32_t tid;
    enum rt_sight sight;
    /* When the look was over, on the session's clock. */
    uint64_t time;
    /* The rest is for a blocked thread. */
    uint64_t address;
    uint64_t stack_pointer;
    size_t stack_size;
    size_t stack_capacity;
};

/* Fills in all but the ids, the capacity and the time. `stack` has room for the capacity. */
void rt_glimpse_take(struct rt_glimpse *glimpse, uint8_t *stack);
