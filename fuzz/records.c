/* The decoder, on any layout, and everything that takes a decoded record. */
#include <linux/perf_event.h>

#include "fuzz.h"
#include "support/seeds.h"

static void touch_words(const ringtail_word *words, size_t count)
{
    fuzz_touch(words, count * sizeof *words);
}

static void touch_values(const struct ringtail_values *values)
{
    struct ringtail_count count = {0};
    for (size_t i = 0; values && i <= values->count; i++)
        fuzz_require((ringtail_values_get(values, i, &count) == 0) == (i < values->count));
}

static void touch_sample(const struct ringtail_sample *sample)
{
    touch_values(sample->values);
    fuzz_touch(sample->raw, sample->raw_size);
    fuzz_touch(sample->aux, sample->aux_size);
    fuzz_touch(sample->stack, sample->stack_size);
    fuzz_require(sample->stack_size <= sample->stack_capacity);
    for (struct ringtail_callchain_run run = {0}; ringtail_callchain_next(sample, &run);)
        touch_words(run.addresses, run.count);
    if (sample->branches) {
        touch_words(sample->branches->entries, 3 * sample->branches->count);
        touch_words(sample->branches->counters, sample->branches->count);
    }
    uint64_t value;
    for (unsigned number = 0; number <= 64; number += 8) {
        ringtail_registers_get(sample->user_registers, number - 1, &value);
        ringtail_registers_get(sample->interrupt_registers, number - 1, &value);
    }
}

static void touch_record(const struct ringtail_record *record)
{
    if (record->kind == RINGTAIL_RECORD_SAMPLE) {
        touch_sample(record->sample);
    } else if (record->kind == RINGTAIL_RECORD_READ) {
        touch_values(record->values);
    } else if (record->kind == RINGTAIL_RECORD_MAPPING) {
        fuzz_require(record->mapping->build_id_size <= 20);
        fuzz_touch(record->mapping->build_id, record->mapping->build_id_size);
    } else if (record->kind == RINGTAIL_RECORD_TEXT_POKE) {
        fuzz_touch(record->text_poke->old_bytes, record->text_poke->old_size);
        fuzz_touch(record->text_poke->new_bytes, record->text_poke->new_size);
    } else if (record->kind == RINGTAIL_RECORD_NAMESPACES) {
        touch_words(record->namespaces->entries, 2 * record->namespaces->count);
    } else if (record->kind == RINGTAIL_RECORD_DEFERRED_CALLCHAIN) {
        touch_words(record->deferred_callchain->addresses, record->deferred_callchain->count);
    }
}

/* A copy has its own allocation, so reading past one record is noticed even if another follows. */
static void check_record(const struct ringtail_record *record)
{
    struct ringtail_record *copy;
    fuzz_require(ringtail_record_copy(record, &copy) == 0);
    touch_record(copy);
    char text[512];
    char start[24];
    const size_t length = ringtail_record_format(record, text, sizeof text);
    fuzz_require(ringtail_record_format(copy, start, sizeof start) == length);
    fuzz_require(strncmp(text, start, sizeof start - 1) == 0);
    for (const char *at = text; *at; at++)
        fuzz_require(*at >= ' ' && *at <= '~');
    ringtail_record_free(copy);
}

static void add_events(struct ringtail_decoder *decoder, const struct record_seed *seed)
{
    struct perf_event_attr attr = {
        .size = sizeof attr,
        .sample_period = seed->period,
        .sample_type = seed->sample_type,
        .read_format = seed->read_format,
        .branch_sample_type = seed->branch_sample_type,
        .sample_regs_user = seed->user_registers,
        .sample_regs_intr = seed->interrupt_registers,
        .sample_id_all = seed->sample_id_all,
        .build_id = seed->build_id,
    };
    ringtail_decoder_add(decoder, &attr, NULL, 0, NULL);
    attr.sample_type ^= PERF_SAMPLE_CALLCHAIN;
    if (seed->other_id)
        ringtail_decoder_add(decoder, &attr, &(uint64_t){seed->other_id}, 1, NULL);
}

static void decode_all(struct rt_cursor input)
{
    struct record_seed seed;
    rt_cursor_copy(&input, &seed, sizeof seed);
    struct ringtail_decoder *decoder;
    fuzz_require(ringtail_decoder_create(&decoder) == 0);
    add_events(decoder, &seed);
    struct ringtail_error error = {0};
    const struct ringtail_record *record;
    while (ringtail_decoder_decode(decoder, input.at, rt_cursor_left(&input), &record, &error) ==
           0) {
        fuzz_require(record->size > 0 && rt_cursor_bytes(&input, record->size));
        check_record(record);
    }
    fuzz_require(error.code < 0 && error.cause[0]);
    ringtail_decoder_free(decoder);
}

FUZZ_TARGET(decode_all, "records")
