/* The events that a recording of waits has beyond the caller's. */
#pragma once

#include "profile/profile.h"

/* All zeros is a recording without waits. */
struct rt_wait_events {
    bool wanted;
    /* The session's last event, `blocked`, samples each context switch. */
    bool sampled;
    uint32_t clock;
    /* The first of the profile's three, which are in the order of enum rt_event_role. */
    uint32_t blocked;
};

/*
 * Fills `ours`, which is empty, with the events of `config`, which may be NULL, and with ours. It
 * also suits `target` to them.
 */
int rt_wait_events_choose(struct rt_wait_events *waits, const struct ringtail_config *config,
                          struct ringtail_config *ours, struct ringtail_session_options *target,
                          struct ringtail_error *error);

/* Adds the three to a profile that has the session's events. */
int rt_wait_events_describe(const struct rt_wait_events *waits, struct rt_profile *profile);
