/* The signals that reach us while a target runs. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Catches SIGINT, SIGQUIT, SIGTERM and SIGHUP, and makes failed writes return an error. With a
 * command, signals that are ignored stay so, for it to inherit. Call it before the session opens.
 */
void signals_catch(bool has_command);

/* Gives a signal that has arrived, or 0. Passes it on to a `command_pid` that has not had it. */
int signals_take(int command_pid);

/* From this time on CLOCK_MONOTONIC, a signal ends us, in case we are stuck. 0 for never. */
void signals_yield_at(uint64_t time);

void signals_release(void);
