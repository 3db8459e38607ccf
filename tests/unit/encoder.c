#include "encoder.h"

#include <string.h>

#include "support/test.h"

void wire_resize(struct wire *wire, size_t size)
{
    assert_in_range(size, 0, UINT16_MAX);
    uint16_t field = (uint16_t)size;
    wire->size = size;
    memcpy(wire->bytes + offsetof(struct perf_event_header, size), &field, sizeof field);
}

void wire_bytes(struct wire *wire, const void *bytes, size_t size)
{
    wire_resize(wire, wire->size + size);
    if (size)
        memcpy(wire->bytes + wire->size - size, bytes, size);
}

void wire_begin(struct wire *wire, uint32_t type, uint16_t misc)
{
    const struct perf_event_header header = {type, misc, sizeof header};
    wire->size = 0;
    wire_bytes(wire, &header, sizeof header);
}

void wire_u16(struct wire *wire, uint16_t value)
{
    wire_bytes(wire, &value, sizeof value);
}

void wire_u64(struct wire *wire, uint64_t value)
{
    wire_bytes(wire, &value, sizeof value);
}

void wire_pair(struct wire *wire, uint32_t first, uint32_t second)
{
    wire_bytes(wire, &first, sizeof first);
    wire_bytes(wire, &second, sizeof second);
}

void wire_pad(struct wire *wire)
{
    while (wire->size % 8)
        wire_bytes(wire, "", 1);
}

void wire_name(struct wire *wire, const char *name)
{
    wire_bytes(wire, name, strlen(name) + 1);
    wire_pad(wire);
}

static void word_if(struct wire *wire, uint64_t wanted, uint64_t value)
{
    if (wanted)
        wire_u64(wire, value);
}

void wire_counters(struct wire *wire, uint64_t format, const struct counters *counters)
{
    bool group = format & PERF_FORMAT_GROUP;
    wire_u64(wire, group ? counters->count : counters->each[0].value);
    word_if(wire, format & PERF_FORMAT_TOTAL_TIME_ENABLED, counters->enabled_ns);
    word_if(wire, format & PERF_FORMAT_TOTAL_TIME_RUNNING, counters->running_ns);
    for (size_t i = 0; i < (group ? counters->count : 1); i++) {
        word_if(wire, group, counters->each[i].value);
        word_if(wire, format & PERF_FORMAT_ID, counters->each[i].id);
        word_if(wire, format & ABI_FORMAT_LOST, counters->each[i].lost);
    }
}

void wire_trailer(struct wire *wire, const struct perf_event_attr *attr, struct identity identity)
{
    const uint64_t type = attr->sample_id_all ? attr->sample_type : 0;
    if (type & PERF_SAMPLE_TID)
        wire_pair(wire, identity.pid, identity.tid);
    word_if(wire, type & PERF_SAMPLE_TIME, identity.time);
    word_if(wire, type & PERF_SAMPLE_ID, identity.id);
    word_if(wire, type & PERF_SAMPLE_STREAM_ID, identity.stream_id);
    if (type & PERF_SAMPLE_CPU)
        wire_pair(wire, identity.cpu, 0);
    word_if(wire, type & PERF_SAMPLE_IDENTIFIER, identity.id);
}

static void wire_registers(struct wire *wire, uint64_t abi, uint64_t mask, const uint64_t *values)
{
    wire_u64(wire, abi);
    for (unsigned number = 0; abi != PERF_SAMPLE_REGS_ABI_NONE && number < 64; number++)
        word_if(wire, mask >> number & 1, values[number]);
}

static void wire_counted(struct wire *wire, struct span span, size_t item_size)
{
    wire_u64(wire, span.count);
    wire_bytes(wire, span.items, span.count * item_size);
}

static void wire_branches(struct wire *wire, uint64_t type, const struct sample_model *sample)
{
    size_t count = sample->branches.count;
    wire_u64(wire, count);
    word_if(wire, type & PERF_SAMPLE_BRANCH_HW_INDEX, sample->hardware_index);
    wire_bytes(wire, sample->branches.items, count * sizeof(struct perf_branch_entry));
    if (type & ABI_BRANCH_COUNTERS)
        wire_bytes(wire, sample->branch_counters, count * sizeof(uint64_t));
}

void wire_sample(struct wire *wire, const struct perf_event_attr *attr,
                 const struct sample_model *sample)
{
    const uint64_t type = attr->sample_type;
    wire_begin(wire, PERF_RECORD_SAMPLE, sample->misc);
    word_if(wire, type & PERF_SAMPLE_IDENTIFIER, sample->identity.id);
    word_if(wire, type & PERF_SAMPLE_IP, sample->ip);
    if (type & PERF_SAMPLE_TID)
        wire_pair(wire, sample->identity.pid, sample->identity.tid);
    word_if(wire, type & PERF_SAMPLE_TIME, sample->identity.time);
    word_if(wire, type & PERF_SAMPLE_ADDR, sample->address);
    word_if(wire, type & PERF_SAMPLE_ID, sample->identity.id);
    word_if(wire, type & PERF_SAMPLE_STREAM_ID, sample->identity.stream_id);
    if (type & PERF_SAMPLE_CPU)
        wire_pair(wire, sample->identity.cpu, 0);
    word_if(wire, type & PERF_SAMPLE_PERIOD, sample->period);
    if (type & PERF_SAMPLE_READ)
        wire_counters(wire, attr->read_format, &sample->counters);
    if (type & PERF_SAMPLE_CALLCHAIN)
        wire_counted(wire, sample->callchain, sizeof(uint64_t));
    if (type & PERF_SAMPLE_RAW) {
        uint32_t size = (uint32_t)sample->raw.count;
        wire_bytes(wire, &size, sizeof size);
        wire_bytes(wire, sample->raw.items, size);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        wire_branches(wire, attr->branch_sample_type, sample);
    if (type & PERF_SAMPLE_REGS_USER)
        wire_registers(wire, sample->user_abi, attr->sample_regs_user, sample->user_registers);
    if (type & PERF_SAMPLE_STACK_USER) {
        wire_counted(wire, sample->stack, 1);
        word_if(wire, sample->stack.count, sample->stack_used);
    }
    word_if(wire, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT), sample->weight);
    word_if(wire, type & PERF_SAMPLE_DATA_SRC, sample->data_source);
    word_if(wire, type & PERF_SAMPLE_TRANSACTION, sample->transaction);
    if (type & PERF_SAMPLE_REGS_INTR)
        wire_registers(wire, sample->interrupt_abi, attr->sample_regs_intr,
                       sample->interrupt_registers);
    word_if(wire, type & PERF_SAMPLE_PHYS_ADDR, sample->physical_address);
    word_if(wire, type & PERF_SAMPLE_CGROUP, sample->cgroup);
    word_if(wire, type & PERF_SAMPLE_DATA_PAGE_SIZE, sample->data_page_size);
    word_if(wire, type & PERF_SAMPLE_CODE_PAGE_SIZE, sample->code_page_size);
    if (type & PERF_SAMPLE_AUX)
        wire_counted(wire, sample->aux, 1);
}
