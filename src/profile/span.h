/* The stretch of time that a profile covers, on its samples' clock. */
#pragma once

#include "profile/profile.h"

struct rt_span {
    uint64_t start;
    uint64_t duration;
    /* False if the samples do not say when they were taken, as with folded text. */
    bool timed;
};

struct rt_span rt_profile_span(const struct rt_profile *profile);

/* For sums of what a file claims. */
static inline uint64_t rt_add_or_most(uint64_t a, uint64_t b)
{
    return a + b < a ? UINT64_MAX : a + b;
}
