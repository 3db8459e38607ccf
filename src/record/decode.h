/* Decoding one record whose layout is known. */
#pragma once

#include "base/cursor.h"
#include "base/macros.h"
#include "record/layout.h"

/* A record and the storage behind its pointers. Every record that we lend is one of these. */
struct rt_decoded {
    struct ringtail_record record;
    const struct rt_layout *layout;
    /*
     * The thread that was running when the record was written, or -1. A fork, a name or a
     * namespaces record can be about another.
     */
    int32_t author;
    union {
        struct ringtail_sample sample;
        struct ringtail_mapping mapping;
        struct ringtail_name name;
        struct ringtail_task task;
        struct ringtail_lost lost;
        struct ringtail_throttle throttle;
        struct ringtail_context_switch context_switch;
        struct ringtail_namespaces namespaces;
        struct ringtail_kernel_symbol kernel_symbol;
        struct ringtail_bpf_program bpf_program;
        struct ringtail_cgroup cgroup;
        struct ringtail_text_poke text_poke;
        struct ringtail_aux aux;
        struct ringtail_deferred_callchain deferred_callchain;
        struct ringtail_payload payload;
    };
    struct ringtail_values values;
    struct ringtail_branches branches;
    struct ringtail_registers user_registers;
    struct ringtail_registers interrupt_registers;
};

/* Reads the header. False unless the whole record lies within `size` bytes. */
static inline bool rt_header_read(const void *bytes, size_t size, struct perf_event_header *header)
{
    if (size < sizeof *header)
        return false;
    memcpy(header, bytes, sizeof *header);
    return header->size >= sizeof *header && header->size <= size;
}

/* Whether a record of this header ends in its event's id trailer. */
static inline bool rt_header_has_trailer(const struct perf_event_header *header)
{
    /* A user-memory ring knows no events, so its LOST records are just an id and a count. */
    if (header->type == PERF_RECORD_LOST)
        return header->size != sizeof *header + 2 * sizeof(uint64_t);
    return header->type != PERF_RECORD_SAMPLE &&
           (header->type < RT_RECORD_FIRST_TOOL_TYPE || header->type >= RINGTAIL_FIRST_USER_TYPE);
}

/* Gives NULL, or what is wrong with the record. `layout` must outlive `decoded`. */
const char *rt_decode(const struct rt_layout *layout, const void *bytes, size_t size,
                      struct rt_decoded *decoded);

/* One word of a sample, by its offset from the start, or of another record, from the end. */
static inline uint64_t rt_decode_word(const struct perf_event_header *header, const void *bytes,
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

/* A record's time or id, without decoding the rest; 0 if it has none. `bytes` holds all of it. */
static inline uint64_t rt_decode_time(const struct rt_layout *layout,
                                      const struct perf_event_header *header, const void *bytes)
{
    return rt_decode_word(header, bytes, layout->sample_time_offset, layout->trailer_time_offset);
}

static inline uint64_t rt_decode_id(const struct rt_layout *layout,
                                    const struct perf_event_header *header, const void *bytes)
{
    return rt_decode_word(header, bytes, layout->sample_id_offset, layout->trailer_id_offset);
}

/* What is wrong with a body that `cursor` has been through, given what its fields had wrong. */
static inline const char *rt_decode_verdict(const struct rt_cursor *cursor, const char *fault)
{
    if (cursor->failed)
        return "it ends before its fields do";
    if (fault)
        return fault;
    return rt_cursor_left(cursor) ? "bytes are left over after its fields" : NULL;
}

/* The bodies, for rt_decode(). The first gives a verdict; the second, the fault of its fields. */
const char *rt_decode_sample(const uint8_t *body, const uint8_t *end, struct rt_decoded *decoded);
const char *rt_decode_side_band(struct rt_cursor *cursor, struct rt_decoded *decoded);

/* Counter values in a read format, from a record or from read(2). */
void rt_decode_values(struct rt_cursor *cursor, uint64_t format, struct ringtail_values *values);

/* The estimate of a count for the whole time that its event was enabled. */
uint64_t rt_count_scale(uint64_t value, uint64_t enabled_ns, uint64_t running_ns);
