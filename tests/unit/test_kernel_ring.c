/* Sizing, mapping and pausing the ring of one event. */
#include <sys/mman.h>

#include "harness.h"

static int try_map(size_t bytes)
{
    ringtail_ring_free(rig.ring);
    return ringtail_event_map(rig.event, bytes, &rig.ring, &rig.error);
}

static struct fake_event *open_and_map(uint32_t flags)
{
    struct fake_event *event = open_with(WHAT(.period = 1), HOW(.flags = flags));
    assert_ok(try_map(4096));
    use_decoder(&event->attr);
    return event;
}

static const struct ringtail_record *next_record(void)
{
    const void *bytes;
    const struct ringtail_record *record = NULL;
    ringtail_ring_consume(rig.ring);
    size_t size = ringtail_ring_peek(rig.ring, &bytes);
    if (size)
        assert_ok(ringtail_decoder_decode(rig.decoder, bytes, size, &record, &rig.error));
    return record;
}

static void produce(struct fake_event *event, uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++)
        fake_sample(event, TARGET, 1 + number, number);
}

/* The ring holds exactly these samples. */
static void expect(uint64_t first, uint64_t end)
{
    for (uint64_t number = first; number < end; number++) {
        const struct ringtail_record *record = next_record();
        assert_int_equal(record ? record->sample->ip : UINT64_MAX, number);
    }
    assert_null(next_record());
}

/* A header, an id, an address, a thread and a time. */
#define SAMPLES_PER_PAGE (4096 / 40)

TEST(the_default_ring_holds_32_samples_on_every_page_size)
{
    const size_t cases[][2] = {{4096, 1 << 9}, {16384, 1 << 7}, {65536, 1 << 5}};
    for (size_t i = 0; i < RT_COUNT(cases); i++) {
        fake.page_size = cases[i][0];
        struct fake_event *event = open_with(WHAT(.period = 1), NULL);
        assert_ok(try_map(0));
        assert_int_equal(event->ring.size / fake.page_size, 1 << 5);
        event =
            open_with(WHAT(.period = 1, .user_stack_size = 65528, .user_registers = 0xff), NULL);
        assert_ok(try_map(0));
        assert_int_equal(event->ring.size / fake.page_size, cases[i][1]);
    }
}

TEST(the_default_ring_allows_for_long_callchains)
{
    const struct perf_event_attr raw = {.size = sizeof raw, .sample_max_stack = 1000};
    const struct fake_event *event = open_with(
        WHAT(.name = "cpu-clock", .attr = &raw, .period = 1, .flags = RINGTAIL_EVENT_CALLCHAIN),
        NULL);
    assert_ok(try_map(0));
    assert_true(event->ring.size >= sizeof(uint64_t) * raw.sample_max_stack * 32);
}

TEST(a_requested_size_rounds_up)
{
    fake.page_size = 16384;
    struct fake_event *event = open_with(WHAT(.period = 1), NULL);
    assert_ok(try_map(40000));
    assert_int_equal(event->ring.size, 65536);
}

TEST(a_ring_smaller_than_one_record_or_too_large_is_an_error)
{
    open_with(WHAT(.period = 1, .user_stack_size = 8192), NULL);
    assert_fails(try_map(8192), EINVAL, "cannot hold one sample");
    assert_fails(try_map(SIZE_MAX), EOVERFLOW, "largest");
    assert_ok(try_map(8193));
}

TEST(a_wake_up_mark_must_be_one_that_the_ring_can_pass)
{
    open_with(WHAT(.period = 1), HOW(.wakeup_bytes = 5000));
    assert_fails(try_map(4096), EINVAL, "5000 bytes is never passed in a ring of 4096");
    open_with(WHAT(.period = 1), HOW(.wakeup_bytes = 4095));
    assert_fails(try_map(4096), EINVAL, "4095");
    struct fake_event *event = open_with(WHAT(.period = 1), HOW(.wakeup_bytes = 4000));
    assert_ok(try_map(4096));
    assert_true(event->attr.watermark);
    assert_int_equal(event->attr.wakeup_watermark, 4000);
}

TEST(a_wrong_data_offset_or_size_is_an_error_and_the_ring_is_unmapped)
{
    open_with(WHAT(.period = 1), NULL);
    fake.data_offset_skew = 4096;
    assert_fails(try_map(4096), EPROTO, "at offset 8192");
    fake.data_offset_skew = 0;
    fake.data_size_skew = 4096;
    assert_fails(try_map(4096), EPROTO, "placed 8192 bytes");
    assert_int_equal(fake.locked, 0);
}

TEST(the_limit_on_locked_memory_is_explained)
{
    fake_file("/proc/sys/kernel/perf_event_mlock_kb", "516\n");
    fake.lockable = 4096;
    open_with(WHAT(.period = 1), NULL);
    assert_fails(try_map(0), EPERM, "516 KiB for each CPU");
    assert_contains(rig.error.cause, "plus 64 KiB");
    assert_contains(rig.error.remedy, "ulimit -l");
    fake.map_errno = ENOMEM;
    assert_fails(try_map(0), ENOMEM, "cannot map a ring of 128 KiB");
}

TEST(an_inherited_event_has_a_ring_only_on_one_cpu)
{
    open_with(WHAT(.period = 1), HOW(.inherit = RINGTAIL_INHERIT_ALL));
    assert_fails(try_map(0), EINVAL, "only on one CPU");
    assert_ok(try_open_at(WHAT(.period = 1), 0, 1, HOW(.inherit = RINGTAIL_INHERIT_ALL)));
    assert_ok(try_map(0));
}

TEST(consuming_gives_the_kernel_its_room_back)
{
    struct fake_event *event = open_and_map(0);
    for (uint64_t first = 0; first < 1000; first += 100) {
        produce(event, first, first + 100);
        expect(first, first + 100);
    }
    assert_int_equal(event->lost, 0);
}

TEST(a_kernel_ring_cannot_be_written)
{
    open_and_map(0);
    assert_int_equal(ringtail_ring_write(rig.ring, 1, 0, NULL, 0), -EINVAL);
    assert_int_equal(ringtail_ring_flush(rig.ring), -EINVAL);
}

TEST(what_is_produced_during_a_pause_is_counted_as_lost)
{
    struct ringtail_count count = {.size = sizeof count};
    struct fake_event *event = open_and_map(0);
    produce(event, 0, 2);
    assert_ok(ringtail_ring_pause(rig.ring));
    produce(event, 2, 5);
    assert_ok(ringtail_ring_resume(rig.ring));
    expect(0, 2);
    assert_ok(ringtail_event_read(rig.event, &count));
    assert_int_equal(count.lost, 3);
    assert_false(event->ring.paused);
}

TEST(an_overwrite_ring_is_mapped_read_only_and_gives_nothing_until_paused)
{
    struct fake_event *event = open_and_map(RINGTAIL_OPEN_OVERWRITE);
    assert_true(event->attr.write_backward);
    assert_int_equal(event->ring.protection, PROT_READ);
    produce(event, 0, 5);
    assert_null(next_record());
    assert_ok(ringtail_ring_pause(rig.ring));
    assert_true(event->ring.paused);
    expect(0, 5);
}

TEST(a_pause_offers_the_newest_whole_records_oldest_first_at_every_wrap_position)
{
    struct fake_event *event = open_and_map(RINGTAIL_OPEN_OVERWRITE);
    const uint64_t step = SAMPLES_PER_PAGE + 1;
    for (uint64_t end = step; end <= 512 * step; end += step) {
        produce(event, end - step, end);
        assert_ok(ringtail_ring_pause(rig.ring));
        expect(end - SAMPLES_PER_PAGE, end);
        assert_ok(ringtail_ring_resume(rig.ring));
    }
}

TEST(a_later_pause_does_not_offer_records_again)
{
    struct fake_event *event = open_and_map(RINGTAIL_OPEN_OVERWRITE);
    produce(event, 0, 5);
    assert_ok(ringtail_ring_pause(rig.ring));
    assert_ok(ringtail_ring_resume(rig.ring));
    produce(event, 5, 8);
    assert_ok(ringtail_ring_pause(rig.ring));
    expect(5, 8);
}

TEST(pausing_a_paused_ring_keeps_what_is_unread)
{
    produce(open_and_map(RINGTAIL_OPEN_OVERWRITE), 0, 5);
    assert_ok(ringtail_ring_pause(rig.ring));
    assert_ok(ringtail_ring_pause(rig.ring));
    expect(0, 5);
}

TEST(what_a_pause_offered_survives_the_resume)
{
    struct fake_event *event = open_and_map(RINGTAIL_OPEN_OVERWRITE);
    produce(event, 0, 5);
    assert_ok(ringtail_ring_pause(rig.ring));
    assert_ok(ringtail_ring_resume(rig.ring));
    produce(event, 5, 500);
    expect(0, 5);
}

TEST(an_overwrite_ring_is_read_back_to_a_bad_size)
{
    struct ringtail_ring_stats stats = {.size = sizeof stats};
    struct fake_event *event = open_and_map(RINGTAIL_OPEN_OVERWRITE);
    produce(event, 0, 5);
    memset(event->ring.data + event->ring.control->data_head % 4096, 0, 8);
    produce(event, 5, 8);
    assert_ok(ringtail_ring_pause(rig.ring));
    expect(5, 8);
    assert_ok(ringtail_ring_stats(rig.ring, &stats));
    assert_int_equal(stats.malformed, 1);
}
