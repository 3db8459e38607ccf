/* Threads that have an event twice, and the growth of group values. */
#include "harness.h"
#include "session/session.h"

#define FIRST TARGET
#define SECOND (TARGET + 1)
#define CHILD (TARGET + 2)

/* SECOND is born during the attach, so it may have inherited FIRST's events as well as its own. */
static int start_second_thread(const struct fake_event *request)
{
    if (request->pid == FIRST)
        fake_thread(TARGET, SECOND);
    return 0;
}

static void start_with_doubt(const char *name)
{
    fake.refuse = start_second_thread;
    add_event(WHAT(.name = name, .side_band = RINGTAIL_SIDE_BAND_NAMES));
    start_session(NULL);
    poll_later();
}

static struct fake_event *clock_of(int tid, int cpu)
{
    return fake_find(PERF_COUNT_SW_CPU_CLOCK, tid, cpu);
}

static struct fake_event *tracker_of(int tid)
{
    return fake_find(PERF_COUNT_SW_DUMMY, tid, 0);
}

/* Whether a sample of `tid`, under the id of the event opened on `holder`, is delivered. */
static bool is_kept(int holder, int tid, int cpu)
{
    fake_sample(clock_of(holder, cpu), tid, fake.now, 0);
    return poll_later();
}

TEST(only_the_first_id_seen_of_a_thread_cpu_and_event_is_kept)
{
    start_with_doubt("cpu-clock,faults");
    assert_true(is_kept(FIRST, SECOND, 0));
    assert_false(is_kept(SECOND, SECOND, 0));
    assert_true(is_kept(FIRST, SECOND, 0));
    assert_true(is_kept(SECOND, SECOND, 1));
    assert_false(is_kept(FIRST, SECOND, 1));
    assert_true(is_kept(SECOND, CHILD, 0));
    fake_sample(fake_find(PERF_COUNT_SW_PAGE_FAULTS, SECOND, 0), SECOND, fake.now, 0);
    assert_int_equal(poll_later(), 1);
    assert_true(event_stats(0).samples == 4 && event_stats(0).duplicates == 2);
    assert_int_equal(session_stats().duplicates, 2);
}

TEST(a_fork_and_an_exit_reported_under_two_ids_are_delivered_once)
{
    start_with_doubt("cpu-clock");
    fake_fork(tracker_of(FIRST), SECOND, CHILD, fake.now);
    fake_fork(tracker_of(SECOND), SECOND, CHILD, fake.now + 1);
    fake_exit(tracker_of(SECOND), CHILD, fake.now + 2);
    fake_exit(tracker_of(FIRST), CHILD, fake.now + 3);
    assert_int_equal(poll_later(), 2);
    assert_int_equal(rig.seen[1]->kind, RINGTAIL_RECORD_EXIT);
}

TEST(naming_another_thread_does_not_decide_which_id_is_that_thread_s)
{
    start_with_doubt("cpu-clock");
    fake_rename(tracker_of(FIRST), FIRST, SECOND, 0, fake.now);
    fake_rename(tracker_of(SECOND), SECOND, SECOND, 0, fake.now + 1);
    fake_rename(tracker_of(FIRST), FIRST, SECOND, 0, fake.now + 2);
    fake_exit(tracker_of(SECOND), SECOND, fake.now + 3);
    assert_int_equal(poll_later(), 4);
    assert_int_equal(rig.seen[0]->tid, SECOND);
}

TEST(a_tid_that_is_used_again_after_an_exit_starts_afresh)
{
    start_with_doubt("cpu-clock");
    assert_true(is_kept(FIRST, CHILD, 0));
    fake_exit(tracker_of(FIRST), CHILD, fake.now);
    poll_later();
    assert_true(is_kept(SECOND, CHILD, 0));
    assert_false(is_kept(FIRST, CHILD, 0));
}

TEST(a_fork_or_an_exec_shows_at_once_that_a_tid_has_a_new_thread)
{
    start_with_doubt("cpu-clock");
    for (int tid = CHILD; tid <= CHILD + 1; tid++) {
        assert_true(is_kept(FIRST, tid, 0));
        fake_exit(tracker_of(FIRST), tid, fake.now);
        fake_advance(1);
        if (tid == CHILD)
            fake_fork(tracker_of(SECOND), SECOND, tid, fake.now);
        else
            fake_rename(tracker_of(SECOND), tid, tid, PERF_RECORD_MISC_COMM_EXEC, fake.now);
        fake_sample(clock_of(SECOND, 0), tid, fake.now + 1, 0);
        assert_int_equal(poll_later(), 3);
    }
}

TEST(threads_that_have_exited_are_forgotten_and_live_ones_are_not)
{
    start_with_doubt("cpu-clock");
    assert_true(is_kept(FIRST, SECOND, 0));
    for (int tid = CHILD; tid < CHILD + 5000; tid++) {
        fake_exit(tracker_of(FIRST), tid, fake.now);
        if (tid % 50 == 0)
            poll_later();
    }
    poll_later();
    assert_in_range(rig.session->streams.threads.count, 1, 2500);
    assert_false(is_kept(SECOND, SECOND, 0));
}

/* Samples a group whose follower has reached `faults`, and gives the follower's growth. */
static uint64_t delta_at(int holder, int tid, int cpu, uint64_t faults)
{
    struct ringtail_count count = {.size = sizeof count};
    fake_find(PERF_COUNT_SW_PAGE_FAULTS, holder, cpu)->count = faults;
    assert_true(is_kept(holder, tid, cpu));
    assert_ok(ringtail_values_get(rig.seen[rig.seen_count - 1]->sample->values, 1, &count));
    assert_int_equal(count.value, faults);
    return count.delta;
}

TEST(group_values_grow_per_thread_and_cpu)
{
    add_event(WHAT(.name = "{cpu-clock,faults}"));
    start_session(NULL);
    assert_int_equal(delta_at(TARGET, FIRST, 0, 10), 10);
    assert_int_equal(delta_at(TARGET, CHILD, 0, 100), 100);
    assert_int_equal(delta_at(TARGET, FIRST, 1, 50), 50);
    assert_int_equal(delta_at(TARGET, FIRST, 0, 13), 3);
    assert_int_equal(delta_at(TARGET, CHILD, 0, 100), 0);
}

TEST(group_values_start_again_for_a_new_thread_whether_or_not_its_exit_was_seen)
{
    add_event(WHAT(.name = "{cpu-clock,faults}"));
    start_session(NULL);
    assert_int_equal(delta_at(TARGET, CHILD, 1, 100), 100);
    assert_int_equal(delta_at(TARGET, CHILD, 1, 20), 20);
    fake_exit(tracker_on(0), CHILD, fake.now);
    poll_later();
    assert_int_equal(delta_at(TARGET, CHILD, 1, 25), 25);
}

TEST(cpu_wide_group_values_grow_per_cpu_and_start_again_when_it_returns)
{
    add_event(WHAT(.name = "{cpu-clock,faults}"));
    start_session(SESSION(.flags = RINGTAIL_SESSION_MACHINE, .tick_ns = 1000 * RT_SECOND));
    assert_int_equal(delta_at(-1, FIRST, 1, 10), 10);
    assert_int_equal(delta_at(-1, CHILD, 1, 15), 5);
    assert_int_equal(delta_at(-1, CHILD, 0, 7), 7);
    fake_set_online("0");
    fake_set_online("0-1");
    upkeep_later();
    upkeep_later();
    assert_int_equal(delta_at(-1, CHILD, 1, 40), 40);
}
