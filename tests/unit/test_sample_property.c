/* Seeded random samples, of any mix of fields, against the independent encoder. */
#include "harness.h"
#include "record/decode.h"

#define ALL_FIELDS ((UINT64_C(1) << 25) - 1)

static struct perf_event_attr attr;
static struct sample_model model;
static struct wire wire;
static uint64_t noise[256];

static void *filled(void *bytes, size_t size, uint64_t *seed)
{
    for (size_t i = 0; i < size; i += 8)
        memcpy((char *)bytes + i, &(uint64_t){random_next(seed)}, 8);
    return bytes;
}

/* Its count is a multiple of `step`. */
static struct span random_span(uint64_t *seed, size_t step)
{
    const uint64_t *start = noise + random_next(seed) % 128;
    return (struct span){start, random_next(seed) % 6 * step};
}

/* Sparse, even and dense masks are all likely. */
static uint64_t random_mask(uint64_t *seed)
{
    uint64_t first = random_next(seed);
    uint64_t second = random_next(seed);
    const uint64_t masks[] = {first & second, first, first | second};
    return masks[random_next(seed) % RT_COUNT(masks)];
}

static void generate(uint64_t seed)
{
    filled(noise, sizeof noise, &seed);
    attr = (struct perf_event_attr){.sample_type = random_mask(&seed) & ALL_FIELDS};
    attr.read_format = random_next(&seed) % 32;
    attr.branch_sample_type = random_next(&seed) % (1 << 20);
    attr.sample_regs_user = random_mask(&seed);
    attr.sample_regs_intr = random_mask(&seed);
    /* The kernel allows only one kind of weight. */
    if (attr.sample_type & PERF_SAMPLE_WEIGHT)
        attr.sample_type &= ~(uint64_t)PERF_SAMPLE_WEIGHT_STRUCT;

    filled(&model, sizeof model, &seed);
    model.counters.count = attr.read_format & PERF_FORMAT_GROUP ? 1 + model.counters.count % 5 : 1;
    model.callchain = random_span(&seed, 1);
    model.raw = random_span(&seed, 8);
    model.raw.count += 4;
    model.branches = random_span(&seed, 1);
    model.branch_counters = noise + 200;
    model.stack = random_span(&seed, 8);
    model.stack_used %= model.stack.count + 1;
    model.aux = random_span(&seed, 8);
    model.user_abi %= 3;
    model.interrupt_abi %= 3;
    use_decoder(&attr);
    wire_sample(&wire, &attr, &model);
}

#define FIELD(bit, value, otherwise) (attr.sample_type & (bit) ? (value) : (otherwise))
#define FORMAT(bit, value) (attr.read_format & (bit) ? (value) : 0)

static void check_words(const struct ringtail_record *record)
{
    const struct ringtail_sample *sample = record->sample;
    const struct identity *who = &model.identity;
    assert_int_equal(record->id, FIELD(PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER, who->id, 0));
    assert_int_equal(record->pid, FIELD(PERF_SAMPLE_TID, who->pid, -1));
    assert_int_equal(record->tid, FIELD(PERF_SAMPLE_TID, who->tid, -1));
    assert_int_equal(record->time, FIELD(PERF_SAMPLE_TIME, who->time, 0));
    assert_int_equal(record->stream_id, FIELD(PERF_SAMPLE_STREAM_ID, who->stream_id, 0));
    assert_int_equal(record->cpu, FIELD(PERF_SAMPLE_CPU, who->cpu, RINGTAIL_NO_CPU));
    assert_int_equal(sample->fields, attr.sample_type);
#define CHECK(bit, member) assert_int_equal(sample->member, FIELD(bit, model.member, 0))
    CHECK(PERF_SAMPLE_IP, ip);
    CHECK(PERF_SAMPLE_ADDR, address);
    CHECK(PERF_SAMPLE_PERIOD, period);
    CHECK(PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, weight);
    CHECK(PERF_SAMPLE_DATA_SRC, data_source);
    CHECK(PERF_SAMPLE_TRANSACTION, transaction);
    CHECK(PERF_SAMPLE_PHYS_ADDR, physical_address);
    CHECK(PERF_SAMPLE_CGROUP, cgroup);
    CHECK(PERF_SAMPLE_DATA_PAGE_SIZE, data_page_size);
    CHECK(PERF_SAMPLE_CODE_PAGE_SIZE, code_page_size);
}

/* An array is absent, or is what was written and lies inside the record. */
static void check_array(const struct ringtail_record *record, bool present, const void *items,
                        size_t count, struct span written, size_t item_size)
{
    assert_int_equal(items != NULL, present);
    assert_int_equal(count, present ? written.count : 0);
    if (!items)
        return;
    assert_in_range((uintptr_t)items - (uintptr_t)record->bytes, 8, record->size);
    assert_memory_equal(items, written.items, count * item_size);
}

static void check_values(const struct ringtail_values *values)
{
    assert_int_equal(values != NULL, FIELD(PERF_SAMPLE_READ, true, false));
    if (!values)
        return;
    const struct counters *written = &model.counters;
    struct ringtail_count count = {.size = sizeof count};
    assert_int_equal(values->count, written->count);
    for (size_t i = 0; i < written->count; i++) {
        assert_ok(ringtail_values_get(values, i, &count));
        assert_int_equal(count.value, written->each[i].value);
        assert_int_equal(count.id, FORMAT(PERF_FORMAT_ID, written->each[i].id));
        assert_int_equal(count.lost, FORMAT(ABI_FORMAT_LOST, written->each[i].lost));
        assert_int_equal(count.enabled_ns,
                         FORMAT(PERF_FORMAT_TOTAL_TIME_ENABLED, written->enabled_ns));
        assert_int_equal(count.running_ns,
                         FORMAT(PERF_FORMAT_TOTAL_TIME_RUNNING, written->running_ns));
    }
    assert_int_equal(ringtail_values_get(values, written->count, &count), -ERANGE);
}

static void check_branches(const struct ringtail_record *record)
{
    const struct ringtail_branches *branches = record->sample->branches;
    assert_int_equal(branches != NULL, FIELD(PERF_SAMPLE_BRANCH_STACK, true, false));
    if (!branches)
        return;
    bool counted = attr.branch_sample_type & ABI_BRANCH_COUNTERS;
    bool indexed = attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX;
    check_array(record, true, branches->entries, branches->count, model.branches, 24);
    check_array(record, counted, branches->counters, counted ? branches->count : 0,
                (struct span){model.branch_counters, model.branches.count}, 8);
    assert_int_equal(branches->hardware_index, indexed ? model.hardware_index : 0);
}

static void check_registers(const struct ringtail_registers *registers, uint64_t abi, uint64_t mask,
                            const uint64_t *written)
{
    assert_int_equal(registers ? registers->bits : 0, 32 * abi);
    for (unsigned number = 0; registers && number < 64; number++) {
        uint64_t value = written[number];
        assert_int_equal(ringtail_registers_get(registers, number, &value), mask >> number & 1);
        assert_int_equal(value, written[number]);
    }
}

static void check_record(const struct ringtail_record *record)
{
    const struct ringtail_sample *sample = record->sample;
    const uint64_t type = attr.sample_type;
    assert_int_equal(record->kind, RINGTAIL_RECORD_SAMPLE);
    assert_int_equal(record->size, wire.size);
    check_words(record);
    check_values(sample->values);
    check_branches(record);
    check_array(record, type & PERF_SAMPLE_CALLCHAIN, sample->callchain, sample->callchain_count,
                model.callchain, 8);
    check_array(record, type & PERF_SAMPLE_RAW, sample->raw, sample->raw_size, model.raw, 1);
    check_array(record, type & PERF_SAMPLE_AUX, sample->aux, sample->aux_size, model.aux, 1);
    check_array(record, (type & PERF_SAMPLE_STACK_USER) && model.stack.count, sample->stack,
                sample->stack_size, (struct span){model.stack.items, model.stack_used}, 1);
    check_registers(sample->user_registers, FIELD(PERF_SAMPLE_REGS_USER, model.user_abi, 0),
                    attr.sample_regs_user, model.user_registers);
    check_registers(sample->interrupt_registers,
                    FIELD(PERF_SAMPLE_REGS_INTR, model.interrupt_abi, 0), attr.sample_regs_intr,
                    model.interrupt_registers);
}

/* The copy ends where its allocation does, so that AddressSanitizer sees any read past it. */
static int decode_copy(uint8_t **copy, size_t offset, size_t size,
                       const struct ringtail_record **record)
{
    *copy = malloc(offset + size);
    memcpy(*copy + offset, wire.bytes, size);
    return ringtail_decoder_decode(rig.decoder, *copy + offset, size, record, NULL);
}

TEST(any_mix_of_fields_decodes_to_what_was_encoded_at_any_alignment)
{
    for (uint64_t seed = 0; seed < 8000; seed++) {
        RT_SCOPED_FREE uint8_t *copy = NULL;
        const struct ringtail_record *record;
        generate(seed);
        assert_ok(decode_copy(&copy, seed % 8, wire.size, &record));
        check_record(record);
    }
}

TEST(a_copy_keeps_every_field_after_the_original_is_gone)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        struct ringtail_record *copy;
        generate(seed);
        assert_ok(ringtail_record_copy(decode(&wire), &copy));
        ringtail_decoder_free(RT_TAKE(rig.decoder));
        memset(wire.bytes, 0, wire.size);
        check_record(copy);
        ringtail_record_free(copy);
    }
}

TEST(the_time_and_id_found_without_decoding_are_the_decoded_ones)
{
    for (uint64_t seed = 0; seed < 2000; seed++) {
        struct rt_layout layout;
        struct perf_event_header header;
        generate(seed);
        if (seed % 2) {
            attr.sample_id_all = 1;
            use_decoder(&attr);
            wire_begin(&wire, PERF_RECORD_SWITCH, 0);
            wire_trailer(&wire, &attr, model.identity);
        }
        assert_ok(rt_layout_init(&layout, &attr, &rig.error));
        memcpy(&header, wire.bytes, sizeof header);
        assert_int_equal(decode(&wire)->time, FIELD(PERF_SAMPLE_TIME, model.identity.time, 0));
        assert_int_equal(rt_decode_time(&layout, &header, wire.bytes), decode(&wire)->time);
        assert_int_equal(rt_decode_id(&layout, &header, wire.bytes), decode(&wire)->id);
    }
}

TEST(every_truncation_is_an_error_whatever_the_header_says)
{
    for (uint64_t seed = 0; seed < 200; seed++) {
        generate(seed);
        const size_t whole = wire.size;
        for (size_t size = 1; size < whole; size++) {
            RT_SCOPED_FREE uint8_t *honest = NULL;
            RT_SCOPED_FREE uint8_t *lying = NULL;
            const struct ringtail_record *record;
            wire_resize(&wire, size);
            assert_int_equal(decode_copy(&honest, 0, size, &record), -EBADMSG);
            wire_resize(&wire, whole);
            assert_int_equal(decode_copy(&lying, 0, size, &record), -EBADMSG);
            assert_null(record);
        }
    }
}

TEST(bytes_left_over_are_an_error)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        generate(seed);
        wire_bytes(&wire, noise, 1 + seed % 16);
        assert_fails(try_decode(&wire), EBADMSG, "left over");
    }
}

TEST(a_damaged_record_of_any_type_is_refused_or_can_be_formatted)
{
    size_t accepted = 0;
    for (uint64_t seed = 0; seed < 6000; seed++) {
        RT_SCOPED_FREE uint8_t *copy = NULL;
        const struct ringtail_record *record;
        uint64_t damage = seed;
        generate(seed);
        attr.sample_id_all = seed & 1;
        attr.build_id = 1;
        use_decoder(&attr);
        if (seed % 3)
            memcpy(wire.bytes, &(uint32_t){random_next(&damage) % 25}, sizeof(uint32_t));
        uint64_t choice = random_next(&damage);
        wire.bytes[choice % wire.size] = choice >> 56;
        int result = decode_copy(&copy, seed % 8, wire.size, &record);
        assert_true(result == 0 || result == -EBADMSG);
        if (result == 0) {
            accepted++;
            assert_true(ringtail_record_format(record, NULL, 0) > 0);
        }
    }
    assert_in_range(accepted, 1000, 5000);
}
