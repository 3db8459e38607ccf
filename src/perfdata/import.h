/* Feeds a builder from a perf.data file, as a recorder does from a session. */
#pragma once

#include "perfdata/source.h"
#include "recorder/builder.h"

struct rt_perf_import {
    struct rt_perf_source source;
    struct rt_builder *builder;
    struct rt_recorded recorded;
    struct rt_recorded_kernel kernel;
    /* That of the metadata when the profile's events were described. */
    uint64_t revision;
    size_t build_id_count;
    bool begun;

    uint64_t first_time;
    uint64_t throttles;
    /* As records in the rings tell it, as perf's own totals at the end do, and by the hardware. */
    uint64_t lost_in_rings;
    uint64_t lost_in_totals;
    uint64_t lost_by_hardware;
    RT_VECTOR(struct rt_event_totals_row) event_totals;
};

/*
 * `import` must be freed even on failure, and must not move. It borrows the rest: `builder` is new,
 * and takes no record once this is freed. `symfs` may be NULL.
 */
int rt_perf_import_open(struct rt_perf_import *import, struct rt_builder *builder,
                        struct rt_input *input, const char *symfs, struct ringtail_error *error);
/* It also serves as a scope guard. */
void rt_perf_import_free(struct rt_perf_import *import);

/* As rt_perf_source_next(), with the builder made ready. The caller adds the record to that. */
int rt_perf_import_next(struct rt_perf_import *import, const struct ringtail_record **record,
                        struct ringtail_error *error);

/* After the last record: completes the profile with its run, its totals and its notes. */
int rt_perf_import_finish(struct rt_perf_import *import);
