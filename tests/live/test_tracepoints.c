/* Tracepoints and their filters. */
#include "live/rig.h"

static struct puppet *seeking_puppet(void)
{
    require_event(SEEK_EVENT);
    return puppet_start();
}

LIVE_TEST(every_hit_that_passes_the_filter_is_sampled_with_its_fields)
{
    struct puppet *puppet = seeking_puppet();
    add_event(SEEKS, .filter = "fd == 70001");
    start_session(ON(puppet));
    ask(puppet, seek_both, 500);
    finish();
    assert_int_equal(rig.record_count, 500);
    for (size_t i = 0; i < rig.record_count; i++) {
        assert_int_equal(seek_argument(rig.records[i], 0), WANTED_FD);
        assert_int_equal(seek_argument(rig.records[i], 1), i);
    }
}

LIVE_TEST(two_events_on_one_tracepoint_keep_their_own_filters)
{
    struct puppet *puppet = seeking_puppet();
    add_event(SEEKS, .filter = "fd == 70001");
    add_event(SEEKS, .filter = "fd == 70002 && offset >= 90");
    start_session(ON(puppet));
    ask(puppet, seek_both, 100);
    finish();
    assert_int_equal(event_stats(0).samples, 100);
    assert_int_equal(event_stats(1).samples, 10);
    for (size_t i = 0; i < rig.record_count; i++)
        assert_int_equal(seek_argument(rig.records[i], 0), WANTED_FD + rig.records[i]->event);
}

LIVE_TEST(a_filter_holds_in_threads_and_children_that_inherit_it)
{
    struct puppet *puppet = seeking_puppet();
    add_event(SEEKS, .filter = "fd == 70001");
    start_session(ON(puppet));
    struct puppet *child = puppet_child(puppet);
    struct puppet *thread = puppet_thread(puppet);
    ask(child, seek_both, 11);
    ask(thread, seek_both, 22);
    finish();
    assert_int_equal(count_records(RINGTAIL_RECORD_SAMPLE, child->tid), 11);
    assert_int_equal(count_records(RINGTAIL_RECORD_SAMPLE, thread->tid), 22);
}

LIVE_TEST(a_tracepoint_in_the_kernel_takes_a_filter_on_a_string)
{
    require_event("task:task_rename");
    struct puppet *puppet = puppet_start();
    add_event(.name = "task:task_rename", .filter = "newcomm ~ \"name-1*\"",
              .sample_fields = PERF_SAMPLE_RAW);
    start_session(ON(puppet));
    for (long i = 0; i < 30; i++)
        ask(puppet, take_name, i);
    finish();
    assert_int_equal(rig.record_count, 11);
    const struct ringtail_record *last = rig.records[10];
    assert_int_equal(last->level, RINGTAIL_LEVEL_KERNEL);
    assert_non_null(memmem(last->sample->raw, last->sample->raw_size, "name-19", 8));
}

LIVE_TEST(a_pattern_gives_an_event_for_each_tracepoint_that_it_matches)
{
    struct puppet *puppet = seeking_puppet();
    add_event(.name = "syscalls:sys_*_lseek");
    start_session(ON(puppet));
    ask(puppet, seek_both, 4);
    finish();
    assert_int_equal(session_stats().event_count, 2);
    assert_string_equal(event_stats(1).name, "syscalls:sys_exit_lseek");
    assert_int_equal(rig.record_count, 16);
    for (size_t i = 0; i < rig.record_count; i++)
        assert_int_equal(rig.records[i]->event, i % 2);
}

LIVE_TEST(a_refused_filter_fails_the_set_up_and_names_event_pid_and_cpu)
{
    struct puppet *puppet = seeking_puppet();
    add_event(MARKS);
    add_event(SEEKS, .filter = "colour == 3");
    assert_int_equal(try_session(ON_THREAD(puppet)), -EINVAL);
    assert_null(rig.session);
    char place[96];
    snprintf(place, sizeof place, SEEK_EVENT " for pid %d on CPU ", puppet->pid);
    assert_contains(rig.error.cause, place);
    assert_contains(rig.error.cause, "colour == 3");
}

LIVE_TEST(a_filter_on_an_event_without_fields_is_refused)
{
    assert_int_equal(refusal_of(EVENT(MARKS, .filter = "fd == 3"), 0, -1, NULL), -EINVAL);
    assert_contains(rig.error.cause, "filter");
}

LIVE_TEST(an_unknown_tracepoint_is_named)
{
    require_event(SEEK_EVENT);
    assert_int_equal(refusal_of(EVENT(.name = "sched:sched_nothing"), 0, -1, NULL), -ENOENT);
    assert_contains(rig.error.cause, "sched:sched_nothing");
}

LIVE_TEST(reaching_tracefs_leaves_no_mount_to_be_seen)
{
    bool mounted = strstr(read_text("/proc/self/mounts"), " tracefs ");
    struct puppet *puppet = seeking_puppet();
    add_event(SEEKS);
    start_session(ON(puppet));
    assert_int_equal(!!strstr(read_text("/proc/self/mounts"), " tracefs "), mounted);
}
