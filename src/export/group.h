/* The other events of the selected one's group, and what each counted up to a sample. */
#pragma once

#include "profile/view.h"

/* All zeros is an empty one. */
struct rt_group {
    RT_VECTOR(uint32_t) events;
    /* One for each event, from rt_group_read(). */
    RT_VECTOR(uint64_t) values;
    /* By sample, each with an index in `events` in place of its event. */
    RT_VECTOR(struct rt_counter_row) counters;
};

int rt_group_init(struct rt_group *group, const struct rt_profile *profile,
                  const struct rt_selection *selection);
/* All values are 0 for a sample that is not the group's, such as a wait. */
void rt_group_read(struct rt_group *group, const struct rt_profile *profile,
                   const struct rt_sample_row *row);
/* It also serves as a scope guard. */
void rt_group_free(struct rt_group *group);
