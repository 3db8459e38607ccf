/* The counts of one interval, and those of the whole, as text or as JSON. */
#pragma once

#include "stat_counters.h"

struct interval {
    /* From the start of counting to the interval's end. */
    uint64_t time_ns;
    uint64_t elapsed_ns;
    bool first;
};

void stat_print_interval(FILE *file, const struct counters *counters, struct interval interval);
void stat_print_total(FILE *file, const struct counters *counters, const struct collection *target);

void stat_json_interval(FILE *file, const struct counters *counters, struct interval interval);
/* `one_line` for after intervals. */
void stat_json_total(FILE *file, const struct counters *counters, bool one_line);
