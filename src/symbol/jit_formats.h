/* The two formats in which runtimes announce their code. Both are read while they grow. */
#pragma once

#include "symbol/jit_code.h"

/* The next bytes of a file. */
struct rt_jit_input {
    const uint8_t *bytes;
    size_t size;
    /* How much the file has from `bytes` on, which may be more than `size`. */
    uint64_t available;
    /* They were written between these times, on CLOCK_MONOTONIC. */
    uint64_t earliest;
    uint64_t latest;
};

/* Each keeps what lies between two calls. All zeros is the start of a file. */
struct rt_perf_map {
    bool in_overlong_line;
};

struct rt_jitdump {
    bool header_read;
    /* Its times are on some other clock. */
    bool untimed;
    /* The time of the newest record. Whatever was compiled before it has been read. */
    uint64_t complete_until;
    uint64_t first_time;
    /* It is in a damaged stretch, and how long all such have been. */
    bool searching;
    uint64_t bytes_skipped;
    /* What the writer adds to the addresses of lines. */
    uint32_t line_bias;
    /* Lines come in a record of their own, before the code at `lines_address`. */
    uint64_t lines_address;
    uint32_t first_line;
    uint32_t line_count;
};

/*
 * Each adds the code of the whole lines or records, and gives how many bytes of the file it is done
 * with. It leaves a half-written end for the next call. -EBADMSG if nothing further can be read.
 */
int64_t rt_perf_map_parse(struct rt_perf_map *map, const struct rt_jit_input *input,
                          struct rt_jit_code *code);
int64_t rt_jitdump_parse(struct rt_jitdump *dump, const struct rt_jit_input *input,
                         struct rt_jit_code *code);
