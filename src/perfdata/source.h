/* A perf.data file as decoded records in time order, like those of a session. */
#pragma once

#include <ringtail/record.h>

#include "perfdata/header.h"
#include "perfdata/order.h"

struct rt_perf_source {
    struct rt_input *input;
    struct rt_perf_layout layout;
    /* In the pipe layout it fills up as records are read. */
    struct rt_perf_metadata metadata;

    /* Why the records ended too soon, or 0: -ENODATA for a cut, -EBADMSG for damage. */
    int fault;
    uint64_t late;
    uint64_t undecodable;
    /* Of hardware trace, which is passed over. */
    uint64_t aux_bytes;

    struct rt_perf_stream stream;
    struct rt_perf_order order;
    struct ringtail_decoder *decoder;
    size_t events_taught;
    /* Every record that the kernel wrote has a time. */
    bool timed;
    bool asks_for_build_ids;
    /* A round with samples has ended, and the current one has some. */
    bool has_rounds;
    bool in_round;
    bool ended;
    /* Of the newest record given out. */
    uint64_t time;

    /* From a counter's id and thread to its last value + 1. */
    struct rt_map counts;
    RT_VECTOR(uint64_t) deltas;
    struct ringtail_record record;
    struct ringtail_sample sample;
    struct ringtail_values values;
};

/* `source` must be freed even on failure, and must not move. It borrows `input`. */
int rt_perf_source_open(struct rt_perf_source *source, struct rt_input *input,
                        struct ringtail_error *error);
/* It also serves as a scope guard. */
void rt_perf_source_free(struct rt_perf_source *source);

/*
 * Gives 1 and lends a record until the next call, or 0 at the end, or at a fault in the file. What
 * perf made up to describe the time before it began is `synthetic`. Each sample has its weight.
 */
int rt_perf_source_next(struct rt_perf_source *source, const struct ringtail_record **record,
                        struct ringtail_error *error);
