/* Changing a session while it runs: pauses, flight recording, more events and more processes. */
#include "live/rig.h"

static void pause_session(void)
{
    assert_int_equal(ringtail_session_pause(rig.session), 0);
}

static void resume_session(void)
{
    assert_int_equal(ringtail_session_resume(rig.session), 0);
}

#define try_to_add(...) ringtail_session_add_event(rig.session, EVENT(__VA_ARGS__), &rig.error)

static void add_process(const struct puppet *puppet)
{
    assert_int_equal(assert_ok(ringtail_session_add_process(rig.session, puppet->pid, &rig.error)),
                     0);
}

static long last_mark_kept(void)
{
    long number = -1;
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_mark(&at));) {
        assert_true(number < 0 || mark_number(record->sample->address) == number + 1);
        number = mark_number(record->sample->address);
    }
    return number;
}

LIVE_TEST(a_pause_stops_samples_in_every_thread_and_keeps_side_band_records)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    start_session(ON(puppet));
    struct puppet *early = puppet_thread(puppet);
    ask(early, mark, 1);
    pause_session();
    struct puppet *late = puppet_thread(puppet);
    ask(early, mark, 100);
    ask(late, mark, 100);
    ask(late, take_name, 5);
    resume_session();
    ask(early, mark, 2);
    ask(late, mark, 4);
    finish();
    assert_int_equal(count_marks(0, early->tid), 3);
    assert_int_equal(count_marks(0, late->tid), 4);
    assert_non_null(find_name("name-5"));
    assert_int_equal(session_stats().lost, 0);
}

LIVE_TEST(a_session_can_start_paused_even_across_an_exec)
{
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    start_session(COMMAND("true"), .flags = RINGTAIL_SESSION_PAUSED);
    run_to_end();
    assert_non_null(find_name("true"));
    assert_int_equal(event_stats(0).count, 0);
}

LIVE_TEST(calls_out_of_turn_are_refused)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    open_session(ON(puppet));
    assert_int_equal(ringtail_session_pause(rig.session), -EINVAL);
    start();
    assert_int_equal(ringtail_session_start(rig.session, NULL), -EALREADY);
    finish();
    assert_int_equal(ringtail_session_resume(rig.session), -EINVAL);
    assert_int_equal(try_to_add(MARKS), -EINVAL);
    assert_int_equal(ringtail_session_add_process(rig.session, puppet->pid, NULL), -EINVAL);
    assert_int_equal(ringtail_session_stop(rig.session), 0);
    ask(puppet, mark, 5);
    assert_int_equal(poll_once(0), 0);
}

LIVE_TEST(a_flight_recorder_gives_its_newest_records_at_a_pause_and_at_the_stop)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(MARKS);
    start_session(ON(puppet), .flags = RINGTAIL_OPEN_OVERWRITE, .ring_bytes = 64 * KIB);
    long last = ask(puppet, mark, 5000);
    assert_int_equal(poll_once(0), 0);
    pause_session();
    poll_once(0);
    assert_int_equal(rig.record_count, 64 * KIB / first_mark(0)->size);
    assert_int_equal(last_mark_kept(), last);

    forget_records();
    resume_session();
    last = ask(puppet, mark, 20);
    finish();
    assert_int_equal(count_marks(0, ANY), 20);
    assert_int_equal(last_mark_kept(), last);
    assert_int_equal(session_stats().lost, 0);
}

LIVE_TEST(a_flight_recorder_describes_again_what_it_has_overwritten)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_MAPPINGS);
    start_session(ON(puppet), .flags = RINGTAIL_OPEN_OVERWRITE, .ring_bytes = 64 * KIB);
    poll_once(0);
    forget_records();
    long code = ask(puppet, map_program, 0);
    ask(puppet, mark, 5000);
    pause_session();
    poll_once(0);
    const struct ringtail_record *mapping = find_mapping((uint64_t)code);
    assert_true(mapping && mapping->synthetic && mapping->time <= first_mark(0)->time);
}

static int stop_at_once(const struct ringtail_record *record, void *context)
{
    assert_int_equal(ringtail_session_pause(rig.session), -EBUSY);
    assert_int_equal(ringtail_session_stop(rig.session), 0);
    keep(record, context);
    return 1;
}

LIVE_TEST(a_flight_recorder_stopped_from_a_callback_still_gives_its_records)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), .flags = RINGTAIL_OPEN_OVERWRITE);
    ask(puppet, mark, 50);
    assert_int_equal(ringtail_session_write(rig.session, RINGTAIL_FIRST_USER_TYPE, 0, "stop", 4),
                     0);
    assert_int_equal(ringtail_session_poll(rig.session, 0, stop_at_once, NULL, NULL), 1);
    run_to_end();
    assert_int_equal(count_marks(0, ANY), 50);
}

LIVE_TEST(an_added_event_starts_at_once_in_all_that_the_session_watches)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet));
    struct puppet *family[] = {puppet, puppet_child(puppet), puppet_thread(puppet), NULL};
    ask(puppet, mark, 100);
    assert_int_equal(assert_ok(try_to_add(OTHER_MARKS)), 1);
    family[3] = puppet_thread(family[2]);
    for (size_t i = 0; i < COUNT(family); i++)
        ask(family[i], mark, 10 + (long)i);
    finish();
    for (size_t i = 0; i < COUNT(family); i++)
        assert_int_equal(count_marks(1, family[i]->tid), 10 + i);
    assert_int_equal(count_marks(0, ANY), 100 + count_marks(1, ANY));
}

LIVE_TEST(an_event_added_during_a_pause_waits_for_the_resume)
{
    struct puppet *puppet = puppet_start();
    start_session(ON(puppet), .flags = RINGTAIL_SESSION_PAUSED);
    assert_int_equal(assert_ok(try_to_add(MARKS)), 0);
    ask(puppet, mark, 100);
    resume_session();
    ask(puppet, mark, 6);
    finish();
    assert_int_equal(count_marks(0, ANY), 6);
}

LIVE_TEST(an_event_that_cannot_be_added_leaves_the_session_as_it_was)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet));
    size_t descriptors = count_descriptors(getpid(), "");
    assert_int_equal(try_to_add(MARKS, .filter = "fd == 3"), -EINVAL);
    assert_int_equal(try_to_add(MARKS, .side_band = RINGTAIL_SIDE_BAND_SWITCHES), -EINVAL);
    assert_int_equal(try_to_add(.name = "faults", .flags = RINGTAIL_EVENT_FOLLOWER), -EINVAL);
    assert_int_equal(ringtail_session_add_process(rig.session, INT32_MAX, NULL), -ESRCH);
    assert_int_equal(count_descriptors(getpid(), ""), descriptors);
    assert_int_equal(assert_ok(try_to_add(OTHER_MARKS)), 1);
    ask(puppet, mark, 5);
    finish();
    assert_int_equal(count_marks(0, ANY), 5);
    assert_int_equal(count_marks(1, ANY), 5);
}

LIVE_TEST(an_added_process_is_described_and_sampled_at_once)
{
    struct puppet *puppet = puppet_start();
    struct puppet *added = puppet_thread(puppet_start());
    ask(added, take_name, 8);
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    start_session(ON(puppet));
    ask(added, mark, 100);
    add_process(added);
    add_process(added);
    ask(added, mark, 17);
    finish();
    assert_int_equal(count_marks(0, added->tid), 17);
    const struct ringtail_record *name = find_name("name-8");
    assert_true(name && name->synthetic && name->time <= first_mark(0)->time);
    assert_int_equal(session_stats().duplicates, 0);
}

LIVE_TEST(a_process_added_that_had_inherited_the_events_is_not_doubled)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet));
    struct puppet *child = puppet_child(puppet);
    ask(child, mark, 10);
    add_process(child);
    ask(child, mark, 200);
    finish();
    assert_int_equal(count_marks(0, child->tid), 210);
    const struct ringtail_event_stats stats = event_stats(0);
    assert_true(stats.duplicates >= 200);
    assert_int_equal(stats.samples + stats.duplicates, stats.count);
}

LIVE_TEST(a_process_added_before_the_start_waits_for_it)
{
    struct puppet *puppet = puppet_start();
    struct puppet *added = puppet_start();
    add_event(MARKS);
    open_session(ON(puppet));
    add_process(added);
    ask(added, mark, 100);
    start();
    ask(added, mark, 3);
    finish();
    assert_int_equal(count_marks(0, added->tid), 3);
}
