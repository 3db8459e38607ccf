#include "record/decode.h"

#include "base/macros.h"

static enum ringtail_level level_of(uint16_t misc)
{
    switch (misc & PERF_RECORD_MISC_CPUMODE_MASK) {
    case PERF_RECORD_MISC_KERNEL:
        return RINGTAIL_LEVEL_KERNEL;
    case PERF_RECORD_MISC_USER:
        return RINGTAIL_LEVEL_USER;
    case PERF_RECORD_MISC_HYPERVISOR:
        return RINGTAIL_LEVEL_HYPERVISOR;
    case PERF_RECORD_MISC_GUEST_KERNEL:
        return RINGTAIL_LEVEL_GUEST_KERNEL;
    case PERF_RECORD_MISC_GUEST_USER:
        return RINGTAIL_LEVEL_GUEST_USER;
    default:
        return RINGTAIL_LEVEL_UNKNOWN;
    }
}

static void decode_trailer(struct rt_cursor cursor, uint64_t type, struct ringtail_record *record)
{
    if (type & PERF_SAMPLE_TID) {
        record->pid = rt_cursor_i32(&cursor);
        record->tid = rt_cursor_i32(&cursor);
    }
    if (type & PERF_SAMPLE_TIME)
        record->time = rt_cursor_u64(&cursor);
    if (type & PERF_SAMPLE_ID)
        record->id = rt_cursor_u64(&cursor);
    if (type & PERF_SAMPLE_STREAM_ID)
        record->stream_id = rt_cursor_u64(&cursor);
    if (type & PERF_SAMPLE_CPU) {
        record->cpu = rt_cursor_i32(&cursor);
        rt_cursor_u32(&cursor);
    }
    if (type & PERF_SAMPLE_IDENTIFIER)
        record->id = rt_cursor_u64(&cursor);
}

const char *rt_decode(const struct rt_layout *layout, const void *bytes, size_t size,
                      struct rt_decoded *decoded)
{
    struct perf_event_header header;
    if (!rt_header_read(bytes, size, &header))
        return "its size is less than a header or more than the bytes at hand";
    decoded->layout = layout;
    decoded->record = (struct ringtail_record){
        .level = level_of(header.misc),
        .bytes = bytes,
        .size = header.size,
        .type = header.type,
        .misc = header.misc,
        .event = RINGTAIL_NO_EVENT,
        .cpu = RINGTAIL_NO_CPU,
        .pid = -1,
        .tid = -1,
    };
    struct rt_cursor cursor = rt_cursor_over(bytes, header.size);
    rt_cursor_bytes(&cursor, sizeof header);
    const char *fault;
    if (header.type == PERF_RECORD_SAMPLE) {
        fault = rt_decode_sample(&cursor, decoded);
        decoded->author = decoded->record.tid;
    } else {
        if (layout->trailer_size && rt_header_has_trailer(&header))
            decode_trailer(rt_cursor_split_tail(&cursor, layout->trailer_size), layout->sample_type,
                           &decoded->record);
        decoded->author = decoded->record.tid;
        fault = rt_decode_side_band(&cursor, decoded);
    }
    if (cursor.failed)
        return "it ends before its fields do";
    if (fault)
        return fault;
    return rt_cursor_left(&cursor) ? "bytes are left over after its fields" : NULL;
}

/* One word of a sample, by its offset from the start, or of another record, from the end. */
static uint64_t peek_word(const struct perf_event_header *header, const void *bytes,
                          size_t sample_offset, size_t trailer_offset)
{
    size_t offset = 0;
    if (header->type == PERF_RECORD_SAMPLE)
        offset = sample_offset;
    else if (rt_header_has_trailer(header))
        offset = rt_subtract_or_zero(header->size, trailer_offset);
    if (offset < sizeof *header || offset + sizeof(uint64_t) > header->size)
        return 0;
    return *(const ringtail_word *)((const uint8_t *)bytes + offset);
}

uint64_t rt_decode_time(const struct rt_layout *layout, const struct perf_event_header *header,
                        const void *bytes)
{
    return peek_word(header, bytes, layout->sample_time_offset, layout->trailer_time_offset);
}

uint64_t rt_decode_id(const struct rt_layout *layout, const struct perf_event_header *header,
                      const void *bytes)
{
    return peek_word(header, bytes, layout->sample_id_offset, layout->trailer_id_offset);
}
