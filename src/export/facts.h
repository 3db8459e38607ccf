/* Small facts about a profile, on which the formats must agree. */
#pragma once

#include "profile/view.h"

/* The root of a stack that did not reach its own. */
#define RT_TRUNCATED_NAME "[truncated]"
/* For a format that cannot have an empty stack. */
#define RT_NO_FRAMES_NAME "[no frames]"

/* All zeros if the profile has none, as when it came from folded text. */
static inline struct rt_run_row rt_run_of(const struct rt_profile *profile)
{
    return profile->runs.count ? profile->runs.items[0] : (struct rt_run_row){0};
}

/* What was profiled, in words. */
static inline const char *rt_title_of(const struct rt_profile *profile)
{
    const rt_string target = rt_run_of(profile).target;
    return target ? rt_profile_text(profile, target) : "Profile";
}

/* False for the one thread of folded text, which stands for all. */
static inline bool rt_thread_is_known(const struct rt_profile *profile, uint32_t thread)
{
    return profile->threads.items[thread].tid >= 0;
}

static inline enum rt_event_role rt_role_of(const struct rt_profile *profile,
                                            const struct rt_sample_row *sample)
{
    return profile->events.items[sample->event].role;
}

/* If so, a count of its samples means little. */
static inline bool rt_selection_has_waits(const struct rt_profile *profile,
                                          const struct rt_selection *selection)
{
    return selection->view != RT_VIEW_CPU ||
           profile->events.items[selection->event].role != RT_EVENT_SAMPLED;
}

static inline const struct rt_module_row *rt_location_module(const struct rt_profile *profile,
                                                             uint32_t location)
{
    const uint32_t function = profile->locations.items[location].function;
    return &profile->modules.items[profile->functions.items[function].module];
}

/* "running", "blocked", "preempted" or "unsampled". */
const char *rt_state_name(const struct rt_profile *profile, const struct rt_sample_row *sample);

/* The module of the first program, as opposed to a library. False if there is none. */
bool rt_main_module(const struct rt_profile *profile, uint32_t *module);

/* In its module's own terms. Inlined locations have that of the code that holds them. */
uint64_t rt_location_address(const struct rt_profile *profile, uint32_t location);

/* The selected event's period; for one sampled at a frequency, the mean. 0 if unknown. */
uint64_t rt_selection_period(const struct rt_profile *profile,
                             const struct rt_selection *selection);
