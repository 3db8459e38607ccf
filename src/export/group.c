#include "export/group.h"

#include "base/error.h"
#include "base/macros.h"

static uint32_t leader_of(const struct rt_profile *profile, uint32_t event)
{
    const uint32_t leader = profile->events.items[event].leader;
    return leader ? leader - 1 : event;
}

static int compare_counters(const void *left, const void *right)
{
    const struct rt_counter_row *a = left;
    const struct rt_counter_row *b = right;
    return RT_COMPARE(a->sample, b->sample);
}

int rt_group_init(struct rt_group *group, const struct rt_profile *profile,
                  const struct rt_selection *selection)
{
    if (selection->view == RT_VIEW_OFF_CPU)
        return 0;
    const uint32_t leader = leader_of(profile, selection->event);
    for (uint32_t event = 0; event < profile->events.count; event++) {
        if (event == selection->event || leader_of(profile, event) != leader)
            continue;
        RT_TRY(rt_vector_push(&group->events, event));
        RT_TRY(rt_vector_push(&group->values, 0));
    }
    rt_vector_each(counter, &profile->counters)
        if (leader_of(profile, counter->event) == leader)
            RT_TRY(rt_vector_push(&group->counters, *counter));
    rt_vector_sort(&group->counters, compare_counters);
    return 0;
}

bool rt_group_read(struct rt_group *group, const struct rt_profile *profile,
                   const struct rt_sample_row *row)
{
    const uint64_t index = (uint64_t)(row - profile->samples.items);
    const size_t end = rt_vector_count_up_to(&group->counters, sample, index);
    const struct rt_counter_row *counters = group->counters.items;
    for (size_t i = 0; i < group->events.count; i++) {
        const uint32_t event = group->events.items[i];
        group->values.items[i] = event == row->event ? row->weight : 0;
        for (size_t after = end; after && counters[after - 1].sample == index; after--)
            if (counters[after - 1].event == event)
                group->values.items[i] += counters[after - 1].value;
    }
    return group->events.count && leader_of(profile, group->events.items[0]) == row->event;
}

void rt_group_free(struct rt_group *group)
{
    rt_vector_free(&group->events);
    rt_vector_free(&group->values);
    rt_vector_free(&group->counters);
}
