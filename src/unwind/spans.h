/*
 * Answers that hold for a run of addresses, as a row of an unwind table mostly does for a
 * function's whole body. Each block of a file's code keeps the longest such run that is known in
 * it. The blocks are an array, so neighbours share a cache line, and a new address seldom needs a
 * new answer.
 */
#pragma once

#include "object/object.h"

#define RT_SPAN_BLOCK 256

/* The offsets of the run's ends in its block. */
struct rt_span {
    uint8_t first;
    uint8_t last;
    uint16_t answer;
};

/* All zeros is an empty one. */
struct rt_spans {
    struct rt_span *blocks;
    uint64_t first_block;
    size_t count;
};

/* 0 if unknown. */
static inline uint16_t rt_spans_find(const struct rt_spans *spans, uint64_t address)
{
    const uint64_t block = address / RT_SPAN_BLOCK - spans->first_block;
    if (block >= spans->count)
        return 0;
    const struct rt_span span = spans->blocks[block];
    const uint8_t offset = address % RT_SPAN_BLOCK;
    return offset >= span.first && offset <= span.last ? span.answer : 0;
}

/* Offers an answer, which is not 0, for the part of `run` that is in the block of `address`. */
int rt_spans_add(struct rt_spans *spans, const struct rt_object *object, uint64_t address,
                 struct rt_range run, uint16_t answer);

void rt_spans_free(struct rt_spans *spans);
