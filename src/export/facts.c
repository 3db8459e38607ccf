#include "export/facts.h"

#include "base/macros.h"

const char *rt_state_name(const struct rt_profile *profile, const struct rt_sample_row *sample)
{
    static const char *const names[] = {
        [RT_EVENT_SAMPLED] = "running",
        [RT_EVENT_BLOCKED] = "blocked",
        [RT_EVENT_PREEMPTED] = "preempted",
        [RT_EVENT_UNSAMPLED] = "unsampled",
    };
    const uint32_t role = rt_role_of(profile, sample);
    return role < RT_COUNT(names) ? names[role] : "unknown";
}

bool rt_main_module(const struct rt_profile *profile, uint32_t *module)
{
    for (*module = 0; *module < profile->modules.count; ++*module) {
        const struct rt_module_row *row = &profile->modules.items[*module];
        if (!(row->flags & RT_MODULE_IS_KERNEL) && *rt_profile_text(profile, row->path) == '/' &&
            !strstr(rt_profile_module_name(profile, *module), ".so"))
            return true;
    }
    return false;
}

uint64_t rt_location_address(const struct rt_profile *profile, uint32_t location)
{
    const struct rt_location_row *holder =
        &profile->locations.items[rt_profile_outermost(profile, location)];
    return profile->functions.items[holder->function].address + holder->offset;
}

uint64_t rt_selection_period(const struct rt_profile *profile, const struct rt_selection *selection)
{
    const struct rt_event_row *event = &profile->events.items[selection->event];
    const struct rt_event_tally *tally = &profile->tallies.items[selection->event];
    if (event->frequency && event->unit == RT_UNIT_NANOSECONDS)
        return RT_SECOND / event->frequency;
    if (event->period && !event->frequency)
        return event->period;
    return tally->samples ? tally->weight / tally->samples : 0;
}
