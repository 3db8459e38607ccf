/* The signals that reach us while a target runs. */
#pragma once

#include <stdbool.h>

/*
 * Catches SIGINT, SIGQUIT, SIGTERM and SIGHUP, and makes failed writes return an error. With a
 * command, signals that are ignored stay so, for it to inherit. Call it before the session opens.
 */
void signals_catch(bool has_command);

/*
 * Gives a signal that has arrived, or 0. `*ours_alone` says that it was sent to this process only,
 * not to its whole group, so a command has not had it.
 */
int signals_take(bool *ours_alone);

void signals_release(void);
