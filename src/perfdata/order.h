/*
 * Puts records in order of time. Those of one time keep the order of the file.
 *
 * perf empties each CPU's ring in turn, and then marks the end of the round. A later round can hold
 * older records than this one, but none older than the newest of the round before.
 */
#pragma once

#include "perfdata/stream.h"

struct rt_perf_waiting {
    uint64_t time;
    uint64_t sequence;
    /* NULL if the record was left in the file, at `offset`. Otherwise that is in the block. */
    struct rt_perf_block *block;
    uint64_t offset : 48;
    uint64_t size : 16;
};

/* Set the stream, and zero the rest. */
struct rt_perf_order {
    struct rt_perf_stream *stream;
    /* A heap, with the oldest first. */
    RT_VECTOR(struct rt_perf_waiting) waiting;
    uint64_t sequence;
    /* The newest time so far, that at the end of the last round, and that of the round before. */
    uint64_t newest;
    uint64_t newest_in_round;
    uint64_t settled;
    /* What the last record that was taken lies in. */
    struct rt_perf_block *lent;
    rt_bytes reread;
};

/* A record of time 0 is ready at once. */
int rt_perf_order_add(struct rt_perf_order *order, const struct rt_perf_raw *raw, uint64_t time);
void rt_perf_order_end_round(struct rt_perf_order *order);
/* There will be no more records. */
void rt_perf_order_end(struct rt_perf_order *order);

/* Whether the oldest must be taken now: no older can come, or there is no room to wait for one. */
bool rt_perf_order_is_ready(const struct rt_perf_order *order);
/* Takes the oldest, which is lent until the next is taken. */
int rt_perf_order_take(struct rt_perf_order *order, uint8_t **bytes, size_t *size);

void rt_perf_order_free(struct rt_perf_order *order);
