#include "run.h"

#include <limits.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/system.h"
#include "signals.h"

/* How long a command that has been told to end gets to do so, before we leave without it. */
#define GRACE (3 * RT_SECOND)

static uint64_t now(void)
{
    return rt_system_now(CLOCK_MONOTONIC);
}

static struct ringtail_session_stats stats_of(const struct run *run)
{
    struct ringtail_session_stats stats = {.size = sizeof stats, .command_status = -1};
    if (run->session)
        ringtail_session_stats(run->session, &stats);
    return stats;
}

void run_prepare(struct run *run, const struct collection *collection)
{
    *run = (struct run){.collection = collection};
    signals_catch(collection->session.command);
}

bool run_begin(struct run *run, struct ringtail_session *session)
{
    const struct collection *collection = run->collection;
    /* If we inherited it as ignored, the command has too by now, and we need its status. */
    signal(SIGCHLD, SIG_DFL);
    run->session = session;
    run->command_pid = stats_of(run).command_pid;
    run->resume_at = collection->delay_ns ? now() + collection->delay_ns : 0;
    run->stop_at =
        collection->duration_ns ? now() + collection->delay_ns + collection->duration_ns : 0;
    run->signal = signals_take(0);
    return !run->signal;
}

/* Ctrl-C is the command's business: it may clean up at length, or carry on. */
static void act_on_signals(struct run *run)
{
    for (int number; (number = signals_take(run->command_pid));) {
        run->signal = number;
        if (run->command_pid && number != SIGTERM && number != SIGHUP)
            continue;
        uint64_t deadline = now() + (run->command_pid ? GRACE : 0);
        run->stop_at = run->stop_at ? RT_MIN(run->stop_at, deadline) : deadline;
    }
}

bool run_goes_on(struct run *run, int *timeout_ms)
{
    act_on_signals(run);
    const uint64_t time = now();
    if (run->resume_at && time >= run->resume_at) {
        run->resume_at = 0;
        int result = ringtail_session_resume(run->session);
        if (result < 0 && result != -EINVAL)
            say("cannot start the events after the delay: %s", strerror(-result));
    }
    if (run->stop_at && time >= run->stop_at) {
        run->timed_out = !run->signal;
        return false;
    }
    uint64_t next = run->resume_at && (!run->stop_at || run->resume_at < run->stop_at)
                        ? run->resume_at
                        : run->stop_at;
    *timeout_ms = next ? (int)RT_MIN((next - time) / RT_MILLISECOND + 1, INT_MAX) : -1;
    return true;
}

int run_start_failure_status(const struct run *run)
{
    int status = stats_of(run).command_status;
    if (run->signal)
        return STATUS_SIGNAL + run->signal;
    return status == -1 ? collection_failure_status(run->collection) : shell_status_of(status);
}

/* Waits until `stop_at`, or for ever if that is 0. Gives the status from waitpid, or -1. */
static int await_command(struct run *run)
{
    for (long nap_ns = 100000;; nap_ns = RT_MIN(2 * nap_ns, 20000000)) {
        int status;
        int pid = waitpid(run->command_pid, &status, WNOHANG);
        if (pid != 0)
            return pid > 0 ? status : -1;
        act_on_signals(run);
        if (run->stop_at && now() >= run->stop_at) {
            say("the command is still running, as process %d", run->command_pid);
            return -1;
        }
        nanosleep(&(struct timespec){.tv_nsec = nap_ns}, NULL);
    }
}

int run_end(struct run *run, bool failed)
{
    if (!run->command_pid)
        return failed ? STATUS_FAILURE : 0;
    int status = stats_of(run).command_status;
    bool ended_by_us = status == -1 && run->timed_out;
    if (ended_by_us) {
        kill(run->command_pid, SIGTERM);
        run->stop_at = now() + GRACE;
    }
    if (status == -1)
        status = await_command(run);
    if (failed)
        return STATUS_OWN_FAILURE;
    if (ended_by_us && (status == -1 || (WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM)))
        return 0;
    if (status == -1)
        return run->signal ? STATUS_SIGNAL + run->signal : STATUS_OWN_FAILURE;
    return shell_status_of(status);
}

void run_release(struct run *run)
{
    if (run->collection)
        signals_release();
}
