/* What a profile needs of its session, and what it notes about it. */
#pragma once

#include "base/file.h"
#include "base/macros.h"
#include "profile/profile.h"

/* A file can be pinned only once its mapping has been read, so records must not wait long. */
#define RT_TICK (25 * RT_MILLISECOND)
#define RT_SLOW_TICK (2 * RT_TICK)

/* Opens a session with the caller's events, plus stacks, side-band records and rings to suit. */
int rt_setup_session(const struct ringtail_config *config,
                     const struct ringtail_session_options *target,
                     const struct ringtail_recorder_options *options,
                     struct ringtail_session **session, struct ringtail_error *error);

/* Whether samples come too fast for the slow tick by default, yet the rings would last for it. */
bool rt_setup_may_tick_slowly(const struct ringtail_config *config);

/* Whether the recorder takes the event's samples, and how many bytes of a stack it copies. */
bool rt_setup_records(const struct ringtail_event_options *event);
uint32_t rt_setup_stack_bytes(const struct ringtail_recorder_options *options);

static inline void rt_config_guard(struct ringtail_config **config)
{
    ringtail_config_free(*config);
}

/*
 * Adds the session's events, as the kernel accepted them. `labels` has for each a name to show
 * instead, or NULL. It and `config` may be NULL.
 */
int rt_setup_add_events(struct rt_profile *profile, const struct ringtail_config *config,
                        const rt_names *labels, struct ringtail_session *session);

/* The target in words, which the caller frees. NULL for lack of memory. */
char *rt_setup_describe_target(const struct ringtail_session_options *target);

/* Fills in all of a run but its times. */
int rt_setup_describe_run(struct rt_profile *profile, const struct ringtail_session_options *target,
                          struct rt_run_row *run);
