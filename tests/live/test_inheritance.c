/* Who is watched, of those that a target starts. */
#include "live/rig.h"

enum {
    IN_THREAD = 20,
    IN_CHILD = 300,
    IN_GRANDCHILD = 4000
};

/* Gives the number of marks seen, which tells whose they were. */
static size_t marks_seen_with(uint32_t inherit, bool single_thread)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    if (single_thread)
        start_session(ON_THREAD(puppet), .inherit = inherit);
    else
        start_session(ON(puppet), .inherit = inherit);
    require_no_fallback(RINGTAIL_FALLBACK_FOLLOW_THREADS);
    struct puppet *child = puppet_child(puppet);
    ask(puppet, mark, 1);
    ask(puppet_thread(puppet), mark, IN_THREAD);
    ask(child, mark, IN_CHILD);
    poll_once(0);
    ask(puppet_child(child), mark, IN_GRANDCHILD);
    finish();
    return count_marks(0, ANY);
}

LIVE_TEST(without_inheritance_only_the_threads_attached_are_seen)
{
    assert_int_equal(marks_seen_with(RINGTAIL_INHERIT_NONE, false), 1);
}

LIVE_TEST(threads_only_inheritance_leaves_out_child_processes)
{
    assert_int_equal(marks_seen_with(RINGTAIL_INHERIT_THREADS, false), 1 + IN_THREAD);
}

LIVE_TEST(by_default_all_that_a_process_starts_is_seen)
{
    assert_int_equal(marks_seen_with(RINGTAIL_INHERIT_DEFAULT, false),
                     1 + IN_THREAD + IN_CHILD + IN_GRANDCHILD);
}

LIVE_TEST(by_default_nothing_that_a_single_thread_starts_is_seen)
{
    assert_int_equal(marks_seen_with(RINGTAIL_INHERIT_DEFAULT, true), 1);
}

LIVE_TEST(a_single_thread_can_pass_its_events_on)
{
    assert_int_equal(marks_seen_with(RINGTAIL_INHERIT_ALL, true),
                     1 + IN_THREAD + IN_CHILD + IN_GRANDCHILD);
}

LIVE_TEST(a_thread_born_between_opening_and_starting_is_seen)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    open_session(ON(puppet));
    struct puppet *thread = puppet_thread(puppet_thread(puppet));
    ask(thread, mark, 100);
    start();
    ask(thread, mark, 7);
    finish();
    assert_int_equal(count_marks(0, thread->tid), 7);
    assert_false(is_attached(thread->tid));
}

LIVE_TEST(a_session_can_wait_for_its_targets_exec)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), .flags = RINGTAIL_OPEN_ENABLE_AT_EXEC);
    ask(puppet, mark, 10);
    assert_int_equal(ringtail_session_resume(rig.session), 0);
    ask(puppet, mark, 10);
    assert_int_equal(event_stats(0).count, 0);
    puppet_exec(puppet);
    run_to_end();
    assert_true(event_stats(0).samples > 0);
}
