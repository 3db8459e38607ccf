/* Time order across rings, on rings in user memory. */
#include "harness.h"
#include "session/merge.h"

#define RINGS 256
#define RECORD_BYTES 24

struct body {
    uint64_t time;
    uint64_t tag;
};

static struct rt_source sources[RINGS];
static struct rt_merge merge;

static uint64_t time_of(const struct perf_event_header *header, const void *bytes, void *context)
{
    (void)context;
    return ((const struct body *)((const char *)bytes + sizeof *header))->time;
}

static void release_all(void)
{
    rt_vector_each(source, &merge.sources) {
        ringtail_ring_free((*source)->ring);
        rt_source_free(*source);
    }
    rt_merge_free(&merge);
    merge = (struct rt_merge){0};
}

static void use_rings(size_t count)
{
    release_all();
    for (size_t i = 0; i < count; i++) {
        sources[i] = (struct rt_source){.time_of = time_of};
        assert_ok(ringtail_ring_create(4096, &sources[i].ring, &rig.error));
        assert_ok(rt_merge_add(&merge, &sources[i]));
    }
}

static void put(size_t ring, uint64_t time, uint64_t tag)
{
    const struct body body = {time, tag};
    assert_ok(ringtail_ring_write(sources[ring].ring, 1, 0, &body, sizeof body));
}

static bool take(struct rt_merged *merged, struct body *body)
{
    if (!rt_merge_peek(&merge, merged))
        return false;
    memcpy(body, (const char *)merged->bytes + 8, sizeof *body);
    rt_merge_consume(&merge);
    return true;
}

/* The tags, which are letters, of what a round gives. A late record has "!" after it. */
static const char *round_to(uint64_t horizon)
{
    static char tags[512];
    char *at = tags;
    struct rt_merged merged;
    struct body body;
    assert_ok(rt_merge_scan(&merge, horizon));
    while (take(&merged, &body)) {
        *at++ = (char)body.tag;
        if (merged.late)
            *at++ = '!';
    }
    *at = '\0';
    return tags;
}

TEST(records_newer_than_the_horizon_wait_for_older_ones_for_any_number_of_rounds)
{
    use_rings(2);
    put(0, 10, 'a');
    put(0, 30, 'c');
    assert_string_equal(round_to(10), "a");
    assert_string_equal(round_to(15), "");
    assert_string_equal(round_to(19), "");
    put(1, 20, 'b');
    assert_string_equal(round_to(30), "bc");
}

TEST(inversions_inside_a_ring_are_repaired_also_across_rounds)
{
    use_rings(1);
    put(0, 20, 'b');
    put(0, 10, 'a');
    put(0, 40, 'd');
    assert_string_equal(round_to(25), "ab");
    put(0, 30, 'c');
    assert_string_equal(round_to(50), "cd");
}

TEST(a_record_that_jumped_the_queue_does_not_release_those_before_it)
{
    use_rings(1);
    put(0, 20, 'b');
    put(0, 10, 'a');
    assert_string_equal(round_to(10), "a");
    assert_int_equal(sources[0].ring->memory.control->data_tail, 0);
    assert_string_equal(round_to(20), "b");
    assert_int_equal(sources[0].ring->memory.control->data_tail, 2 * RECORD_BYTES);
}

TEST(ties_keep_ring_order_and_the_first_ring_wins)
{
    use_rings(2);
    put(1, 10, 'd');
    put(1, 10, 'e');
    put(0, 20, 'f');
    put(0, 10, 'a');
    put(0, 10, 'b');
    put(0, 10, 'c');
    assert_string_equal(round_to(20), "abcdef");
}

TEST(a_record_later_than_the_margin_is_delivered_and_marked)
{
    use_rings(2);
    put(0, 20, 'a');
    assert_string_equal(round_to(20), "a");
    put(1, 19, 'b');
    put(1, 20, 'c');
    assert_string_equal(round_to(20), "b!c");
}

TEST(a_record_without_a_time_stays_behind_the_one_before_it)
{
    use_rings(2);
    put(0, 20, 'b');
    put(0, 0, 'c');
    put(1, 10, 'a');
    put(1, 21, 'd');
    assert_string_equal(round_to(30), "abcd");
}

TEST(a_filling_ring_overrides_the_margin_and_keeps_the_order)
{
    const uint64_t kept = 4096 / 4 / RECORD_BYTES;
    use_rings(2);
    put(0, 1000, 'a');
    put(0, 5000, 'z');
    for (uint64_t i = 1; i <= kept; i++)
        put(1, 1000 + i, 'x');
    assert_string_equal(round_to(0), "");
    put(1, 2000, 'x');
    put(1, 2001, 'x');
    assert_string_equal(round_to(0), "axx");
    assert_int_equal(rt_merge_held_bytes(&merge), kept * RECORD_BYTES);
}

TEST(a_ring_that_grows_never_overrides_the_margin)
{
    use_rings(1);
    sources[0].grows = true;
    for (uint64_t i = 1; i <= 150; i++)
        put(0, i, 'x');
    assert_string_equal(round_to(0), "");
}

TEST(room_of_records_that_jumped_is_released_though_a_newer_one_is_held)
{
    use_rings(1);
    put(0, 500, 'y');
    for (uint64_t i = 1; i <= 150; i++)
        put(0, i, 'x');
    put(0, 1000, 'z');
    assert_int_equal(strlen(round_to(600)), 151);
    assert_int_equal(rt_merge_held_bytes(&merge), RECORD_BYTES);
}

TEST(malformed_bytes_do_not_stall_the_merge)
{
    const uint64_t zeros[2] = {0};
    use_rings(1);
    put(0, 10, 'a');
    rt_ring_append(sources[0].ring, zeros, sizeof zeros);
    assert_string_equal(round_to(5), "");
    put(0, 20, 'b');
    assert_string_equal(round_to(20), "ab");
    rt_ring_append(sources[0].ring, zeros, sizeof zeros);
    assert_string_equal(round_to(20), "");
    assert_int_equal(sources[0].ring->malformed, 2);
    assert_int_equal(sources[0].ring->tail, rt_ring_head(&sources[0].ring->memory));
}

struct order {
    uint64_t count;
    uint64_t tag_sum;
    uint64_t time;
    /* By ring, for ties. */
    struct body last[RINGS];
};

static void check_round(struct order *order, uint64_t horizon, uint64_t most)
{
    struct rt_merged merged;
    struct body body;
    assert_ok(rt_merge_scan(&merge, horizon));
    for (uint64_t i = 0; i < most && take(&merged, &body); i++) {
        struct body *last = &order->last[merged.source - sources];
        assert_in_range(body.time, order->time, horizon);
        assert_true(body.time > last->time || body.tag > last->tag);
        assert_false(merged.late);
        *last = body;
        order->time = body.time;
        order->count++;
        order->tag_sum += body.tag;
    }
}

TEST(records_of_256_rings_that_arrive_within_the_margin_merge_in_order)
{
    const uint64_t margin = 50;
    const uint64_t total = 100000;
    for (uint64_t seed = 1; seed <= 3; seed++) {
        uint64_t random = seed;
        uint64_t now = 1000;
        struct order order = {0};
        use_rings(RINGS);
        for (uint64_t tag = 1; tag <= total; tag++) {
            now += random_next(&random) % 2;
            uint64_t delay = random_next(&random) % margin;
            put(random_next(&random) % RINGS, now - delay, tag);
            /* Some rounds end early, as when a callback asks for it. */
            if (tag % 200 == 0)
                check_round(&order, now - margin, tag % 600 ? total : random_next(&random) % 100);
        }
        check_round(&order, now, total);
        assert_int_equal(order.count, total);
        assert_int_equal(order.tag_sum, total * (total + 1) / 2);
    }
    release_all();
}
