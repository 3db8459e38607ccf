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

/* Out of line, so that samples do not pay for its stack frame. */
__attribute__((noinline)) static const char *
decode_other(const uint8_t *body, const uint8_t *end, bool has_trailer, struct rt_decoded *decoded)
{
    const struct rt_layout *layout = decoded->layout;
    struct rt_cursor cursor = {.at = body, .end = end};
    if (layout->trailer_size && has_trailer)
        decode_trailer(rt_cursor_split_tail(&cursor, layout->trailer_size), layout->sample_type,
                       &decoded->record);
    decoded->author = decoded->record.tid;
    const char *fault = rt_decode_side_band(&cursor, decoded);
    return rt_decode_verdict(&cursor, fault);
}

const char *rt_decode(const struct rt_layout *layout, const void *bytes, size_t size,
                      struct rt_decoded *decoded)
{
    struct perf_event_header header;
    if (!rt_header_read(bytes, size, &header))
        return "its size is less than a header or more than the bytes at hand";
    decoded->layout = layout;
    decoded->record = layout->blank_record;
    decoded->record.level = level_of(header.misc);
    decoded->record.bytes = bytes;
    decoded->record.size = header.size;
    decoded->record.type = header.type;
    decoded->record.misc = header.misc;
    const uint8_t *body = (const uint8_t *)bytes + sizeof header;
    const uint8_t *end = (const uint8_t *)bytes + header.size;
    if (header.type == PERF_RECORD_SAMPLE)
        return rt_decode_sample(body, end, decoded);
    return decode_other(body, end, rt_header_has_trailer(&header), decoded);
}
