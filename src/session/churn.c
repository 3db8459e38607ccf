/*
 * Reaching every thread of a target that keeps starting new ones.
 *
 * A thread that we have not reached yet can start another, which an earlier scan does not list and
 * which inherits nothing. So we scan until no listed thread is in doubt. Under steady churn every
 * scan lists new threads, and a witness tells those that have inherited the events from the rest.
 */
#include <sys/syscall.h>

#include "base/system.h"
#include "event/features.h"
#include "session/proc.h"
#include "session/session.h"
#include "session/witness.h"

/* A listing can skip a live thread while others exit, so one that raises no doubt is not enough. */
#define CLEAN_SCANS 3
/* An attach gives up after this many scans that raise a doubt, or this long after its first. */
#define DOUBTFUL_SCANS 1000
#define ATTACH_PATIENCE (2 * RT_SECOND)
/* Far more CPU time than the rest of a clone takes, and how long a thread may wait to get it. */
#define CLONE_TIME RT_MILLISECOND
#define REST_PATIENCE (250 * RT_MILLISECOND)
/* Under steady churn no round is certain, but a line of threads seldom escapes even one. */
#define SWITCH_ROUNDS 8
#define QUIET_ROUNDS 2

enum standing {
    UNSEEN,
    /* It exited before it could be attached. */
    VANISHED,
    /* Attached, but perhaps in the middle of a clone that copied its events before they were ours.
     */
    RESTLESS,
    /* It has the events, and so has whatever it starts from now on. */
    COVERED,
};

struct restless {
    int tid;
    /* Counts the thread's time on a CPU; -1 until it is needed. */
    int stopwatch_fd;
    uint64_t deadline;
    bool rested;
};

struct search {
    struct ringtail_session *session;
    const struct rt_attachment *attachment;
    /* From a tid to its standing. */
    struct rt_map standings;
    rt_ints attached;
    RT_VECTOR(struct restless) restless;
    bool has_witness;
    struct rt_witness witness;
};

static void search_free(struct search *search)
{
    rt_vector_each(thread, &search->restless)
        rt_close(&thread->stopwatch_fd);
    rt_vector_free(&search->restless);
    rt_vector_free(&search->attached);
    rt_map_free(&search->standings);
    rt_witness_free(&search->witness);
}

static enum standing standing_of(const struct search *search, int tid)
{
    return (enum standing)rt_map_get(&search->standings, (uint64_t)tid, 0);
}

static int set_standing(struct search *search, int tid, enum standing standing)
{
    return rt_map_put(&search->standings, (uint64_t)tid, 0, standing);
}

static bool threads_inherit(const struct ringtail_session *session)
{
    return rt_session_follows_tasks(session) && session->options.inherit != RINGTAIL_INHERIT_NONE &&
           !(rt_slots_fallbacks(session) & RINGTAIL_FALLBACK_FOLLOW_THREADS);
}

/* The kernel opens an event on a thread only once that is not copying its events to a new one. */
static int open_stopwatch(int tid)
{
    struct perf_event_attr attr = rt_dummy_attr();
    attr.disabled = 0;
    attr.read_format = PERF_FORMAT_TOTAL_TIME_RUNNING;
    return rt_system_perf_open(&attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static int hear_witness(struct search *search)
{
    /* Bounded, because a busy target could keep the witness talking for ever. */
    size_t most = 4096 * search->witness.rings.count;
    for (struct rt_sighting seen; most-- && rt_witness_next(&search->witness, &seen);) {
        if (standing_of(search, seen.tid) == RESTLESS)
            continue;
        RT_TRY(set_standing(search, seen.tid, COVERED));
        if (seen.child > 0 && standing_of(search, seen.child) != RESTLESS)
            RT_TRY(set_standing(search, seen.child, COVERED));
    }
    return 0;
}

/* A target that starts no threads is spared the cost of this. */
static void call_witness(struct search *search)
{
    search->has_witness = true;
    rt_vector_each(lane, &search->session->lanes)
        rt_witness_add_cpu(&search->witness, (*lane)->cpu);
    rt_vector_each(tid, &search->attached) {
        rt_session_keep_spare_descriptors(search->session);
        rt_witness_add_thread(&search->witness, *tid);
    }
}

/* Inside a clone a thread is runnable, or waits for a lock. */
static bool has_rested(struct ringtail_session *session, struct restless *thread)
{
    bool is_held = thread->tid == session->command.pid && session->command.hold_fd >= 0;
    struct rt_task_state state;
    if (rt_proc_state(thread->tid, &state) < 0 || (state.state != 'R' && state.state != 'D') ||
        thread->tid == syscall(SYS_gettid) || is_held ||
        rt_system_now(CLOCK_MONOTONIC) > thread->deadline)
        return true;
    if (thread->stopwatch_fd < 0)
        thread->stopwatch_fd = open_stopwatch(thread->tid);
    struct ringtail_values values;
    return rt_values_read(thread->stopwatch_fd, PERF_FORMAT_TOTAL_TIME_RUNNING,
                          &session->read_buffer, &values) == 0 &&
           values.running_ns > CLONE_TIME;
}

static int cover_the_rested(struct search *search)
{
    rt_vector_each(thread, &search->restless)
        thread->rested = has_rested(search->session, thread);
    /* What they started until now proves nothing, so it is heard while they count as restless. */
    RT_TRY(hear_witness(search));
    size_t kept = 0;
    rt_vector_each(thread, &search->restless) {
        if (thread->rested) {
            rt_close(&thread->stopwatch_fd);
            set_standing(search, thread->tid, COVERED);
        } else {
            search->restless.items[kept++] = *thread;
        }
    }
    search->restless.count = kept;
    return 0;
}

static int attach(struct search *search, int tid, struct ringtail_error *error)
{
    const size_t first = search->session->handles.count;
    struct ringtail_error refusal = {0};
    int result = rt_attach_thread(search->session, search->attachment, tid, &refusal);
    if (result == -ESRCH) {
        rt_handles_truncate(search->session, first);
        RT_TRY_MEMORY(error, set_standing(search, tid, VANISHED));
        return 0;
    }
    if (result < 0)
        return rt_error_copy(error, &refusal);
    rt_witness_add_thread(&search->witness, tid);
    const struct restless thread = {
        .tid = tid,
        .stopwatch_fd = -1,
        .deadline = rt_system_now(CLOCK_MONOTONIC) + REST_PATIENCE,
    };
    RT_TRY_MEMORY(error, rt_vector_push(&search->restless, thread));
    RT_TRY_MEMORY(error, rt_vector_push(&search->attached, tid));
    RT_TRY_MEMORY(error, set_standing(search, tid, RESTLESS));
    return 0;
}

/* Attaches the listed threads that are not known to have the events, and gives their number. */
static int scan(struct search *search, struct ringtail_error *error)
{
    const struct rt_attachment *attachment = search->attachment;
    RT_SCOPED_VECTOR rt_ints tids = {0};
    int result =
        rt_targets_threads(search->session, attachment->first_target, attachment->offspring, &tids);
    if (result < 0)
        return rt_fail(error, result, "cannot list the target's threads: %s", rt_strerror(result));
    int doubts = 0;
    /* The youngest threads are the likeliest to start another soon. */
    for (size_t i = tids.count; i > 0; i--) {
        int tid = tids.items[i - 1];
        if (standing_of(search, tid) == UNSEEN)
            RT_TRY_MEMORY(error, hear_witness(search));
        if (standing_of(search, tid) != UNSEEN)
            continue;
        RT_TRY(attach(search, tid, error));
        doubts++;
    }
    rt_session_keep_spare_descriptors(search->session);
    return doubts;
}

static int rescan(struct search *search, struct ringtail_error *error)
{
    const uint64_t deadline = rt_system_now(CLOCK_MONOTONIC) + ATTACH_PATIENCE;
    int doubtful = 0;
    for (int clean = 0; clean < CLEAN_SCANS;) {
        RT_TRY_MEMORY(error, cover_the_rested(search));
        bool at_rest = search->restless.count == 0;
        size_t attached = search->attached.count;
        int doubts = scan(search, error);
        RT_TRY(doubts);
        search->session->may_duplicate |= search->attached.count != attached;
        clean = at_rest && !doubts ? clean + 1 : 0;
        if (doubts && (++doubtful == DOUBTFUL_SCANS || rt_system_now(CLOCK_MONOTONIC) > deadline)) {
            search->session->unsettled_attaches++;
            break;
        }
        if (doubts && !search->has_witness)
            call_witness(search);
        /* A restless thread may be waiting for our CPU. */
        if (!doubts && !at_rest)
            nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
    return 0;
}

int rt_churn_attach(struct ringtail_session *session, const struct rt_attachment *attachment,
                    struct ringtail_error *error)
{
    RT_SCOPED(search_free) struct search search = {.session = session, .attachment = attachment};
    int doubts;
    do {
        doubts = scan(&search, error);
        RT_TRY(doubts);
    } while (doubts && search.attached.count == 0 && search.standings.count < DOUBTFUL_SCANS);
    if (threads_inherit(session))
        RT_TRY(rescan(&search, error));
    if (search.attached.count || attachment->offspring)
        return 0;
    const struct rt_target *target = &session->targets.items[attachment->first_target];
    return rt_fail(error, -ESRCH, "%s %d has exited", target->tid ? "thread" : "process",
                   target->tid ? target->tid : target->pid);
}

static bool are_equal(const rt_ints *a, const rt_ints *b)
{
    return a->count == b->count &&
           (a->count == 0 || memcmp(a->items, b->items, a->count * sizeof *a->items) == 0);
}

/*
 * A thread that is being cloned during a pass copies the old state, and hands it down for ever. So
 * one pass switches the threads listed, and a second, once they have done copying, their children.
 * That is all of them unless one of those children has begun to run, which mostly changes the list.
 * But a child can come and go within a round, and the kernel swaps the events of a parent and its
 * child when it switches between them, old state and all. So one quiet round is not enough.
 */
int rt_churn_switch(struct ringtail_session *session, size_t first, unsigned choice, bool on)
{
    if (!threads_inherit(session))
        return rt_handles_switch(session, first, choice, on);
    RT_SCOPED_VECTOR rt_ints now = {0};
    rt_targets_threads(session, 0, false, &now);
    for (int round = 0, quiet = 0; round < SWITCH_ROUNDS && quiet < QUIET_ROUNDS; round++) {
        RT_SCOPED_VECTOR rt_ints before = now;
        now = (rt_ints){0};
        RT_TRY(rt_handles_switch(session, first, choice, on));
        rt_vector_each(tid, &before)
            rt_close(&(int){open_stopwatch(*tid)});
        RT_TRY(rt_handles_switch(session, first, choice, on));
        rt_targets_threads(session, 0, false, &now);
        quiet = are_equal(&before, &now) ? quiet + 1 : 0;
    }
    return 0;
}
