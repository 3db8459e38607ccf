#include "support/test.h"

#include "base/macros.h"
#include "recorder/hits.h"

static size_t fill(struct rt_queue *queue, bool vital)
{
    size_t count = 0;
    while (rt_queue_reserve(queue, RT_BLOCK_BYTES / 2, vital))
        count++;
    return count;
}

static void a_full_queue_refuses_at_once_and_keeps_room_for_what_is_vital(void **state)
{
    (void)state;
    RT_SCOPED(rt_queue_free) struct rt_queue queue;
    rt_queue_init(&queue, 4 * RT_BLOCK_BYTES);
    assert_int_equal(fill(&queue, false), 8);
    assert_int_equal(fill(&queue, true), 8);

    rt_queue_close(&queue);
    size_t blocks = 0;
    for (struct rt_block *block = NULL; (block = rt_queue_receive(&queue, block));)
        blocks++;
    assert_int_equal(blocks, 8);
    assert_int_equal(fill(&queue, false), 8);
}

static void small_messages_share_a_block_while_the_receiver_is_behind(void **state)
{
    (void)state;
    RT_SCOPED(rt_queue_free) struct rt_queue queue;
    rt_queue_init(&queue, 2 * RT_BLOCK_BYTES);
    for (int i = 0; i < 1000; i++) {
        assert_non_null(rt_queue_reserve(&queue, 16, false));
        rt_queue_send(&queue, false);
    }
    assert_int_equal(queue.in_use, 2);
}

static void a_sample_is_queued_with_only_the_used_part_of_its_stack(void **state)
{
    (void)state;
    RT_SCOPED(rt_queue_free) struct rt_queue queue;
    rt_queue_init(&queue, RT_BLOCK_BYTES);
    char stack[] = "the stack";
    const struct ringtail_sample sample = {
        .stack = stack, .stack_size = sizeof stack, .stack_capacity = 65000};
    const struct ringtail_record record = {
        .kind = RINGTAIL_RECORD_SAMPLE, .tid = 7, .sample = &sample};
    assert_true(rt_message_send_record(&queue, &record));
    stack[0] = '\0';

    assert_in_range(queue.filling->used, sizeof sample, 1024);
    const struct ringtail_record *queued =
        &((struct rt_record_message *)queue.filling->bytes)->record;
    assert_int_equal(queued->tid, 7);
    assert_int_equal(queued->sample->stack_capacity, 65000);
    assert_string_equal(queued->sample->stack, "the stack");
}

static void hits_share_a_message_until_another_kind_a_hand_over_or_a_full_block(void **state)
{
    (void)state;
    RT_SCOPED(rt_queue_free) struct rt_queue queue;
    rt_queue_init(&queue, 3 * RT_BLOCK_BYTES);
    const struct ringtail_sample sample = {0};
    struct ringtail_record record = {.kind = RINGTAIL_RECORD_SAMPLE, .sample = &sample};
    for (; rt_hit_send(&queue, &record); record.time++) {
        if (record.time == 2)
            assert_true(rt_message_send_record(&queue, &record));
        if (record.time == 6)
            rt_queue_send(&queue, true);
    }
    rt_queue_close(&queue);

    const size_t most = (RT_BLOCK_BYTES - sizeof(struct rt_hits_message)) / sizeof(struct rt_hit);
    const size_t expected[] = {3, 0, 4, most, most};
    size_t messages = 0;
    uint64_t time = 0;
    for (struct rt_block *block = NULL; (block = rt_queue_receive(&queue, block));) {
        for (size_t at = 0; at < block->used; messages++) {
            const struct rt_hits_message *message = (const void *)(block->bytes + at);
            at += message->header.size;
            const size_t count = message->header.kind == RT_MESSAGE_HITS ? rt_hits_in(message) : 0;
            assert_int_equal(count, messages < RT_COUNT(expected) ? expected[messages] : SIZE_MAX);
            for (size_t i = 0; i < count; i++)
                assert_int_equal(message->hits[i].time, time++);
        }
    }
    assert_int_equal(messages, RT_COUNT(expected));
    assert_int_equal(time, record.time);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_refuses_at_once_and_keeps_room_for_what_is_vital),
        cmocka_unit_test(small_messages_share_a_block_while_the_receiver_is_behind),
        cmocka_unit_test(a_sample_is_queued_with_only_the_used_part_of_its_stack),
        cmocka_unit_test(hits_share_a_message_until_another_kind_a_hand_over_or_a_full_block),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
