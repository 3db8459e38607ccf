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
    RT_SCOPED(rt_map_free) struct rt_map members = {0};
    for (uint32_t event = 0; event < profile->events.count; event++) {
        if (event == selection->event || leader_of(profile, event) != leader)
            continue;
        RT_TRY(rt_vector_push(&group->events, event));
        RT_TRY(rt_vector_push(&group->values, 0));
        RT_TRY(rt_map_put(&members, event, 0, group->events.count));
    }
    rt_vector_each(counter, &profile->counters) {
        const uint32_t member = (uint32_t)rt_map_get(&members, counter->event, 0);
        if (member)
            RT_TRY(rt_vector_push(
                &group->counters,
                (struct rt_counter_row){counter->sample, counter->value, member - 1}));
    }
    rt_vector_sort(&group->counters, compare_counters);
    return 0;
}

void rt_group_read(struct rt_group *group, const struct rt_profile *profile,
                   const struct rt_sample_row *row)
{
    /* When a follower is selected, its leader is one of the others. */
    for (size_t i = 0; i < group->events.count; i++)
        group->values.items[i] = group->events.items[i] == row->event ? row->weight : 0;
    const uint64_t index = (uint64_t)(row - profile->samples.items);
    const struct rt_counter_row *counters = group->counters.items;
    for (size_t after = rt_vector_count_up_to(&group->counters, sample, index);
         after && counters[after - 1].sample == index; after--)
        group->values.items[counters[after - 1].event] += counters[after - 1].value;
}

void rt_group_free(struct rt_group *group)
{
    rt_vector_free(&group->events);
    rt_vector_free(&group->values);
    rt_vector_free(&group->counters);
}
