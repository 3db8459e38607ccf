/*
 * Keeps a growing profile's samples within a number of rows.
 *
 * Past the limit, the samples of one thread, stack and event in one span of time become one row, at
 * the time of the first. The span grows whenever the limit is reached again. Counts and weights
 * stay exact.
 */
#pragma once

#include "profile/profile.h"

/* Set the first two, and zero the rest. */
struct rt_condenser {
    struct rt_profile *profile;
    /* It rises if the stacks alone need more. */
    size_t limit;
    /* In nanoseconds; 0 until samples have to be merged. */
    uint64_t span;
    uint64_t span_end;
    /* For the current span. Each gives a row's index + 1. */
    struct rt_map samples;
    struct rt_map counters;
};

/* Call it after each sample that is added, with its counters. That may then be in an older row. */
int rt_condenser_take(struct rt_condenser *condenser);
/* Adds a note, if any samples were merged. */
int rt_condenser_finish(struct rt_condenser *condenser);
/* It also serves as a scope guard. */
void rt_condenser_free(struct rt_condenser *condenser);
