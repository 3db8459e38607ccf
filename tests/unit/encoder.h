/*
 * Writes records as the comments of <linux/perf_event.h> lay them out. It shares no code and no
 * constant with the decoder, so that the two cannot agree on a mistake.
 */
#pragma once

#include <linux/perf_event.h>
#include <stddef.h>
#include <stdint.h>

/* Newer than the oldest headers that we build with. */
#define ABI_FORMAT_LOST (1 << 4)
#define ABI_BRANCH_COUNTERS (1 << 19)
#define ABI_RECORD_AUX_OUTPUT_HW_ID 21
#define ABI_RECORD_CALLCHAIN_DEFERRED 22
#define ABI_CONTEXT_USER_DEFERRED ((uint64_t)-640)

/* One record. Its header's size follows `size` as fields are added. */
struct wire {
    size_t size;
    uint8_t bytes[1 << 16];
};

struct identity {
    int32_t pid;
    int32_t tid;
    uint64_t time;
    uint64_t id;
    uint64_t stream_id;
    int32_t cpu;
};

struct counter {
    uint64_t value;
    uint64_t id;
    uint64_t lost;
};

struct counters {
    size_t count;
    uint64_t enabled_ns;
    uint64_t running_ns;
    struct counter each[32];
};

struct span {
    const void *items;
    size_t count;
};

/* Everything that a sample can hold. The attr decides what is written. */
struct sample_model {
    uint16_t misc;
    struct identity identity;
    uint64_t ip, address, period;
    struct counters counters;
    struct span callchain, raw, branches, stack, aux;
    uint64_t hardware_index;
    const uint64_t *branch_counters;
    uint64_t user_abi, interrupt_abi;
    /* By register number. */
    uint64_t user_registers[64], interrupt_registers[64];
    uint64_t stack_used;
    uint64_t weight, data_source, transaction, physical_address, cgroup;
    uint64_t data_page_size, code_page_size;
};

void wire_begin(struct wire *wire, uint32_t type, uint16_t misc);
void wire_resize(struct wire *wire, size_t size);
void wire_bytes(struct wire *wire, const void *bytes, size_t size);
void wire_u16(struct wire *wire, uint16_t value);
void wire_u64(struct wire *wire, uint64_t value);
/* Two 32-bit fields, such as a pid and a tid. */
void wire_pair(struct wire *wire, uint32_t first, uint32_t second);
/* Adds zeros up to a multiple of 8. */
void wire_pad(struct wire *wire);
void wire_name(struct wire *wire, const char *name);
void wire_counters(struct wire *wire, uint64_t format, const struct counters *counters);
void wire_trailer(struct wire *wire, const struct perf_event_attr *attr, struct identity identity);
void wire_sample(struct wire *wire, const struct perf_event_attr *attr,
                 const struct sample_model *sample);
