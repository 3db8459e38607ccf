/*
 * Answers that hold for a run of addresses, as a row of an unwind table mostly does for a
 * function's whole body. Each block of code keeps the longest such run that is known in it, so the
 * table stays small enough for the processor's cache, and a new address seldom needs a new answer.
 */
#pragma once

#include "process/modules.h"

#define RT_SPAN_BLOCK 256

/* An entry is the answer, then a byte each for the first and the last offset in its block. */

/* 0 if unknown. */
static inline uint64_t rt_spans_find(const struct rt_map *spans, struct rt_code_address code)
{
    const uint64_t entry = rt_map_get(spans, code.address / RT_SPAN_BLOCK, (uintptr_t)code.module);
    const uint8_t offset = code.address % RT_SPAN_BLOCK;
    return offset >= (uint8_t)(entry >> 8) && offset <= (uint8_t)entry ? entry >> 16 : 0;
}

/* Offers an answer, which is not 0, for the part of `run` that is in the block of `code`. */
int rt_spans_add(struct rt_map *spans, struct rt_code_address code, struct rt_range run,
                 uint64_t answer);

/* Forgets the modules that are not `needed`, which is by index. On failure, it changes nothing. */
int rt_spans_keep(struct rt_map *spans, const bool *needed);
