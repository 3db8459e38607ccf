/* Finding out whether an event works, by opening it on this process and never starting it. */
#pragma once

#include <errno.h>

#include <ringtail/event.h>

/*
 * Opens it as it would be for a command, except that no other event may stand in. Gives the
 * fallbacks that it took, or a negative errno. `options->size` need not be set.
 */
int trial_open(struct ringtail_event_options options, struct ringtail_error *error);

/* Whether this user may watch whole CPUs. That cannot be tried without doing it. */
int trial_whole_cpus(struct ringtail_error *error);

/* An error's cause without the event and the place, which for a trial would only mislead. */
const char *trial_reason(const struct ringtail_error *error);

static inline bool is_denial(int code)
{
    return code == -EACCES || code == -EPERM;
}
