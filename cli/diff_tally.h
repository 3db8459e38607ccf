/* Measuring one run: how much each function has, and how much of that may be chance. */
#pragma once

#include "diff.h"

struct amount {
    /* Only running goes with the machine's speed. */
    double running;
    double waiting;
    double variance;
};

/*
 * What is measured, in one row of indexes: each entry's self, each entry's total, each branch's
 * total if they are wanted, each entry's body, and each region. A body is a function's self with
 * what is inlined into it. Regions are pieces of the tree of about equal weight, which tend to be
 * the program's phases.
 */
struct layout {
    size_t totals;
    size_t branches;
    size_t bodies;
    size_t regions;
    size_t count;
    /* By branch. The caller frees it. */
    uint32_t *region_of;
};

int layout_make(const struct diff *diff, struct layout *layout);

/* Overwrites all of `amounts`. Gives the weight of a typical sample in `quantum`. */
int tally_run(const struct diff *diff, const struct layout *layout, const struct rt_part *run,
              struct amount *amounts, double *quantum);
