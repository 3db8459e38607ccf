/* The selected samples in order of time, for the formats that keep each one. */
#pragma once

#include "base/map.h"
#include "profile/view.h"

struct rt_moment {
    const struct rt_sample_row *sample;
    uint64_t weight;
    /* A wait is at its start. Samples without times, as from folded text, are laid end to end. */
    uint64_t time;
    /* 0 for a sample of an instant. */
    uint64_t duration;
};

/* A run of moments that have one thread row. */
struct rt_track {
    const struct rt_moment *moments;
    size_t count;
    uint32_t thread;
    uint64_t weight;
};

/* All zeros is an empty one. */
struct rt_timeline {
    RT_VECTOR(struct rt_moment) moments;
    /* After rt_timeline_split(). */
    RT_VECTOR(struct rt_track) tracks;
    /* No moment is outside these. */
    uint64_t start;
    uint64_t end;
    /* From a pid to the thread row that names its process, + 1. */
    struct rt_map namesakes;
};

int rt_timeline_build(struct rt_timeline *timeline, const struct rt_profile *profile,
                      const struct rt_selection *selection);
/* Reorders the moments into one track for each thread row that has any. */
int rt_timeline_split(struct rt_timeline *timeline);

/* The thread row that names the process of `thread`: its main thread's last, or else its first. */
uint32_t rt_timeline_namesake(const struct rt_timeline *timeline, const struct rt_profile *profile,
                              uint32_t thread);

/* It also serves as a scope guard. */
void rt_timeline_free(struct rt_timeline *timeline);
