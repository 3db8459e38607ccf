/* The parts of an event's attr that decide what its records look like. */
#pragma once

#include <ringtail/record.h>

#include "record/abi.h"

struct rt_layout {
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_type;
    uint64_t user_registers;
    uint64_t interrupt_registers;
    uint8_t user_register_count;
    uint8_t interrupt_register_count;
    /* What each decoding starts from. Copying them is several times faster than clearing. */
    struct ringtail_record blank_record;
    struct ringtail_sample blank_sample;
    /* The size of the one-word fields that a sample starts with. */
    uint16_t identity_size;
    /* The size of the id trailer on records other than samples. */
    uint16_t trailer_size;
    /* Where things are, from a sample's start or back from another record's end; 0 if absent. */
    uint16_t sample_id_offset;
    uint16_t sample_time_offset;
    uint16_t trailer_id_offset;
    uint16_t trailer_time_offset;
    bool build_ids;
};

/* Copies an attr of any size, and zeroes the rest. -E2BIG if its unknown tail is not zero. */
int rt_attr_import(union rt_attr *ours, const struct perf_event_attr *theirs,
                   struct ringtail_error *error);

/* -EOPNOTSUPP for a sample field or read format that we cannot decode. */
int rt_layout_init(struct rt_layout *layout, const struct perf_event_attr *attr,
                   struct ringtail_error *error);
