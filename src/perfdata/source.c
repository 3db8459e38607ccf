#include "perfdata/source.h"

#include "base/error.h"
#include "base/macros.h"
#include "perfdata/events.h"

/* Where the size of a build id is in PERF_RECORD_MMAP2, or else the major number of a device. */
#define MAPPING_IDENTITY 40

int rt_perf_source_open(struct rt_perf_source *source, struct rt_input *input,
                        struct ringtail_error *error)
{
    *source = (struct rt_perf_source){.input = input, .order.stream = &source->stream};
    RT_TRY(rt_perf_read_header(input, &source->layout, &source->metadata, error));
    source->stream = (struct rt_perf_stream){input, source->layout.start, source->layout.end};
    return 0;
}

void rt_perf_source_free(struct rt_perf_source *source)
{
    rt_perf_order_free(&source->order);
    rt_perf_stream_free(&source->stream);
    ringtail_decoder_free(source->decoder);
    rt_perf_metadata_free(&source->metadata);
    rt_map_free(&source->counts);
    rt_vector_free(&source->deltas);
}

static int teach_event(struct rt_perf_source *source, struct ringtail_error *error)
{
    const struct rt_perf_event *event = &source->metadata.events.items[source->events_taught];
    union rt_attr attr = event->attr;
    source->timed |= attr.fields.sample_id_all && (attr.fields.sample_type & PERF_SAMPLE_TIME);
    source->asks_for_build_ids |= attr.fields.build_id;
    /* What perf makes up has the first event's layout, whichever asked. See mend_mapping(). */
    attr.fields.build_id = 1;
    /* A lone event owns every record, as perf has it. */
    const size_t id_count = source->metadata.events.count > 1 ? event->ids.count : 0;
    struct ringtail_error cause = {.size = sizeof cause};
    const int result =
        ringtail_decoder_add(source->decoder, &attr.fields, event->ids.items, id_count, &cause);
    if (result < 0)
        return rt_fail(error, result == -EINVAL ? -EBADMSG : result, "cannot read %s: %s",
                       source->input->name, cause.cause);
    source->events_taught++;
    return 0;
}

static int teach_events(struct rt_perf_source *source, struct ringtail_error *error)
{
    /* The first is no longer alone, so its ids count after all. */
    if (source->events_taught <= 1) {
        ringtail_decoder_free(RT_TAKE(source->decoder));
        source->events_taught = 0;
        RT_TRY_MEMORY(error, ringtail_decoder_create(&source->decoder));
    }
    while (source->events_taught < source->metadata.events.count)
        RT_TRY(teach_event(source, error));
    return 0;
}

/*
 * The kernel can leak the bit that says "build id" to events that did not ask, and perf inject sets
 * it without any having asked. No disk has the major number 16 or 20, which are the usual sizes.
 */
static void mend_mapping(const struct rt_perf_source *source, struct rt_perf_raw *raw)
{
    if (raw->header.type != PERF_RECORD_MMAP2 || raw->header.size <= MAPPING_IDENTITY ||
        source->asks_for_build_ids || raw->bytes[MAPPING_IDENTITY] == 16 ||
        raw->bytes[MAPPING_IDENTITY] == RT_PERF_BUILD_ID_BYTES)
        return;
    raw->header.misc &= (uint16_t)~PERF_RECORD_MISC_MMAP_BUILD_ID;
    memcpy(raw->bytes, &raw->header, sizeof raw->header);
}

static uint64_t time_of(const struct ringtail_record *record)
{
    return record->time == UINT64_MAX ? 0 : record->time;
}

static int enqueue(struct rt_perf_source *source, struct rt_perf_raw *raw)
{
    const struct ringtail_record *record;
    if (!source->decoder ||
        ringtail_decoder_decode(source->decoder, raw->bytes, raw->header.size, &record, NULL) < 0) {
        source->undecodable++;
        return 0;
    }
    source->in_round |= record->kind == RINGTAIL_RECORD_SAMPLE;
    return rt_perf_order_add(&source->order, raw, source->timed ? time_of(record) : 0);
}

static int take_payload(struct rt_perf_source *source, const struct rt_perf_raw *raw)
{
    struct rt_cursor body = rt_cursor_over(raw->bytes, raw->header.size);
    rt_cursor_bytes(&body, sizeof raw->header);
    const bool is_aux = raw->header.type == RT_PERF_AUX_TRACE;
    const uint64_t size = is_aux ? rt_cursor_u64(&body) : rt_cursor_u32(&body);
    if (body.failed || !raw->offset)
        return -EBADMSG;
    RT_SCOPED_VECTOR rt_bytes bytes = {0};
    RT_TRY(rt_perf_stream_payload(&source->stream, size,
                                  is_aux || size > RT_PERF_SECTION_LIMIT ? NULL : &bytes));
    source->aux_bytes += is_aux ? size : 0;
    const int result = is_aux ? 0
                              : rt_perf_read_tracing_data(&source->metadata,
                                                          rt_cursor_over(bytes.items, bytes.count));
    source->layout.sections_damaged |= result == -EBADMSG;
    return result == -EBADMSG ? 0 : result;
}

static int take_raw(struct rt_perf_source *source, struct rt_perf_raw *raw)
{
    const uint32_t type = raw->header.type;
    if (type < RT_RECORD_FIRST_TOOL_TYPE) {
        mend_mapping(source, raw);
        return enqueue(source, raw);
    }
    if (type == RT_PERF_TRACING_DATA || type == RT_PERF_AUX_TRACE)
        return take_payload(source, raw);
    if (type == RT_PERF_ROUND) {
        rt_perf_order_end_round(&source->order);
        source->has_rounds |= source->in_round;
        source->in_round = false;
        return 0;
    }
    const int result =
        rt_perf_read_tool_record(&source->metadata, rt_cursor_over(raw->bytes, raw->header.size));
    if (result != -EBADMSG || type == RT_PERF_ATTR)
        return result;
    source->layout.sections_damaged = true;
    return 0;
}

static int end(struct rt_perf_source *source, int fault, struct ringtail_error *error)
{
    if ((fault && fault != -ENODATA && fault != -EBADMSG) || source->metadata.events.count == 0)
        return rt_perf_fail_event(source->input, fault ?: -ENODATA, error);
    source->fault = fault;
    /*
     * Nothing marks the end of a pipe, but perf record ends its last round before it leaves. perf
     * inject, which is what puts build ids in a pipe, does not.
     */
    source->layout.unfinished |= source->layout.piped && source->has_rounds && source->in_round &&
                                 source->metadata.build_ids.all.count == 0;
    source->ended = true;
    rt_perf_order_end(&source->order);
    return 0;
}

static int read_one(struct rt_perf_source *source, struct ringtail_error *error)
{
    struct rt_perf_raw raw;
    int result = rt_perf_stream_next(&source->stream, &raw);
    if (result <= 0)
        return end(source, result, error);
    if (raw.header.type < RT_RECORD_FIRST_TOOL_TYPE &&
        source->events_taught < source->metadata.events.count)
        RT_TRY(teach_events(source, error));
    result = take_raw(source, &raw);
    return result < 0 ? end(source, result, error) : 0;
}

/* Samples hold running totals, each of one counter on one CPU, and of one thread if inherited. */
static int find_deltas(struct rt_perf_source *source, const struct perf_event_attr *attr)
{
    const struct ringtail_record *record = &source->record;
    source->values = *source->sample.values;
    source->sample.values = &source->values;
    source->deltas.count = 0;
    /* No real file has this many counters. */
    if (source->counts.count > RT_PERF_ID_LIMIT)
        rt_map_free(&source->counts);
    struct ringtail_count count = {.size = sizeof count};
    for (size_t i = 0; ringtail_values_get(&source->values, i, &count) == 0; i++) {
        const uint64_t thread = attr->inherit ? (uint32_t)record->tid : 0;
        const uint64_t last = rt_subtract_or_zero(rt_map_get(&source->counts, count.id, thread), 1);
        RT_TRY(rt_vector_push(&source->deltas, count.value - (count.value >= last ? last : 0)));
        RT_TRY(rt_map_put(&source->counts, count.id, thread, RT_MAX(count.value + 1, 1)));
    }
    if (source->deltas.count == 0)
        return 0;
    if (rt_perf_leads(&source->metadata, (size_t)record->event, source->deltas.count - 1)) {
        source->values.deltas = source->deltas.items;
        source->sample.period = source->deltas.items[0];
    }
    return 0;
}

static int complete_sample(struct rt_perf_source *source)
{
    struct ringtail_record *record = &source->record;
    record->event = RT_MAX(record->event, 0);
    const struct perf_event_attr *attr = &source->metadata.events.items[record->event].attr.fields;
    source->sample = *record->sample;
    record->sample = &source->sample;
    if (!(attr->sample_type & PERF_SAMPLE_PERIOD))
        source->sample.period = rt_perf_usual_period(attr);
    return source->sample.values && (attr->read_format & PERF_FORMAT_ID) ? find_deltas(source, attr)
                                                                         : 0;
}

/* Gives 1 if `source->record` is now the oldest that was waiting. */
static int take_oldest(struct rt_perf_source *source)
{
    struct rt_perf_raw raw = {0};
    size_t size;
    RT_TRY(rt_perf_order_take(&source->order, &raw.bytes, &size));
    memcpy(&raw.header, raw.bytes, sizeof raw.header);
    raw.header.size = (uint16_t)size;
    mend_mapping(source, &raw);
    const struct ringtail_record *decoded;
    if (ringtail_decoder_decode(source->decoder, raw.bytes, size, &decoded, NULL) < 0) {
        source->undecodable++;
        return 0;
    }
    struct ringtail_record *record = &source->record;
    *record = *decoded;
    record->time = time_of(decoded);
    record->synthetic = source->timed && !record->time && record->kind != RINGTAIL_RECORD_SAMPLE;
    record->late = source->timed && record->time && record->time < source->time;
    source->late += record->late;
    source->time = RT_MAX(source->time, record->time);
    if (record->kind == RINGTAIL_RECORD_SAMPLE)
        RT_TRY(complete_sample(source));
    return 1;
}

int rt_perf_source_next(struct rt_perf_source *source, const struct ringtail_record **record,
                        struct ringtail_error *error)
{
    *record = &source->record;
    for (;;) {
        if (rt_perf_order_is_ready(&source->order)) {
            const int result = take_oldest(source);
            if (result != 0)
                return result < 0 ? rt_input_fail(source->input, result, error) : 1;
        } else if (source->ended) {
            return 0;
        } else {
            RT_TRY(read_one(source, error));
        }
    }
}
