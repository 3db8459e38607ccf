/* What a profile needs of its session, and what it notes about it. */
#pragma once

#include "profile/profile.h"

/* Opens a session with the caller's events, plus stacks, side-band records and rings to suit. */
int rt_setup_session(const struct ringtail_config *config,
                     const struct ringtail_session_options *target,
                     const struct ringtail_recorder_options *options,
                     struct ringtail_session **session, struct ringtail_error *error);

/* Adds the session's events, as the kernel accepted them. `config` may be NULL. */
int rt_setup_add_events(struct rt_profile *profile, const struct ringtail_config *config,
                        struct ringtail_session *session);

/* Fills in all of a run but its times. */
int rt_setup_describe_run(struct rt_profile *profile, const struct ringtail_session_options *target,
                          struct rt_run_row *run);
