/*
 * For a reader that can only count samples: a timeline sampled again, so that counts follow what
 * the samples stand for. That is their weight with waits, for a follower, or if it was asked for,
 * and otherwise how many samples each row has.
 */
#pragma once

#include "export/export.h"
#include "export/timeline.h"

/* Beyond one for each row of samples, there are at most about this many. */
#define RT_EXTRA_TICK_LIMIT 1000000

struct rt_tick {
    const struct rt_moment *moment;
    uint64_t time;
    uint64_t weight;
    /* Every moment has one first tick. If it is too light for a real one, that one is `skipped`. */
    bool first;
    bool skipped;
};

typedef RT_VECTOR(struct rt_tick) rt_ticks;

bool rt_ticks_follow_weight(const struct rt_export *export);
/* How much weight, or how many samples, one tick stands for. */
uint64_t rt_ticks_quantum(const struct rt_export *export);

/* In order of time. */
int rt_ticks_build(rt_ticks *ticks, const struct rt_timeline *timeline,
                   const struct rt_export *export);
