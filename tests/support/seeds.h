/* Tests hand their inputs to the fuzz targets, which start from them. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A seed of "records" is this, then records. A seed of "rings" is a ring_seed, then records. */
struct record_seed {
    uint64_t sample_type;
    uint64_t read_format;
    uint64_t branch_sample_type;
    uint64_t user_registers;
    uint64_t interrupt_registers;
    uint8_t sample_id_all;
    uint8_t build_id;
    /* If not 0, the id of a second event. */
    uint16_t other_id;
    uint32_t period;
};

struct ring_seed {
    /* Where the records start. */
    uint64_t position;
    /* How far the head moves between two reads; 0 for all of the way. */
    uint16_t step;
    /* Added to the head, which then claims bytes that were never written. */
    int16_t skew;
    uint32_t mode;
};

/* A seed of "unwinder" is this, then the stack. */
struct stack_seed {
    uint64_t libc_bias;
    /* Where `code` is mapped, as a file without tables. */
    uint64_t code_address;
    /* 0 is this machine's. */
    uint8_t architecture;
    uint8_t copy_is_full;
    /* How many of the stack's last words are also the kernel's callchain. */
    uint8_t chain_count;
    uint8_t chain_is_full;
    uint32_t missing_registers;
    /* In the order of perf's numbers. */
    uint64_t registers[33];
    uint8_t code[256];
};

/* If RINGTAIL_SEEDS names a folder, writes both parts as one file in its subfolder `target`. */
void keep_seed(const char *target, const void *head, size_t head_size, const void *rest,
               size_t rest_size);
