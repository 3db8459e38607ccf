/* How the public decoder finds a record's event. */
#include "harness.h"

static struct wire wire;

static struct perf_event_attr attr_with(uint64_t fields)
{
    return (struct perf_event_attr){
        .size = sizeof(struct perf_event_attr), .sample_type = fields, .sample_id_all = 1};
}

static int add(struct perf_event_attr attr, uint64_t id)
{
    if (!rig.decoder)
        assert_ok(ringtail_decoder_create(&rig.decoder));
    return ringtail_decoder_add(rig.decoder, &attr, (uint64_t[]){id, id + 1}, 2, &rig.error);
}

static void encode(struct perf_event_attr attr, uint64_t id)
{
    wire_sample(&wire, &attr, &(struct sample_model){.identity.id = id, .ip = 5, .address = 6});
}

TEST(each_record_is_decoded_with_the_layout_of_its_own_event)
{
    const struct perf_event_attr first = attr_with(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP);
    const struct perf_event_attr second =
        attr_with(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
    assert_int_equal(add(first, 10), 0);
    assert_int_equal(add(second, 20), 1);
    encode(first, 11);
    assert_int_equal(decode(&wire)->event, 0);
    assert_int_equal(decode(&wire)->sample->ip, 5);
    encode(second, 20);
    assert_int_equal(decode(&wire)->event, 1);
    assert_int_equal(decode(&wire)->sample->address, 6);
    wire_begin(&wire, PERF_RECORD_SWITCH, 0);
    wire_trailer(&wire, &second, (struct identity){.id = 21, .time = 9});
    assert_int_equal(decode(&wire)->event, 1);
    assert_int_equal(decode(&wire)->time, 9);
}

TEST(events_with_the_id_at_the_same_place_need_no_identifier)
{
    const uint64_t shared = PERF_SAMPLE_IP | PERF_SAMPLE_ID | PERF_SAMPLE_CPU;
    assert_ok(add(attr_with(shared), 10));
    assert_ok(add(attr_with(shared | PERF_SAMPLE_PERIOD), 20));
    encode(attr_with(shared | PERF_SAMPLE_PERIOD), 20);
    assert_int_equal(decode(&wire)->event, 1);
}

TEST(events_whose_ids_cannot_be_found_are_refused)
{
    assert_ok(add(attr_with(PERF_SAMPLE_ID), 10));
    assert_fails(add(attr_with(PERF_SAMPLE_ID | PERF_SAMPLE_IP), 20), EINVAL, "same place");
    assert_fails(add(attr_with(PERF_SAMPLE_ID | PERF_SAMPLE_CPU), 20), EINVAL, "same place");
    assert_contains(rig.error.remedy, "PERF_SAMPLE_IDENTIFIER");
}

TEST(an_unknown_id_is_an_error_that_names_it)
{
    assert_ok(add(attr_with(PERF_SAMPLE_IDENTIFIER), 10));
    encode(attr_with(PERF_SAMPLE_IDENTIFIER), 12345);
    assert_fails(try_decode(&wire), ENOENT, "12345");
}

TEST(an_id_that_was_just_looked_up_follows_a_later_add)
{
    const struct perf_event_attr attr = attr_with(PERF_SAMPLE_IDENTIFIER);
    assert_ok(add(attr, 10));
    encode(attr, 20);
    assert_fails(try_decode(&wire), ENOENT, "20");
    assert_fails(try_decode(&wire), ENOENT, "20");
    assert_int_equal(add(attr, 20), 1);
    assert_int_equal(decode(&wire)->event, 1);
    assert_int_equal(add(attr, 20), 2);
    assert_int_equal(decode(&wire)->event, 2);
}

TEST(a_record_with_id_zero_belongs_to_none_of_several_events)
{
    assert_ok(add(attr_with(PERF_SAMPLE_IDENTIFIER), 10));
    assert_ok(add(attr_with(PERF_SAMPLE_IDENTIFIER), 20));
    encode(attr_with(PERF_SAMPLE_IDENTIFIER), 0);
    assert_int_equal(decode(&wire)->event, RINGTAIL_NO_EVENT);
}

TEST(a_decoder_without_events_decodes_nothing)
{
    assert_ok(ringtail_decoder_create(&rig.decoder));
    encode(attr_with(0), 0);
    assert_fails(try_decode(&wire), ENOENT, "no event");
}

TEST(fields_newer_than_the_library_are_refused)
{
    struct perf_event_attr attr = attr_with(UINT64_C(1) << 40);
    assert_fails(add(attr, 10), EOPNOTSUPP, "sample fields 0x10000000000");
    attr = attr_with(0);
    attr.read_format = 1 << 5;
    assert_fails(add(attr, 10), EOPNOTSUPP, "read format 0x20");
}

TEST(a_failed_add_leaves_the_decoder_as_it_was)
{
    const struct perf_event_attr attr = attr_with(PERF_SAMPLE_IDENTIFIER);
    uint64_t ids[100];
    for (size_t i = 0; i < RT_COUNT(ids); i++)
        ids[i] = 100 + i;
    assert_ok(add(attr, 10));
    fake.failing_allocation = fake.allocations + 2;
    assert_fails(ringtail_decoder_add(rig.decoder, &attr, ids, RT_COUNT(ids), &rig.error), ENOMEM,
                 "memory");
    assert_int_equal(add(attr, 20), 1);
    encode(attr, ids[0]);
    assert_int_equal(try_decode(&wire), -ENOENT);
}

TEST(only_the_first_record_of_a_buffer_is_decoded)
{
    const struct ringtail_record *record;
    assert_ok(add(attr_with(PERF_SAMPLE_IP), 10));
    encode(attr_with(PERF_SAMPLE_IP), 0);
    assert_ok(ringtail_decoder_decode(rig.decoder, wire.bytes, 1000, &record, &rig.error));
    assert_int_equal(record->size, wire.size);
}

TEST(a_header_that_gives_less_than_its_own_size_is_malformed)
{
    const struct ringtail_record *record;
    assert_ok(add(attr_with(0), 10));
    for (size_t size = 0; size < sizeof(struct perf_event_header); size++) {
        wire_begin(&wire, 40, 0);
        wire_resize(&wire, size);
        assert_fails(ringtail_decoder_decode(rig.decoder, wire.bytes, 64, &record, &rig.error),
                     EBADMSG, "no whole record");
    }
}
