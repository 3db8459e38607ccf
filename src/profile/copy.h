/*
 * Copying samples from one profile to another, each with just the rows that it needs. Equal rows
 * become one, also across sources.
 */
#pragma once

#include "profile/profile.h"

/* Set `to`, which must have no modules or threads yet. The rest starts as zeros. */
struct rt_copy {
    struct rt_profile *to;
    const struct rt_profile *from;
    /* By function of the source: its frames are left out. NULL for none. */
    const bool *hidden;
    /* From a hash of a row, and from a caller and a location, to the row in `to`, + 1. */
    struct rt_map known;
    struct rt_map known_nodes;
    /* By row of the source: its row in `to` + 1, or 0 if it has not been copied. */
    uint32_t *functions;
    uint32_t *locations;
    uint32_t *nodes;
    uint32_t *threads;
    RT_VECTOR(uint32_t) path;
};

/* Turns to another source. */
int rt_copy_begin(struct rt_copy *copy, const struct rt_profile *from);
/* It also serves as a scope guard. */
void rt_copy_free(struct rt_copy *copy);

/* Each of these turns what is the source's into what is the copy's. */
int rt_copy_string(struct rt_copy *copy, rt_string *string);
int rt_copy_run(struct rt_copy *copy, struct rt_run_row *run);
/* Likewise its stack and its thread, and then appends it. Its event is left as it is. */
int rt_copy_sample(struct rt_copy *copy, struct rt_sample_row sample);

/* Appends `totals` and the events' own, and makes the copy ready for reports. */
int rt_copy_conclude(struct rt_copy *copy, const struct rt_totals_row *totals);
