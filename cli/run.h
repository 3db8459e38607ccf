/*
 * The course of one session: its delay and duration, signals, and the command's exit status.
 *
 *     run_prepare();  open the session;  run_begin();  start it;
 *     while (run_goes_on(&run, &timeout) && it has not finished) poll it for `timeout`;
 *     stop it and write the results;  return run_end();
 */
#pragma once

#include "collection.h"

struct run {
    const struct collection *collection;
    struct ringtail_session *session;
    int command_pid;
    /* On CLOCK_MONOTONIC; 0 for never. */
    uint64_t resume_at;
    uint64_t stop_at;
    /* The last signal that asked us to stop, or 0. */
    int signal;
    bool timed_out;
};

void run_prepare(struct run *run, const struct collection *collection);

/* False if a signal has come already: the session is then not to be started. */
bool run_begin(struct run *run, struct ringtail_session *session);

/* Acts on signals and the clock. Gives whether to go on collecting, and for how long to wait. */
bool run_goes_on(struct run *run, int *timeout_ms);

/* The exit status for a session that did not start: 126 or 127 if the command was the cause. */
int run_start_failure_status(const struct run *run);

/* Deals with a command that still runs, and gives the exit status. `failed`: we have. */
int run_end(struct run *run, bool failed);

/* It also serves as a scope guard. */
void run_release(struct run *run);
