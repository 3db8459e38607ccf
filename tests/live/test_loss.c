/* With a tiny ring and a stalled reader: produced = delivered + lost, exactly. */
#include <inttypes.h>
#include <sched.h>

#include "live/rig.h"

#define BURST 10000
#define TINY_RING .ring_bytes = 1, .order_margin_ns = 1
#define FOLLOWER .flags = RINGTAIL_EVENT_FOLLOWER

/* The reader catches up between bursts, and the last one leaves a loss that no record follows. */
static void overflow(struct puppet *const *puppets, size_t count, action *act)
{
    for (size_t round = 0; round < 3; round++) {
        poll_once(0);
        for (size_t i = 0; i < count; i++) {
            ask(puppets[i], pin, allowed_cpu(round + i));
            tell(puppets[i], act, BURST);
        }
        for (size_t i = 0; i < count; i++)
            answer(puppets[i]);
    }
}

static void assert_balanced(size_t event, uint64_t produced)
{
    const struct ringtail_event_stats stats = event_stats(event);
    uint64_t delivered = 0;
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(RINGTAIL_RECORD_SAMPLE, &at));)
        delivered += record->event == (int)event;
    print_message("%s: %" PRIu64 " produced, %" PRIu64 " delivered, %" PRIu64 " lost\n", stats.name,
                  produced, delivered, stats.lost);
    assert_true(delivered > 0 && stats.lost > 0);
    assert_int_equal(delivered + stats.lost, produced);
    assert_int_equal(stats.samples, delivered);
    assert_int_equal(stats.count, produced);
}

static uint64_t lost_by_records(void)
{
    uint64_t lost = 0;
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(RINGTAIL_RECORD_LOST, &at));) {
        assert_int_equal(record->event, RINGTAIL_NO_EVENT);
        lost += record->lost->count;
    }
    return lost;
}

LIVE_TEST(every_hit_of_a_filtered_tracepoint_is_delivered_or_lost)
{
    require_event(SEEK_EVENT);
    struct puppet *puppet = puppet_start();
    add_event(SEEKS, .filter = "fd == 70001");
    start_session(ON(puppet), TINY_RING);
    struct puppet *family[] = {puppet, puppet_child(puppet), puppet_thread(puppet)};
    overflow(family, COUNT(family), seek_both);
    finish();
    assert_balanced(0, 3 * COUNT(family) * BURST);
}

LIVE_TEST(every_page_fault_is_delivered_or_lost)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), TINY_RING);
    struct puppet *family[] = {puppet, puppet_child(puppet), puppet_thread(puppet)};
    overflow(family, COUNT(family), mark);
    finish();
    assert_true(event_stats(0).count >= 3 * COUNT(family) * BURST);
    assert_balanced(0, event_stats(0).count);
    assert_int_equal(session_stats().lost, event_stats(0).lost + session_stats().lost_side_band);
}

LIVE_TEST(a_lost_record_marks_the_gap_and_the_total_has_the_loss_at_the_end_too)
{
    require_event(SEEK_EVENT);
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(SEEKS, .filter = "fd == 70001");
    start_session(ON(puppet), TINY_RING);
    ask(puppet, seek_both, BURST);
    size_t before_gap = (size_t)poll_once(0);
    ask(puppet, seek_both, BURST);
    finish();
    assert_int_equal(rig.records[before_gap]->kind, RINGTAIL_RECORD_LOST);
    assert_int_equal(rig.records[before_gap]->lost->count, BURST - before_gap);
    assert_balanced(0, UINT64_C(2) * BURST);
}

LIVE_TEST(each_event_and_the_side_band_have_their_own_loss)
{
    require_event(SEEK_EVENT);
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(SEEKS, .filter = "fd == 70001 && offset < 500",
              .side_band = RINGTAIL_SIDE_BAND_NAMES);
    add_event(SEEKS, .filter = "fd == 70002");
    start_session(ON(puppet), TINY_RING);
    require_no_fallback(RINGTAIL_FALLBACK_NO_LOST_COUNT);
    ask(puppet, seek_both, 5);
    ask(puppet, seek_both, BURST);
    for (long i = 0; i < 9; i++)
        ask(puppet, take_name, i);
    finish();
    assert_balanced(0, 505);
    assert_balanced(1, BURST + 5);
    /* One name is synthetic. */
    size_t names = count_records(RINGTAIL_RECORD_NAME, puppet->tid);
    assert_int_equal(names + session_stats().lost_side_band, 1 + 9);
}

LIVE_TEST(a_groups_loss_is_exact_while_threads_that_inherited_it_live)
{
    require_event(SEEK_EVENT);
    struct puppet *puppet = puppet_start();
    add_event(SEEKS, .filter = "fd == 70001");
    add_event(.name = "task-clock", FOLLOWER);
    add_event(SEEKS, .filter = "fd == 70002");
    start_session(ON(puppet), TINY_RING);
    require_no_fallback(RINGTAIL_FALLBACK_NO_LOST_COUNT);
    struct puppet *family[] = {puppet, puppet_child(puppet), puppet_thread(puppet)};
    for (size_t i = 0; i < COUNT(family); i++)
        ask(family[i], seek_both, 1);
    overflow(family, COUNT(family), seek_both);
    cpu_set_t before;
    cpu_set_t after;
    sched_getaffinity(0, sizeof before, &before);
    finish();
    sched_getaffinity(0, sizeof after, &after);
    assert_true(CPU_EQUAL(&before, &after));
    assert_balanced(0, COUNT(family) * (3 * BURST + 1));
    assert_balanced(2, COUNT(family) * (3 * BURST + 1));
    assert_int_equal(event_stats(1).lost, 0);
    assert_int_equal(count_records(RINGTAIL_RECORD_MAPPING, ANY), 0);
}

LIVE_TEST(the_loss_of_two_inherited_groups_adds_up_when_cpus_are_drained_alone)
{
    struct puppet *puppet = puppet_start();
    add_event(.name = "{page-faults,task-clock},{page-faults,cpu-clock}", .period = 1);
    start_session(ON(puppet), TINY_RING);
    struct puppet *thread = puppet_thread(puppet);
    overflow(&thread, 1, mark);
    assert_int_equal(ringtail_session_stop(rig.session), 0);
    int cpus[4096];
    size_t count = ringtail_session_cpus(rig.session, cpus, COUNT(cpus));
    for (size_t i = 0; i < count; i++)
        assert_ok(ringtail_session_drain(rig.session, cpus[i], keep, NULL, &rig.error));
    assert_true(ringtail_session_finished(rig.session));
    const struct ringtail_event_stats first = event_stats(0);
    const struct ringtail_event_stats second = event_stats(2);
    assert_true(first.lost > 0 && second.lost > 0);
    assert_int_equal(first.samples + first.lost + second.samples + second.lost,
                     first.count + second.count);
    assert_true(lost_by_records() <= session_stats().lost);
}

LIVE_TEST(throttling_is_counted)
{
    /* One hit of this counts nanoseconds, so it asks for thousands of samples at once. */
    require_event("sched:sched_stat_runtime");
    struct puppet *puppet = puppet_start();
    add_event(.name = "sched:sched_stat_runtime", .period = 1);
    start_session(ON(puppet));
    poll_until((ask(puppet, spin, 1), count_records(RINGTAIL_RECORD_THROTTLE, ANY) > 0));
    finish();
    size_t throttles = count_records(RINGTAIL_RECORD_THROTTLE, ANY);
    assert_int_equal(event_stats(0).throttles, throttles);
    assert_int_equal(session_stats().throttles, throttles);
}
