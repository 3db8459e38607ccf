#include "profile/view.h"

const char *rt_view_name(enum rt_view view)
{
    static const char *const names[RT_VIEW_COUNT] = {"cpu", "off-cpu", "wall"};
    return names[view];
}

bool rt_view_applies(const struct rt_profile *profile, uint32_t event, enum rt_view view)
{
    if (view == RT_VIEW_CPU)
        return true;
    const struct rt_event_row *row = &profile->events.items[event];
    const bool is_clock = row->unit == RT_UNIT_NANOSECONDS && row->role == RT_EVENT_SAMPLED;
    return rt_profile_has_waits(profile) && (view == RT_VIEW_OFF_CPU || is_clock);
}

bool rt_selection_has_event(const struct rt_profile *profile, const struct rt_selection *selection,
                            uint32_t event)
{
    const uint32_t role = profile->events.items[event].role;
    if (selection->view == RT_VIEW_OFF_CPU)
        return role == RT_EVENT_BLOCKED || role == RT_EVENT_PREEMPTED;
    return event == selection->event ||
           (selection->view == RT_VIEW_WALL && role != RT_EVENT_SAMPLED);
}

enum rt_unit rt_selection_unit(const struct rt_profile *profile,
                               const struct rt_selection *selection)
{
    return selection->view == RT_VIEW_CPU ? profile->events.items[selection->event].unit
                                          : RT_UNIT_NANOSECONDS;
}

const char *rt_selection_name(const struct rt_profile *profile,
                              const struct rt_selection *selection)
{
    return selection->view == RT_VIEW_CPU
               ? rt_profile_text(profile, profile->events.items[selection->event].name)
               : rt_view_name(selection->view);
}

bool rt_selection_next(const struct rt_profile *profile, const struct rt_selection *selection,
                       struct rt_pick *pick)
{
    while (pick->next < profile->samples.count) {
        pick->sample = &profile->samples.items[pick->next++];
        pick->weight = pick->sample->weight;
        if (rt_selection_has_event(profile, selection, pick->sample->event))
            return true;
    }
    while (pick->next - profile->samples.count < profile->counters.count) {
        const struct rt_counter_row *counter =
            &profile->counters.items[pick->next++ - profile->samples.count];
        pick->sample = &profile->samples.items[counter->sample];
        pick->weight = counter->value;
        if (rt_selection_has_event(profile, selection, counter->event))
            return true;
    }
    return false;
}
