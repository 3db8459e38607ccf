#include "record/layout.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"

#define TRAILER_FIELDS                                                             \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

int rt_attr_import(union rt_attr *ours, const struct perf_event_attr *theirs,
                   struct ringtail_error *error)
{
    size_t size = theirs->size ? theirs->size : PERF_ATTR_SIZE_VER0;
    if (size < PERF_ATTR_SIZE_VER0 || size > 4096)
        return rt_fail(error, -EINVAL, "the perf_event_attr gives its size as %zu bytes", size);
    for (size_t i = sizeof *ours; i < size; i++)
        if (((const uint8_t *)theirs)[i])
            return rt_fail(error, -E2BIG, "the perf_event_attr uses more than its first %zu bytes",
                           sizeof *ours);
    memset(ours, 0, sizeof *ours);
    memcpy(ours, theirs, RT_MIN(size, sizeof *ours));
    ours->fields.size = (uint32_t)RT_MIN(size, sizeof *ours);
    return 0;
}

/* The bytes that the one-word `fields` take, of those in `type`. */
static uint16_t size_of(uint64_t type, uint64_t fields)
{
    return (uint16_t)(8 * __builtin_popcountll(type & fields));
}

static void place_in_sample(struct rt_layout *layout)
{
    const uint64_t before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    const uint16_t header = sizeof(struct perf_event_header);
    uint64_t type = layout->sample_type;
    layout->identity_size =
        size_of(type, TRAILER_FIELDS | PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD);
    if (type & PERF_SAMPLE_TIME)
        layout->sample_time_offset = header + size_of(type, before_time);
    if (type & PERF_SAMPLE_IDENTIFIER)
        layout->sample_id_offset = header;
    else if (type & PERF_SAMPLE_ID)
        layout->sample_id_offset =
            header + size_of(type, before_time | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR);
}

static void place_in_trailer(struct rt_layout *layout)
{
    uint64_t type = layout->sample_type;
    layout->trailer_size = size_of(type, TRAILER_FIELDS);
    if (type & PERF_SAMPLE_TIME)
        layout->trailer_time_offset = layout->trailer_size - size_of(type, PERF_SAMPLE_TID);
    if (type & PERF_SAMPLE_IDENTIFIER)
        layout->trailer_id_offset = 8;
    else if (type & PERF_SAMPLE_ID)
        layout->trailer_id_offset =
            size_of(type, PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

int rt_layout_init(struct rt_layout *layout, const struct perf_event_attr *attr,
                   struct ringtail_error *error)
{
    uint64_t new_fields = attr->sample_type & ~RT_SAMPLE_KNOWN;
    uint64_t new_formats = attr->read_format & ~RT_FORMAT_KNOWN;
    if (new_fields || new_formats)
        return rt_fail(error, -EOPNOTSUPP, "Ringtail %s cannot decode the %s %#" PRIx64,
                       RINGTAIL_VERSION, new_fields ? "sample fields" : "read format",
                       new_fields ? new_fields : new_formats);
    *layout = (struct rt_layout){
        .sample_type = attr->sample_type,
        .read_format = attr->read_format,
        .branch_type = attr->branch_sample_type,
        .user_registers = attr->sample_regs_user,
        .interrupt_registers = attr->sample_regs_intr,
        .user_register_count = (uint8_t)__builtin_popcountll(attr->sample_regs_user),
        .interrupt_register_count = (uint8_t)__builtin_popcountll(attr->sample_regs_intr),
        .blank_record = {.event = RINGTAIL_NO_EVENT, .cpu = RINGTAIL_NO_CPU, .pid = -1, .tid = -1},
        .blank_sample = {.fields = attr->sample_type,
                         .period = attr->freq ? 0 : attr->sample_period},
        .build_ids = attr->build_id,
    };
    place_in_sample(layout);
    if (attr->sample_id_all)
        place_in_trailer(layout);
    return 0;
}
