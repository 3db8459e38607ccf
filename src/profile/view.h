/* Which of a profile's samples a report shows, and what each of them weighs. */
#pragma once

#include "profile/profile.h"

enum rt_view {
    /* The samples of one event. */
    RT_VIEW_CPU,
    /* The waits, blocked and preempted. */
    RT_VIEW_OFF_CPU,
    /* A clock's samples, the waits, and the running time that the clock missed. */
    RT_VIEW_WALL,
    RT_VIEW_COUNT
};

struct rt_selection {
    /* A follower gives the stacks of its leader, weighted by its own counts. */
    uint32_t event;
    enum rt_view view;
    /* For trees: put each stack under its thread's name. */
    bool by_thread_name;
    /* For trees: keep functions of one name in different modules apart. */
    bool by_module;
};

/* As --view has it. */
const char *rt_view_name(enum rt_view view);
/* Whether the profile can show `event` in this view. */
bool rt_view_applies(const struct rt_profile *profile, uint32_t event, enum rt_view view);

bool rt_selection_has_event(const struct rt_profile *profile, const struct rt_selection *selection,
                            uint32_t event);
enum rt_unit rt_selection_unit(const struct rt_profile *profile,
                               const struct rt_selection *selection);
/* The event's name, or for the other views "off-cpu" and "wall". Lent by the profile. */
const char *rt_selection_name(const struct rt_profile *profile,
                              const struct rt_selection *selection);

/* A walk over the selected samples, in the order of recording. All zeros is before the first. */
struct rt_pick {
    const struct rt_sample_row *sample;
    /* Use this, not the sample's own, which is its leader's. */
    uint64_t weight;
    size_t next;
};

/* False at the end. */
bool rt_selection_next(const struct rt_profile *profile, const struct rt_selection *selection,
                       struct rt_pick *pick);
