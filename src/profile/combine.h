/* Several profiles made into one. Only one source at a time need be in memory. */
#pragma once

#include "profile/copy.h"
#include "profile/span.h"

/* What one source added. */
struct rt_part {
    size_t first_sample;
    size_t sample_count;
    size_t first_gap;
    size_t gap_count;
    struct rt_span span;
    struct rt_run_row run;
    size_t order;
};

/* How many sources have an event, and the last of them, + 1. */
struct rt_event_use {
    size_t sources;
    size_t last;
};

/* Set `copy.to` to a new profile. The rest starts as zeros. */
struct rt_combination {
    struct rt_copy copy;
    RT_VECTOR(struct rt_part) parts;
    /* By event of the result. */
    RT_VECTOR(struct rt_event_use) uses;
    struct rt_totals_row totals;
    uint64_t samples;
};

/* `name` is for notes. Gives -E2BIG if the result would have more than a file can. */
int rt_combination_add(struct rt_combination *combination, const struct rt_profile *source,
                       const char *name);

/*
 * Puts the parts on one clock, in the order in which they were recorded and without the pauses
 * between them. Those made at the same time stay side by side, unless they share a thread's id.
 * Afterwards `parts` no longer says where samples are.
 */
int rt_combination_arrange(struct rt_combination *combination);

/* Makes the result ready for reports, whether arranged or not. */
int rt_combination_conclude(struct rt_combination *combination);

/* It also serves as a scope guard. */
void rt_combination_free(struct rt_combination *combination);
