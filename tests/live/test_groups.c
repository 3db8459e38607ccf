/* A leader that samples, and followers whose values arrive in its samples. */
#include "live/rig.h"

#define FOLLOWER .flags = RINGTAIL_EVENT_FOLLOWER

/* Each round is `step` more wanted seeks than the last, 3 others, and then a mark. */
static long seek_then_mark(long step)
{
    for (long round = 1; round <= 5; round++) {
        seek(WANTED_FD, round * step);
        seek(OTHER_FD, 3);
        mark(1);
    }
    return 0;
}

static struct puppet *watch_seeks_between_faults(uint32_t inherit)
{
    require_event(SEEK_EVENT);
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(MARKS);
    add_event(.name = SEEK_EVENT, .filter = "fd == 70001", FOLLOWER);
    add_event(.name = SEEK_EVENT, .filter = "fd == 70002", FOLLOWER);
    start_session(ON(puppet), .inherit = inherit);
    require_no_fallback(RINGTAIL_FALLBACK_NO_GROUP_VALUES);
    return puppet;
}

/* Other faults than marks are sampled too, so the deltas are added up from one mark to the next. */
static void assert_rounds(int tid, uint64_t step, uint64_t times)
{
    uint64_t marks = 0;
    uint64_t wanted = 0;
    uint64_t others = 0;
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(RINGTAIL_RECORD_SAMPLE, &at));) {
        if (record->tid != tid)
            continue;
        assert_int_equal(record->event, 0);
        assert_int_equal(value_at(record->sample->values, 0).delta, 1);
        wanted += value_at(record->sample->values, 1).delta;
        others += value_at(record->sample->values, 2).delta;
        if (!is_mark_sample(record))
            continue;
        assert_int_equal(wanted, (marks++ % 5 + 1) * step);
        assert_int_equal(others, 3);
        wanted = others = 0;
    }
    assert_int_equal(marks, 5 * times);
}

LIVE_TEST(each_follower_counts_through_its_own_filter)
{
    struct puppet *puppet = watch_seeks_between_faults(RINGTAIL_INHERIT_NONE);
    ask(puppet, seek_then_mark, 10);
    finish();
    assert_rounds(puppet->tid, 10, 1);
    assert_int_equal(event_stats(1).count, 150);
    assert_int_equal(event_stats(2).count, 15);
    assert_int_equal(event_stats(1).samples, 0);
}

LIVE_TEST(deltas_are_taken_for_each_thread_that_inherits_the_group)
{
    struct puppet *puppet = watch_seeks_between_faults(RINGTAIL_INHERIT_ALL);
    struct puppet *family[] = {puppet, puppet_child(puppet), puppet_thread(puppet)};
    for (int time = 0; time < 2; time++)
        for (size_t i = 0; i < COUNT(family); i++)
            ask(family[i], seek_then_mark, 1 + (long)i);
    finish();
    for (size_t i = 0; i < COUNT(family); i++)
        assert_rounds(family[i]->tid, 1 + i, 2);
    assert_int_equal(event_stats(1).count, 2 * 15 * (1 + 2 + 3));
}

LIVE_TEST(deltas_are_taken_for_each_cpu_that_a_thread_visits)
{
    require_two_cpus();
    struct puppet *thread = puppet_thread(watch_seeks_between_faults(RINGTAIL_INHERIT_ALL));
    for (size_t i = 0; i < 4; i++) {
        ask(thread, pin, allowed_cpu(i));
        ask(thread, seek_then_mark, 4);
    }
    finish();
    assert_rounds(thread->tid, 4, 4);
}

LIVE_TEST(a_group_in_braces_weighs_each_sample_with_its_followers)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(.name = "{page-faults,page-faults,task-clock}", .period = 10);
    start_session(ON(puppet), .inherit = RINGTAIL_INHERIT_NONE);
    ask(puppet, mark, 200);
    finish();
    assert_int_equal(session_stats().event_count, 3);
    assert_true(rig.record_count >= 20);
    for (size_t i = 1; i < rig.record_count; i++) {
        const struct ringtail_values *values = rig.records[i]->sample->values;
        assert_int_equal(values->count, 3);
        assert_int_equal(value_at(values, 0).value, 10 * (i + 1));
        assert_int_equal(value_at(values, 1).delta, 10);
        assert_true(value_at(values, 2).delta > 0);
    }
}

LIVE_TEST(a_followers_refused_filter_fails_the_set_up)
{
    require_event(SEEK_EVENT);
    add_event(MARKS);
    add_event(.name = SEEK_EVENT, .filter = "colour == 3", FOLLOWER);
    assert_int_equal(try_session(ON(puppet_start())), -EINVAL);
    assert_contains(rig.error.cause, "colour == 3");
}
