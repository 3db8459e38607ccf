/*
 * Follows each thread on and off the CPU, and charges every moment of its life to something: a wait
 * to the stack that began it, and running time that the clock's samples fall short of to a mark.
 */
#pragma once

#include "recorder/wait_events.h"
#include "recorder/wait_stacks.h"

/* Set the events and the stacks' builder, and zero the rest. */
struct rt_waits {
    struct rt_wait_events events;
    struct rt_wait_stacks stacks;
    /* By tid. */
    struct rt_map threads;
    bool paused;
    /* A bit for each enum rt_sight that has had its note. */
    unsigned noted_sights;
    /* Side-band records lost, as of the last checkpoint. */
    uint64_t lost;
};

/* Takes each record before the builder does. Gives 1 for one that is not for the builder. */
int rt_waits_apply(struct rt_waits *waits, const struct ringtail_record *record);

int rt_waits_glimpse(struct rt_waits *waits, const struct rt_glimpse_message *message);
int rt_waits_pause(struct rt_waits *waits, const struct rt_pause_message *message);

/* Charges the waits that are still open, up to the checkpoint. */
int rt_waits_catch_up(struct rt_waits *waits, const struct rt_checkpoint *checkpoint);

/* As rt_jit_end_profile() and rt_jit_mark_modules(). */
void rt_waits_end_profile(struct rt_waits *waits);
void rt_waits_mark_modules(const struct rt_waits *waits, bool *needed);

void rt_waits_free(struct rt_waits *waits);
