/* Builds a profile from records in time order, wherever they come from. */
#pragma once

#include "process/tasks.h"
#include "recorder/jit.h"
#include "recorder/recorded_jit.h"
#include "recorder/stack_roots.h"
#include "recorder/stacks.h"
#include "recorder/unseen.h"
#include "symbol/recorded_kernel.h"

struct rt_builder {
    struct rt_profile profile;
    struct rt_tasks tasks;
    struct rt_rules rules;
    struct rt_stacks stacks;
    struct rt_stack_roots roots;
    struct rt_jit jit;
    struct rt_unseen unseen;
    /* From a thread's ids and name to its row + 1. */
    struct rt_map threads;
    rt_frames frames;
    /* The most frames that the kernel puts in a callchain. */
    size_t callchain_limit;
    /* Unreadable modules that have had a note, by index. */
    struct rt_map noted_modules;
    /* Set if the records come from a file. Then nothing is taken from this machine's processes. */
    struct rt_recorded_kernel *recorded_kernel;
    struct rt_recorded_jit recorded_jit;
    /* Some samples had only a promise of their user frames. */
    bool deferred_chains;
};

/* `builder` must be freed even on failure, and must not move. The caller adds the events. */
int rt_builder_init(struct rt_builder *builder, uint64_t wall_offset);
void rt_builder_free(struct rt_builder *builder);

/* Gives 1 if the record became the profile's last sample, and 0 for any other. */
int rt_builder_add(struct rt_builder *builder, const struct ringtail_record *record);

/* The row in the profile's threads for a thread under its present name. */
int rt_builder_thread_row(struct rt_builder *builder, int32_t pid, int32_t tid, uint32_t *row);

/* The steps by which a record becomes a sample, for callers with more to do between them. */

/* Fills `builder->frames`, `row->end` and `row->guessed_frames`. */
int rt_builder_unwind(struct rt_builder *builder, const struct ringtail_record *record,
                      struct rt_sample_row *row);
/* Places the kernel and JIT frames of `builder->frames`, and sets `row->node` and `row->thread`. */
int rt_builder_intern(struct rt_builder *builder, const struct ringtail_record *record,
                      struct rt_sample_row *row);
/* Appends `row` to the profile's samples, and counts it. */
int rt_builder_push(struct rt_builder *builder, const struct rt_sample_row *row);

/* Adds notes on what has kept frames from being unwound or named so far. */
int rt_builder_note_limits(struct rt_builder *builder);
