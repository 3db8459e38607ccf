/* The records that a session delivers, and what it counts. */
#include <poll.h>
#include <sys/eventfd.h>

#include "harness.h"

#define FAULTS PERF_COUNT_SW_PAGE_FAULTS
#define OWN_TYPE RINGTAIL_FIRST_USER_TYPE

static struct wire wire;

/* A sample's address, which is a letter, or a mark for another kind of record. */
static const char *letters(size_t count)
{
    static const char marks[] = {
        [RINGTAIL_RECORD_NAME] = 'N', [RINGTAIL_RECORD_MAPPING] = 'M', [RINGTAIL_RECORD_LOST] = 'L',
        [RINGTAIL_RECORD_FORK] = 'F', [RINGTAIL_RECORD_EXIT] = 'X',    [RINGTAIL_RECORD_USER] = 'U',
    };
    static char text[RT_COUNT(rig.seen) + 1];
    for (size_t i = 0; i < count; i++) {
        const struct ringtail_record *record = rig.seen[i];
        text[i] =
            record->kind == RINGTAIL_RECORD_SAMPLE ? (char)record->sample->ip : marks[record->kind];
    }
    text[count] = '\0';
    return text;
}

static void sample(int cpu, uint64_t time, char letter)
{
    assert_true(fake_sample(clock_on(cpu), TARGET, time, letter));
}

static bool is_readable(int fd)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, 0) == 1;
}

TEST(records_of_all_rings_come_in_time_order_with_their_cpu_and_event)
{
    add_event(WHAT(.name = "cpu-clock"));
    add_event(WHAT(.name = "faults", .period = 1, .sample_fields = PERF_SAMPLE_ADDR));
    start_session(NULL);
    sample(0, fake.now + 3, 'c');
    sample(0, fake.now + 1, 'a');
    fake_sample(fake_find(FAULTS, TARGET, 1), TARGET, fake.now + 2, 'b');
    assert_string_equal(letters(poll_later()), "abc");
    assert_true(rig.seen[0]->cpu == 0 && rig.seen[0]->event == 0);
    assert_true(rig.seen[1]->cpu == 1 && rig.seen[1]->event == 1);
    assert_int_equal(session_stats().delivered, 3);
}

TEST(a_record_is_held_back_for_the_margin_and_a_later_one_is_counted)
{
    start_session(SESSION(.order_margin_ns = 500));
    const uint64_t time = fake.now;
    sample(0, time, 'a');
    fake_advance(499);
    assert_int_equal(poll_now(), 0);
    fake_advance(1);
    assert_string_equal(letters(poll_now()), "a");
    sample(1, time - 1, 'b');
    assert_string_equal(letters(poll_now()), "b");
    assert_true(rig.seen[0]->late);
    assert_int_equal(session_stats().late, 1);
}

TEST(a_filling_ring_loses_nothing_however_long_the_margin)
{
    size_t delivered = 0;
    start_session(SESSION(.ring_bytes = 4096, .order_margin_ns = 100 * RT_SECOND));
    for (uint64_t i = 1; i <= 1000; i++) {
        sample(0, fake.now + i, 'x');
        delivered += i % 40 ? 0 : poll_now();
    }
    assert_ok(ringtail_session_stop(rig.session));
    assert_int_equal(delivered + poll_now(), 1000);
}

TEST(stopping_delivers_what_was_held_back_and_only_then_is_the_session_finished)
{
    start_session(NULL);
    sample(1, fake.now, 'a');
    assert_int_equal(poll_now(), 0);
    assert_ok(ringtail_session_stop(rig.session));
    assert_false(ringtail_session_finished(rig.session));
    assert_string_equal(letters(poll_now()), "a");
    assert_true(ringtail_session_finished(rig.session));
}

TEST(the_exit_of_the_target_is_learnt_by_pidfd_or_else_from_proc)
{
    for (int i = 0; i < 2; i++) {
        fake.lacks_pidfd = i;
        fake_thread(TARGET, TARGET);
        start_session(SESSION(.tick_ns = 1000 * RT_SECOND));
        upkeep_later();
        sample(0, fake.now, 'a');
        fake_thread_end(TARGET, TARGET);
        assert_int_equal(is_readable(ringtail_session_fd(rig.session)), !fake.lacks_pidfd);
        if (fake.lacks_pidfd)
            upkeep_later();
        assert_string_equal(letters(poll_now()), "a");
        assert_true(ringtail_session_finished(rig.session));
    }
}

TEST(a_poll_in_the_second_half_of_a_tick_does_its_upkeep)
{
    fake.lacks_pidfd = true;
    fake_thread(TARGET, TARGET);
    start_session(SESSION(.tick_ns = 1000 * RT_SECOND));
    upkeep_later();
    poll_now();
    fake_thread_end(TARGET, TARGET);
    fake.now += 400 * RT_SECOND;
    poll_now();
    assert_false(ringtail_session_finished(rig.session));
    fake.now += 200 * RT_SECOND;
    poll_now();
    assert_true(ringtail_session_finished(rig.session));
}

TEST(a_wake_up_of_one_ring_makes_the_session_readable_and_drains_every_ring)
{
    start_session(SESSION(.tick_ns = 1000 * RT_SECOND));
    poll_now();
    sample(0, fake.now, 'a');
    sample(1, fake.now + 1, 'b');
    assert_false(is_readable(ringtail_session_fd(rig.session)));
    eventfd_write(owner_on(1)->fd, 1);
    assert_true(is_readable(ringtail_session_fd(rig.session)));
    assert_false(is_readable(ringtail_session_cpu_fd(rig.session, 0)));
    assert_string_equal(letters(poll_later()), "ab");
}

TEST(one_cpu_is_drained_alone_in_ring_order_and_at_once)
{
    start_session(NULL);
    sample(0, fake.now, 'x');
    sample(1, fake.now + 2, 'a');
    sample(1, fake.now + 1, 'b');
    assert_int_equal(ringtail_session_drain(rig.session, 1, keep_record, NULL, &rig.error), 2);
    assert_string_equal(letters(rig.seen_count), "ab");
    assert_string_equal(letters(poll_later()), "x");
}

static int count_record(const struct ringtail_record *record, void *context)
{
    (void)record;
    ++*(size_t *)context;
    return 0;
}

TEST(an_event_with_its_own_callback_gets_its_records_there)
{
    size_t faults = 0;
    add_event(NULL);
    add_event(WHAT(.name = "faults", .callback = count_record, .context = &faults));
    start_session(NULL);
    sample(0, fake.now, 'a');
    fake_sample(fake_find(FAULTS, TARGET, 0), TARGET, fake.now, 'b');
    assert_string_equal(letters(poll_later()), "a");
    assert_int_equal(faults, 1);
}

static int give(const struct ringtail_record *record, void *context)
{
    /* The record is still on loan, so the kernel must not have its room. */
    const struct fake_ring *ring = &owner_on(record->cpu)->ring;
    assert_ptr_equal(ring->data + ring->control->data_tail, record->bytes);
    assert_int_equal(ringtail_session_poll(rig.session, 0, NULL, NULL, NULL), -EBUSY);
    return *(int *)context;
}

TEST(a_callback_can_end_or_fail_a_read_and_the_rest_waits)
{
    start_session(NULL);
    for (const char *letter = "abcd"; *letter; letter++)
        sample(0, fake.now, *letter);
    fake_advance(RT_SECOND);
    assert_int_equal(ringtail_session_poll(rig.session, 0, give, &(int){1}, &rig.error), 1);
    assert_true(is_readable(ringtail_session_fd(rig.session)));
    assert_fails(ringtail_session_poll(rig.session, 0, give, &(int){-EIO}, &rig.error), EIO,
                 "callback");
    assert_string_equal(letters(poll_now()), "cd");
}

TEST(unknown_ids_and_malformed_records_are_counted_and_passed)
{
    start_session(NULL);
    struct fake_event stranger = *clock_on(0);
    stranger.id = 1;
    sample(0, fake.now, 'a');
    fake_sample(&stranger, TARGET, fake.now, 'x');
    wire_begin(&wire, PERF_RECORD_SAMPLE, 0);
    wire_u64(&wire, clock_on(0)->id);
    fake_emit(clock_on(0), &wire);
    sample(0, fake.now, 'b');
    memset(wire.bytes, 0, wire.size);
    fake_emit(clock_on(0), &wire);
    assert_string_equal(letters(poll_later()), "ab");
    sample(0, fake.now, 'c');
    assert_string_equal(letters(poll_later()), "c");
    assert_int_equal(session_stats().unknown, 1);
    assert_int_equal(session_stats().malformed, 2);
}

static void overflow(struct fake_event *event, uint64_t lost)
{
    for (uint64_t wanted = event->lost + lost; event->lost < wanted;) {
        event->count++;
        if (event->attr.sample_period)
            fake_sample(event, TARGET, fake.now, 'x');
        else
            fake_rename(event, TARGET, TARGET, 0, fake.now);
    }
}

TEST(produced_equals_delivered_plus_lost_for_each_event_even_at_the_end)
{
    add_event(WHAT(.name = "cpu-clock,faults"));
    start_session(SESSION(.ring_bytes = 4096));
    struct fake_event *faults = fake_find(FAULTS, TARGET, 0);
    overflow(faults, 7);
    poll_later();
    sample(0, fake.now, 'a');
    assert_string_equal(letters(poll_later()), "La");
    assert_int_equal(rig.seen[0]->lost->count, 7);
    assert_int_equal(rig.seen[0]->event, RINGTAIL_NO_EVENT);
    overflow(faults, 5);
    assert_ok(ringtail_session_stop(rig.session));
    poll_now();
    assert_int_equal(event_stats(1).samples + event_stats(1).lost, faults->count);
    assert_int_equal(event_stats(0).lost, 0);
    assert_int_equal(session_stats().lost, 12);
}

TEST(without_a_lost_count_the_lost_records_give_the_total)
{
    fake.version = LINUX(5, 15);
    start_session(SESSION(.ring_bytes = 4096));
    overflow(clock_on(0), 7);
    poll_later();
    sample(0, fake.now, 'a');
    poll_later();
    assert_int_equal(session_stats().fallbacks, RINGTAIL_FALLBACK_NO_LOST_COUNT);
    assert_int_equal(session_stats().lost, 7);
}

TEST(throttling_and_samples_that_the_hardware_dropped_are_counted)
{
    start_session(NULL);
    for (uint32_t type = PERF_RECORD_THROTTLE; type <= PERF_RECORD_UNTHROTTLE; type++) {
        wire_begin(&wire, type, 0);
        wire_bytes(&wire, (uint64_t[3]){0}, 24);
        fake_side_band(clock_on(1), &wire, TARGET, fake.now);
    }
    wire_begin(&wire, PERF_RECORD_LOST_SAMPLES, 0);
    wire_u64(&wire, 4);
    fake_side_band(clock_on(1), &wire, TARGET, fake.now);
    assert_int_equal(poll_later(), 3);
    assert_true(event_stats(0).throttles == 1 && session_stats().throttles == 1);
    assert_true(event_stats(0).lost == 4 && session_stats().lost == 4);
}

TEST(the_count_that_no_sample_stands_for_is_reported)
{
    add_event(WHAT(.period = 1000));
    start_session(NULL);
    clock_on(0)->count = 2500;
    clock_on(1)->count = 700;
    sample(0, fake.now, 'a');
    sample(0, fake.now, 'b');
    poll_later();
    assert_int_equal(event_stats(0).sampled, 2000);
    assert_int_equal(event_stats(0).unsampled, 1200);
}

TEST(a_thread_s_event_on_one_cpu_is_not_scaled_but_a_plain_counter_is)
{
    add_event(NULL);
    add_event(WHAT(.name = "faults", .flags = RINGTAIL_EVENT_COUNT_ONLY));
    start_session(NULL);
    fake_advance(1000);
    struct fake_event *counter = fake_find(FAULTS, TARGET, -1);
    clock_on(0)->count = counter->count = 10;
    clock_on(0)->running_ns = counter->running_ns = 250;
    assert_int_equal(event_stats(0).scaled, 10);
    assert_int_equal(event_stats(1).scaled, 40);
}

static void start_described(uint32_t side_band, const struct ringtail_session_options *options)
{
    fake_file("/proc/5000000/task/5000000/maps",
              "00400000-00402000 r-xp 00001000 08:01 42         /opt/my program\n"
              "00600000-00601000 rw-p 00000000 00:00 0 \n");
    add_event(WHAT(.side_band = side_band));
    start_session(options);
}

TEST(what_ran_before_the_attach_is_described_ahead_of_the_first_sample)
{
    fake_thread(TARGET, TARGET + 1);
    start_described(RINGTAIL_SIDE_BAND_NAMES | RINGTAIL_SIDE_BAND_MAPPINGS, NULL);
    sample(0, fake.now, 'a');
    assert_string_equal(letters(poll_later()), "NNMa");
    assert_true(rig.seen[0]->synthetic && rig.seen[2]->synthetic && !rig.seen[3]->synthetic);
    assert_string_equal(rig.seen[0]->name->text,
                        rig.seen[0]->tid == TARGET ? "thread-0" : "thread-1");
    const struct ringtail_mapping *mapping = rig.seen[2]->mapping;
    assert_string_equal(mapping->path, "/opt/my program");
    assert_true(mapping->address == 0x400000 && mapping->length == 0x2000);
    assert_true(mapping->offset == 0x1000 && mapping->inode == 42 && mapping->executable);
}

TEST(data_mappings_are_described_only_if_asked_for)
{
    start_described(RINGTAIL_SIDE_BAND_DATA_MAPPINGS, NULL);
    assert_string_equal(letters(poll_later()), "MM");
    assert_string_equal(rig.seen[1]->mapping->path, "//anon");
    assert_false(rig.seen[1]->mapping->executable);
}

TEST(a_process_whose_mappings_cannot_be_read_is_counted)
{
    fake.unreadable = "/maps";
    start_described(RINGTAIL_SIDE_BAND_MAPPINGS, NULL);
    assert_int_equal(session_stats().undescribed, 1);
}

TEST(after_side_band_records_are_lost_proc_is_read_again_before_the_next_sample)
{
    start_described(RINGTAIL_SIDE_BAND_NAMES | RINGTAIL_SIDE_BAND_MAPPINGS,
                    SESSION(.ring_bytes = 4096));
    overflow(tracker_on(0), 3);
    poll_later();
    sample(0, fake.now, 'a');
    assert_string_equal(letters(poll_later()), "LNMa");
    assert_int_equal(session_stats().lost_side_band, 3);
    assert_int_equal(event_stats(0).lost, 0);
}

TEST(forks_and_exits_are_delivered_only_if_asked_for)
{
    for (uint32_t i = 0; i < 2; i++) {
        if (i)
            add_event(WHAT(.side_band = RINGTAIL_SIDE_BAND_TASKS));
        start_session(NULL);
        fake_fork(tracker_on(0), TARGET, TARGET + 1, fake.now);
        fake_exit(tracker_on(0), TARGET + 1, fake.now);
        assert_string_equal(letters(poll_later()), i ? "FX" : "");
    }
}

TEST(the_caller_s_own_records_join_the_stream_in_time_order)
{
    start_session(NULL);
    sample(0, fake.now - 1, 'a');
    sample(0, fake.now + 1, 'b');
    assert_ok(ringtail_session_write(rig.session, OWN_TYPE + 1, 0, "marker!", 8));
    assert_string_equal(letters(poll_later()), "aUb");
    assert_string_equal(rig.seen[1]->payload->bytes, "marker!");
    assert_true(rig.seen[1]->type == OWN_TYPE + 1 && rig.seen[1]->pid == getpid());
    assert_int_equal(ringtail_session_write(rig.session, PERF_RECORD_SAMPLE, 0, NULL, 0), -EINVAL);
    assert_ok(ringtail_session_stop(rig.session));
    assert_int_equal(ringtail_session_write(rig.session, OWN_TYPE, 0, NULL, 0), -EPIPE);
}

TEST(a_flight_recorder_gives_the_newest_records_of_all_rings_at_a_pause)
{
    start_described(RINGTAIL_SIDE_BAND_MAPPINGS,
                    SESSION(.ring_bytes = 4096, .flags = RINGTAIL_OPEN_OVERWRITE));
    assert_string_equal(letters(poll_now()), "M");
    for (uint64_t i = 0; i < 1000; i++)
        fake_sample(clock_on((int)(i % 2)), TARGET, fake.now + i, i);
    assert_int_equal(poll_later(), 0);
    assert_ok(ringtail_session_pause(rig.session));
    const size_t count = poll_now();
    assert_int_equal(rig.seen[0]->kind, RINGTAIL_RECORD_MAPPING);
    assert_int_equal(count, 1 + 2 * (4096 / rig.seen[1]->size));
    for (size_t i = 1; i < count; i++)
        assert_int_equal(rig.seen[i]->sample->ip, 1000 - count + i);

    assert_ok(ringtail_session_resume(rig.session));
    sample(1, fake.now, 'a');
    assert_ok(ringtail_session_stop(rig.session));
    assert_string_equal(letters(poll_now()), "Ma");
    assert_true(ringtail_session_finished(rig.session));
}
