/* The ways to read a session from one thread. */
#include <poll.h>
#include <signal.h>
#include <sys/time.h>

#include "live/rig.h"

#define NEVER (1000 * SECOND)

static bool is_readable(int fd, int timeout_ms)
{
    struct pollfd wanted = {.fd = fd, .events = POLLIN};
    return poll(&wanted, 1, timeout_ms) == 1 && wanted.revents == POLLIN;
}

static long hop_and_mark(long hops)
{
    for (long i = 0; i < hops; i++) {
        pin(allowed_cpu((size_t)i % 2));
        mark(3);
    }
    return 0;
}

static int drain(int cpu)
{
    return assert_ok(ringtail_session_drain(rig.session, cpu, keep, NULL, &rig.error));
}

static int count_marks_into(const struct ringtail_record *record, void *count)
{
    *(size_t *)count += is_mark_sample(record);
    return 0;
}

static int keep_and_return(const struct ringtail_record *record, void *result)
{
    keep(record, NULL);
    return *(int *)result;
}

static int read_again(const struct ringtail_record *record __attribute__((unused)), void *results)
{
    ((int *)results)[0] = ringtail_session_poll(rig.session, 0, NULL, NULL, NULL);
    ((int *)results)[1] = ringtail_session_drain(rig.session, RINGTAIL_NO_CPU, NULL, NULL, NULL);
    return 1;
}

static int add_an_event_once(const struct ringtail_record *record, void *context)
{
    if (session_stats().event_count == 1)
        assert_ok(ringtail_session_add_event(rig.session, EVENT(OTHER_MARKS), &rig.error));
    return keep(record, context);
}

static void do_nothing(int number __attribute__((unused)))
{
}

LIVE_TEST(records_from_all_cpus_are_merged_in_the_order_they_happened)
{
    require_two_cpus();
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet));
    long number = ask(puppet, mark, 1);
    ask(puppet, hop_and_mark, 40);
    finish();
    const struct ringtail_record *record;
    size_t at = 0;
    next_mark(&at);
    for (size_t i = 0; (record = next_mark(&at)); i++) {
        assert_int_equal(mark_number(record->sample->address), ++number);
        assert_int_equal(record->cpu, allowed_cpu(i / 3 % 2));
    }
    assert_int_equal(count_marks(0, ANY), 121);
    assert_int_equal(session_stats().late, 0);
    assert_int_equal(session_stats().delivered, rig.record_count);
}

LIVE_TEST(while_cpus_race_a_record_is_in_order_or_marked_and_counted_as_late)
{
    struct puppet *puppet = puppet_start();
    struct puppet *racers[] = {puppet, puppet_thread(puppet)};
    add_event(MARKS);
    start_session(ON(puppet), .order_margin_ns = 1, .wakeup_bytes = 64);
    for (size_t i = 0; i < COUNT(racers); i++) {
        ask(racers[i], pin, allowed_cpu(i));
        tell(racers[i], mark, 4000);
    }
    poll_until(is_readable(racers[0]->fd, 0) && is_readable(racers[1]->fd, 0));
    finish();
    uint64_t newest = 0;
    uint64_t late = 0;
    for (size_t i = 0; i < rig.record_count; i++) {
        const struct ringtail_record *record = rig.records[i];
        assert_int_equal(record->late, record->time < newest);
        late += record->late;
        newest = record->late ? newest : record->time;
    }
    assert_int_equal(session_stats().late, late);
    assert_int_equal(count_marks(0, ANY), 8000);
}

LIVE_TEST(a_record_is_held_back_for_the_margin_unless_its_ring_fills_or_the_session_stops)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(MARKS);
    start_session(ON(puppet), .order_margin_ns = NEVER, .ring_bytes = 64 * KIB);
    ask(puppet, mark, 10);
    assert_int_equal(poll_once(0), 0);
    for (int round = 0; round < 10; round++) {
        ask(puppet, mark, 700);
        assert_true(poll_once(0) > 0);
    }
    assert_true(count_marks(0, ANY) < 7010);
    finish();
    assert_int_equal(count_marks(0, ANY), 7010);
}

LIVE_TEST(one_cpu_is_drained_alone)
{
    require_two_cpus();
    struct puppet *puppet = puppet_start();
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    start_session(ON(puppet), .order_margin_ns = NEVER);
    ask(puppet, hop_and_mark, 5);
    for (size_t i = 0; i < 2; i++) {
        int delivered = drain(allowed_cpu(i));
        assert_int_equal(delivered, rig.record_count);
        assert_int_equal(count_marks(0, ANY), i == 0 ? 9 : 6);
        for (size_t k = 0; k < rig.record_count; k++)
            assert_int_equal(rig.records[k]->cpu, allowed_cpu(i));
        forget_records();
    }
    drain(RINGTAIL_NO_CPU);
    assert_true(first_record(RINGTAIL_RECORD_NAME, puppet->tid)->synthetic);
    assert_int_equal(ringtail_session_drain(rig.session, 1 << 20, keep, NULL, NULL), -ENODEV);
}

LIVE_TEST(there_is_one_ring_for_each_online_cpu_in_rising_order)
{
    add_event(MARKS);
    add_event(.name = "cpu-clock");
    open_session(ON(puppet_thread(puppet_start())));
    int cpus[4096];
    size_t count = ringtail_session_cpus(rig.session, cpus, COUNT(cpus));
    assert_int_equal(count, sysconf(_SC_NPROCESSORS_ONLN));
    for (size_t i = 0; i < count; i++) {
        assert_true(i == 0 || cpus[i] > cpus[i - 1]);
        assert_true(ringtail_session_cpu_fd(rig.session, cpus[i]) >= 0);
    }
    assert_int_equal(ringtail_session_cpu_fd(rig.session, cpus[count - 1] + 1), -ENODEV);
    assert_int_equal(ringtail_session_event_fd(rig.session, 0, cpus[0]), -ENOENT);
    size_t rings = 0;
    for (const char *at = read_text("/proc/self/maps"); (at = strstr(at, "[perf_event]")); at++)
        rings++;
    assert_int_equal(rings, count);
}

LIVE_TEST(the_sessions_descriptor_is_readable_at_the_wake_up_mark_and_at_the_end)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    ask(puppet, mark, 1);
    add_event(MARKS);
    start_session(ON(puppet), .wakeup_bytes = 8 * KIB, .tick_ns = NEVER, .order_margin_ns = 1);
    int fd = ringtail_session_fd(rig.session);
    ask(puppet, mark, 10);
    assert_false(is_readable(fd, 0));
    ask(puppet, mark, 200);
    assert_true(is_readable(fd, PATIENCE_MS));
    poll_once(0);
    assert_int_equal(count_marks(0, ANY), 210);
    assert_false(is_readable(fd, 0));
    kill(puppet->pid, SIGKILL);
    while (!ringtail_session_finished(rig.session)) {
        assert_true(is_readable(fd, PATIENCE_MS));
        poll_once(0);
    }
}

LIVE_TEST(a_cpus_descriptor_is_readable_only_for_its_own_ring_and_never_hangs_up)
{
    require_two_cpus();
    struct puppet *puppet = puppet_start();
    struct puppet *thread = puppet_thread(puppet);
    ask(thread, pin, allowed_cpu(1));
    add_event(MARKS);
    start_session(ON_THREAD(thread), .wakeup_bytes = 8 * KIB);
    ask(thread, mark, 200);
    puppet_exit(thread);
    assert_true(is_readable(ringtail_session_cpu_fd(rig.session, allowed_cpu(1)), PATIENCE_MS));
    struct pollfd other = {ringtail_session_cpu_fd(rig.session, allowed_cpu(0)), POLLIN, 0};
    assert_int_equal(poll(&other, 1, 0), 0);
}

LIVE_TEST(records_below_the_wake_up_mark_come_at_a_tick)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), .tick_ns = 5 * MILLISECOND);
    ask(puppet, mark, 1);
    while (count_marks(0, ANY) == 0) {
        assert_true(is_readable(ringtail_session_fd(rig.session), PATIENCE_MS));
        poll_once(0);
    }
}

LIVE_TEST(a_signal_ends_the_wait)
{
    start_session(ON(puppet_start()), .tick_ns = NEVER);
    poll_once(0);
    signal(SIGALRM, do_nothing);
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    int result = ringtail_session_poll(rig.session, -1, keep, NULL, &rig.error);
    setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
    assert_int_equal(result, 0);
}

LIVE_TEST(an_events_own_callback_gets_its_records_and_no_others)
{
    size_t counted = 0;
    struct puppet *puppet = puppet_start();
    add_event(MARKS, .callback = count_marks_into, .context = &counted,
              .side_band = RINGTAIL_SIDE_BAND_NAMES);
    add_event(OTHER_MARKS);
    start_session(ON(puppet));
    ask(puppet, mark, 33);
    ask(puppet, take_name, 1);
    finish();
    assert_int_equal(counted, 33);
    assert_int_equal(count_marks(0, ANY), 0);
    assert_int_equal(count_marks(1, ANY), 33);
    assert_non_null(find_name("name-1"));
}

LIVE_TEST(a_callback_can_end_or_fail_a_read_without_costing_a_record)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), .order_margin_ns = 1, .tick_ns = NEVER);
    ask(puppet, mark, 20);
    assert_int_equal(ringtail_session_poll(rig.session, 0, keep_and_return, &(int){1}, NULL), 1);
    assert_true(is_readable(ringtail_session_fd(rig.session), 0));
    assert_int_equal(
        ringtail_session_poll(rig.session, 0, keep_and_return, &(int){-EDOM}, &rig.error), -EDOM);
    assert_int_equal(rig.error.code, -EDOM);
    finish();
    assert_int_equal(count_marks(0, ANY), 20);
}

LIVE_TEST(a_callback_can_change_the_session_but_not_read_it)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), .order_margin_ns = 1);
    ask(puppet, mark, 20);
    int results[2] = {0};
    assert_int_equal(ringtail_session_poll(rig.session, 0, read_again, results, NULL), 1);
    assert_true(results[0] == -EBUSY && results[1] == -EBUSY);
    assert_ok(ringtail_session_poll(rig.session, 0, add_an_event_once, NULL, &rig.error));
    ask(puppet, mark, 4);
    finish();
    assert_int_equal(count_marks(1, ANY), 4);
}
