/* The stack that began a wait, and the samples that charge time to it. */
#pragma once

#include "recorder/builder.h"
#include "recorder/message.h"

/* All zeros is none. It is named only once it is charged, and again in each new profile. */
struct rt_wait_stack {
    bool known;
    rt_frames frames;
    uint16_t end;
    uint32_t guessed_frames;
    /* When it was taken. */
    uint64_t time;
    /* 0 until it is named, and the `profile_number` for which it was. */
    uint32_t node;
    uint32_t profile_number;
};

enum rt_wait_mark {
    RT_MARK_UNKNOWN_WAIT,
    RT_MARK_PREEMPTED,
    RT_MARK_NOT_SAMPLED,
    RT_MARK_COUNT
};

/* Set the builder, and zero the rest. */
struct rt_wait_stacks {
    struct rt_builder *builder;
    uint32_t profile_number;
    /* Rows' indexes + 1: the marks' module and locations, and the node of a mark on a node. */
    uint32_t module;
    uint32_t locations[RT_MARK_COUNT];
    struct rt_map marked;
    /* What has been charged to no stack. */
    uint64_t unknown_ns;
};

/* From a sample of a context switch, and from a glimpse of a blocked thread. */
int rt_wait_stack_sample(struct rt_wait_stacks *stacks, const struct ringtail_record *record,
                         struct rt_wait_stack *stack);
int rt_wait_stack_glimpse(struct rt_wait_stacks *stacks, const struct rt_glimpse_message *message,
                          struct rt_wait_stack *stack);

/* Adds a sample. `row` has its time, weight, CPU and event. `stack` is NULL if it is not known. */
int rt_wait_stacks_charge(struct rt_wait_stacks *stacks, int32_t pid, int32_t tid,
                          struct rt_wait_stack *stack, struct rt_sample_row row);

/* Forgets the rows of the builder's profile. It also frees. */
void rt_wait_stacks_reset(struct rt_wait_stacks *stacks);
