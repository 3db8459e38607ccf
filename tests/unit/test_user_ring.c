/* The reader and the writer, on rings in user memory. */
#include "harness.h"
#include "ring/ring.h"

#define BYTES 4096
#define TYPE RINGTAIL_FIRST_USER_TYPE

static uint8_t pattern[1 << 16];

static void create(size_t bytes)
{
    uint64_t seed = 7;
    for (size_t i = 0; i < sizeof pattern; i++)
        pattern[i] = random_next(&seed) | 1;
    ringtail_ring_free(rig.ring);
    assert_ok(ringtail_ring_create(bytes, &rig.ring, &rig.error));
}

static struct ringtail_ring_stats stats(void)
{
    struct ringtail_ring_stats result = {.size = sizeof result};
    assert_ok(ringtail_ring_stats(rig.ring, &result));
    return result;
}

/* `size` includes the header. */
static int put(size_t size)
{
    return ringtail_ring_write(rig.ring, TYPE, 0, pattern, size - 8);
}

static const void *peek(uint32_t type, size_t size)
{
    const void *bytes;
    assert_int_equal(ringtail_ring_peek(rig.ring, &bytes), size);
    const struct perf_event_header *header = bytes;
    assert_int_equal(header->type, type);
    assert_int_equal(header->size, size);
    return header + 1;
}

static void take(size_t size)
{
    assert_memory_equal(peek(TYPE, size), pattern, size - 8);
    ringtail_ring_consume(rig.ring);
}

static void take_loss(uint64_t count)
{
    assert_int_equal(((const uint64_t *)peek(PERF_RECORD_LOST, 24))[1], count);
    ringtail_ring_consume(rig.ring);
}

static bool is_empty(void)
{
    const void *bytes;
    return ringtail_ring_peek(rig.ring, &bytes) == 0;
}

TEST(a_request_rounds_up_to_a_power_of_two_of_pages)
{
    for (fake.page_size = 4096; fake.page_size <= 65536; fake.page_size *= 4) {
        const size_t page = fake.page_size;
        const size_t cases[][2] = {{0, 32}, {1, 1}, {page, 1}, {page + 1, 2}, {5 * page, 8}};
        for (size_t i = 0; i < RT_COUNT(cases); i++) {
            create(cases[i][0]);
            assert_int_equal(stats().bytes, cases[i][1] * page);
        }
    }
}

TEST(a_size_too_large_to_round_is_an_error)
{
    assert_fails(ringtail_ring_create(SIZE_MAX, &rig.ring, &rig.error), EOVERFLOW, "largest");
    assert_null(rig.ring);
}

TEST(the_ring_has_the_layout_of_the_kernel)
{
    create(BYTES);
    assert_ok(ringtail_ring_write(rig.ring, 77, 5, pattern, 16));
    const struct perf_event_mmap_page *control = rig.ring->memory.control;
    const struct perf_event_header expected = {77, 5, 24};
    assert_int_equal(control->data_size, BYTES);
    assert_int_equal(control->data_head, 24);
    assert_memory_equal((const char *)control + control->data_offset, &expected, sizeof expected);
}

TEST(the_tail_moves_only_when_a_peeked_record_is_consumed)
{
    create(BYTES);
    assert_ok(put(16));
    assert_ok(put(32));
    ringtail_ring_consume(rig.ring);
    assert_ptr_equal(peek(TYPE, 16), peek(TYPE, 16));
    assert_int_equal(rig.ring->memory.control->data_tail, 0);
    ringtail_ring_consume(rig.ring);
    ringtail_ring_consume(rig.ring);
    assert_int_equal(rig.ring->memory.control->data_tail, 16);
    take(32);
    assert_true(is_empty());
}

TEST(a_record_is_lent_in_place_unless_it_wraps)
{
    const size_t size = 136;
    create(BYTES);
    for (size_t i = 0; i < BYTES / 8; i++) {
        size_t offset = i * size % BYTES;
        pattern[100]++;
        assert_ok(put(size));
        assert_int_equal(peek(TYPE, size) == rig.ring->memory.data + offset + 8,
                         offset + size <= BYTES);
        take(size);
    }
}

TEST(the_largest_record_is_joined_when_it_wraps)
{
    create(65536);
    assert_ok(put(4000));
    take(4000);
    assert_ok(put(65528));
    take(65528);
}

TEST(positions_may_pass_the_end_of_64_bits)
{
    create(BYTES);
    rig.ring->memory.control->data_head = (uint64_t)-40;
    rt_ring_release(rig.ring, (uint64_t)-40);
    for (int i = 0; i < 3; i++)
        assert_ok(put(32));
    for (int i = 0; i < 3; i++)
        take(32);
    assert_true(is_empty());
}

TEST(records_are_padded_with_zeros_to_8_bytes)
{
    create(BYTES);
    assert_ok(put(BYTES));
    take(BYTES);
    for (size_t size = 0; size <= 16; size++) {
        uint8_t expected[16] = {0};
        size_t padded = (size + 7) / 8 * 8;
        memcpy(expected, pattern, size);
        assert_ok(ringtail_ring_write(rig.ring, TYPE, 0, size ? pattern : NULL, size));
        assert_memory_equal(peek(TYPE, 8 + padded), expected, padded);
        ringtail_ring_consume(rig.ring);
    }
}

TEST(a_bad_size_is_counted_and_passed_and_never_stalls_the_ring)
{
    const uint16_t sizes[] = {0, 4, 12, 4000};
    create(BYTES);
    for (size_t i = 0; i < RT_COUNT(sizes); i++) {
        const struct perf_event_header bad[2] = {{TYPE, 0, sizes[i]}};
        assert_ok(put(16));
        rt_ring_append(rig.ring, bad, sizeof bad);
        take(16);
        assert_true(is_empty());
        assert_int_equal(stats().malformed, i + 1);
        assert_ok(put(BYTES));
        take(BYTES);
    }
}

TEST(a_head_that_cannot_be_true_is_counted_and_passed)
{
    const uint64_t jumps[] = {4, 4, UINT64_C(3) * BYTES, (uint64_t)-64};
    create(BYTES);
    for (size_t i = 0; i < RT_COUNT(jumps); i++) {
        rig.ring->memory.control->data_head += jumps[i];
        assert_true(is_empty());
        assert_int_equal(stats().malformed, i + 1);
    }
    assert_ok(put(24));
    take(24);
}

TEST(a_full_ring_makes_the_writer_wait_100_ms_then_drop_and_count)
{
    create(BYTES);
    const uint64_t start = fake.now;
    assert_ok(put(BYTES));
    assert_int_equal(fake.now, start);
    assert_int_equal(put(8), -ENOBUFS);
    assert_in_range(fake.now - start, 100 * RT_MILLISECOND, 101 * RT_MILLISECOND);
    assert_int_equal(stats().dropped, 1);
    take(BYTES);
}

TEST(a_record_larger_than_the_ring_is_dropped_at_once)
{
    const uint64_t start = fake.now;
    create(BYTES);
    assert_int_equal(put(BYTES + 1), -EMSGSIZE);
    create(1 << 20);
    assert_int_equal(put(65529), -EMSGSIZE);
    assert_int_equal(put(SIZE_MAX), -EMSGSIZE);
    assert_int_equal(stats().dropped, 2);
    assert_int_equal(fake.now, start);
}

TEST(the_next_write_first_emits_one_lost_record_with_the_total)
{
    create(BYTES);
    assert_ok(put(BYTES - 32));
    assert_int_equal(put(64), -ENOBUFS);
    assert_int_equal(put(64), -ENOBUFS);
    assert_int_equal(put(BYTES + 8), -EMSGSIZE);
    take(BYTES - 32);
    assert_ok(put(16));
    assert_ok(put(24));
    take_loss(3);
    take(16);
    take(24);
}

TEST(a_flush_emits_the_pending_loss_and_otherwise_nothing)
{
    create(BYTES);
    assert_ok(ringtail_ring_flush(rig.ring));
    assert_true(is_empty());
    assert_ok(put(BYTES));
    assert_int_equal(put(8), -ENOBUFS);
    assert_int_equal(ringtail_ring_flush(rig.ring), -ENOBUFS);
    take(BYTES);
    assert_ok(ringtail_ring_flush(rig.ring));
    assert_ok(ringtail_ring_flush(rig.ring));
    take_loss(1);
    assert_true(is_empty());
}

TEST(growing_a_ring_keeps_records_that_wrap)
{
    create(BYTES);
    assert_ok(put(3000));
    take(3000);
    assert_ok(put(2000));
    assert_ok(rt_ring_reserve(rig.ring, 10000));
    assert_ok(put(10000));
    take(2000);
    take(10000);
}

TEST(a_user_memory_ring_cannot_be_paused)
{
    create(BYTES);
    assert_int_equal(ringtail_ring_pause(rig.ring), -EINVAL);
    assert_int_equal(ringtail_ring_resume(rig.ring), -EINVAL);
}
