/* Attaching to a program whose threads keep creating threads. */
#include <inttypes.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "live/rig.h"

/*
 * The program runs several lines of threads. In a chain, each thread starts the next and exits. In
 * the other kind, one parent lives on and starts one child after another.
 */
#define MOST_LINES 5
/* How many threads of each line make a mark after each attach. */
#define GENERATIONS 8

/* Shared between the test and the program. */
static struct board {
    long chains;
    long lines;
    long quota[MOST_LINES];
    long threads_started;
    int marked;
    int tids[MOST_LINES * GENERATIONS];
    sem_t done;
} * board;

static void do_a_threads_work(long line)
{
    __atomic_fetch_add(&board->threads_started, 1, __ATOMIC_RELAXED);
    if (__atomic_load_n(&board->quota[line], __ATOMIC_ACQUIRE) == 0)
        return;
    mark(1);
    int place = __atomic_fetch_add(&board->marked, 1, __ATOMIC_RELAXED);
    __atomic_store_n(&board->tids[place], gettid(), __ATOMIC_RELAXED);
    if (__atomic_sub_fetch(&board->quota[line], 1, __ATOMIC_ACQ_REL) == 0)
        sem_post(&board->done);
}

static pthread_t spawn(void *(*run)(void *), void *line, int detach_state)
{
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, detach_state);
    while (pthread_create(&thread, &attributes, run, line) != 0)
        usleep(100);
    pthread_attr_destroy(&attributes);
    return thread;
}

static void *run_link(void *line)
{
    do_a_threads_work((long)line);
    spawn(run_link, line, PTHREAD_CREATE_DETACHED);
    return NULL;
}

static void *run_child(void *line)
{
    do_a_threads_work((long)line);
    return NULL;
}

static void *run_parent(void *line)
{
    while (pthread_join(spawn(run_child, line, PTHREAD_CREATE_JOINABLE), NULL) == 0)
        continue;
    return NULL;
}

static long start_churn(long unused __attribute__((unused)))
{
    for (long line = 0; line < board->lines; line++)
        spawn(line < board->chains ? run_link : run_parent, (void *)line, PTHREAD_CREATE_DETACHED);
    return 0;
}

static void release_board(void *unused __attribute__((unused)))
{
    munmap(board, sizeof *board);
}

static struct puppet *churning_puppet(long chains, long parents)
{
    require_perf();
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    defer(release_board, NULL);
    board->chains = chains;
    board->lines = chains + parents;
    sem_init(&board->done, 1, 0);
    struct puppet *puppet = puppet_start();
    ask(puppet, start_churn, 0);
    return puppet;
}

/* Under a sanitizer each new thread faults hundreds of times, so only the marks are kept. */
static int keep_marks(const struct ringtail_record *record, void *context)
{
    return is_mark_sample(record) ? keep(record, context) : 0;
}

static void have_every_line_mark(void)
{
    board->marked = 0;
    for (long line = 0; line < board->lines; line++)
        __atomic_store_n(&board->quota[line], GENERATIONS, __ATOMIC_RELEASE);
    for (long line = 0; line < board->lines; line++)
        poll_until(sem_trywait(&board->done) == 0);
}

struct outcome {
    uint64_t threads;
    uint64_t missed;
    uint64_t doubled;
    uint64_t copies;
    uint64_t unsettled;
};

static void start_on(const struct puppet *puppet, uint32_t flags)
{
    start_session(ON(puppet), .flags = flags | RINGTAIL_OPEN_RAISE_LIMIT, .ring_bytes = 4096 * KIB,
                  .tick_ns = MILLISECOND);
}

static struct outcome attach_repeatedly(const struct puppet *puppet, int times, uint32_t flags)
{
    struct outcome outcome = {0};
    for (int i = 0; i < times; i++) {
        add_event(MARKS, .callback = keep_marks);
        start_on(puppet, flags);
        have_every_line_mark();
        finish();
        for (int k = 0; k < board->marked; k++) {
            size_t marks = count_marks(0, board->tids[k]);
            outcome.threads++;
            outcome.missed += marks == 0;
            outcome.doubled += marks > 1;
        }
        outcome.copies += session_stats().duplicates;
        outcome.unsettled += session_stats().unsettled_attaches;
        rig_reset();
    }
    assert_int_equal(outcome.threads, times * board->lines * GENERATIONS);
    print_message(
        "%d attaches while %ld threads started: %" PRIu64 " checked, %" PRIu64 " missed, %" PRIu64
        " doubled; %" PRIu64 " copies dropped, %" PRIu64 " attaches unsettled\n",
        times, __atomic_load_n(&board->threads_started, __ATOMIC_RELAXED), outcome.threads,
        outcome.missed, outcome.doubled, outcome.copies, outcome.unsettled);
    return outcome;
}

LIVE_TEST(in_100_attaches_under_churn_no_thread_is_missed_or_doubled)
{
    const struct outcome outcome = attach_repeatedly(churning_puppet(3, 2), 100, 0);
    assert_int_equal(outcome.missed, 0);
    assert_int_equal(outcome.doubled, 0);
}

/* With a CPU to itself, a chain's thread is often gone before it can be attached. */
LIVE_TEST(in_100_attaches_a_lone_chain_never_gets_away)
{
    const struct outcome outcome = attach_repeatedly(churning_puppet(1, 0), 100, 0);
    assert_int_equal(outcome.missed, 0);
    assert_int_equal(outcome.doubled, 0);
}

LIVE_TEST(a_group_attached_under_churn_is_whole_in_every_thread)
{
    struct puppet *puppet = churning_puppet(1, 1);
    for (int i = 0; i < 20; i++) {
        add_event(MARKS, .callback = keep_marks);
        add_event(.name = "minor-faults,task-clock", .flags = RINGTAIL_EVENT_FOLLOWER);
        start_on(puppet, 0);
        require_no_fallback(RINGTAIL_FALLBACK_NO_GROUP_VALUES);
        have_every_line_mark();
        finish();
        assert_int_equal(count_marks(0, ANY), board->marked);
        const struct ringtail_record *record;
        for (size_t at = 0; (record = next_mark(&at));)
            assert_int_equal(record->sample->values->count, 3);
        rig_reset();
    }
}

LIVE_TEST(pausing_and_resuming_reach_every_thread_under_churn)
{
    add_event(MARKS, .callback = keep_marks);
    start_on(churning_puppet(3, 2), 0);
    size_t expected = 0;
    for (int i = 0; i < 50; i++) {
        assert_int_equal(ringtail_session_pause(rig.session), 0);
        have_every_line_mark();
        assert_int_equal(ringtail_session_resume(rig.session), 0);
        have_every_line_mark();
        expected += (size_t)board->marked;
    }
    finish();
    assert_int_equal(count_marks(0, ANY), expected);
}

LIVE_TEST(stopping_the_target_attaches_each_thread_exactly_once)
{
    const struct outcome outcome =
        attach_repeatedly(churning_puppet(3, 2), 20, RINGTAIL_SESSION_STOP_TO_ATTACH);
    assert_int_equal(outcome.missed + outcome.doubled, 0);
    assert_int_equal(outcome.copies + outcome.unsettled, 0);
}

static void assert_was_resumed(const struct puppet *puppet)
{
    int status = 0;
    assert_int_equal(waitpid(puppet->pid, &status, WCONTINUED | WNOHANG), puppet->pid);
    assert_true(WIFCONTINUED(status));
}

LIVE_TEST(a_target_is_stopped_only_if_asked_and_is_resumed_even_if_the_set_up_fails)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    open_session(ON(puppet));
    assert_int_equal(waitpid(puppet->pid, NULL, WCONTINUED | WUNTRACED | WNOHANG), 0);
    close_session();
    open_session(ON(puppet), .flags = RINGTAIL_SESSION_STOP_TO_ATTACH);
    assert_was_resumed(puppet);
    close_session();
    add_event(MARKS, .filter = "fd == 3");
    assert_int_equal(try_session(ON(puppet), .flags = RINGTAIL_SESSION_STOP_TO_ATTACH), -EINVAL);
    assert_was_resumed(puppet);
}

LIVE_TEST(a_target_that_was_stopped_already_stays_stopped)
{
    struct puppet *puppet = puppet_start();
    kill(puppet->pid, SIGSTOP);
    assert_int_equal(waitpid(puppet->pid, NULL, WUNTRACED), puppet->pid);
    add_event(MARKS);
    start_session(ON(puppet), .flags = RINGTAIL_SESSION_STOP_TO_ATTACH);
    assert_int_equal(state_of(puppet->pid), 'T');
}
