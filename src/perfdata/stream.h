/*
 * The records of a perf.data file in the file's order, with compressed ones unpacked.
 *
 * Bytes are read or unpacked straight into blocks, and a record stays in its block for as long as
 * it is held. So a dump of a stack is copied once, by the kernel.
 */
#pragma once

#include <zstd.h>

#include "base/vector.h"
#include "perfdata/input.h"
#include "record/abi.h"

#define RT_PERF_BLOCK_BYTES ((size_t)256 << 10)

struct rt_perf_block {
    size_t references;
    struct rt_perf_block *next_spare;
    uint8_t bytes[RT_PERF_BLOCK_BYTES];
};

/* The bytes of `block` from `at` to `end` are yet to be taken. */
struct rt_perf_window {
    struct rt_perf_block *block;
    size_t at;
    size_t end;
};

/* Set the first three, and zero the rest. */
struct rt_perf_stream {
    const struct rt_input *input;
    /* In the input: of the next record, and of the end of the last, or UINT64_MAX. */
    uint64_t offset;
    uint64_t limit;

    struct rt_perf_window stored;
    struct rt_perf_window unpacked;
    ZSTD_DStream *unpacker;
    /* The rest of the last compressed record, and whether more may come out without any. */
    ZSTD_inBuffer packed;
    bool unpacker_has_more;
    struct rt_perf_block *spares;
    size_t blocks_in_use;
};

struct rt_perf_raw {
    struct perf_event_header header;
    /* With the header. Lent until the stream's next call, unless the block is held. */
    uint8_t *bytes;
    struct rt_perf_block *block;
    /* Where the input has these very bytes; 0 if they were compressed. */
    uint64_t offset;
};

/* Gives 1, or 0 at the end. -ENODATA if that comes too soon, -EBADMSG at what is no record. */
int rt_perf_stream_next(struct rt_perf_stream *stream, struct rt_perf_raw *raw);

/* Takes bytes that follow the last record, and appends them to `bytes` unless that is NULL. */
int rt_perf_stream_payload(struct rt_perf_stream *stream, uint64_t size, rt_bytes *bytes);

static inline struct rt_perf_block *rt_perf_block_hold(struct rt_perf_block *block)
{
    block->references++;
    return block;
}

/* Takes NULL. Each that was held must be released before the stream is freed. */
void rt_perf_block_release(struct rt_perf_stream *stream, struct rt_perf_block *block);
void rt_perf_stream_free(struct rt_perf_stream *stream);
