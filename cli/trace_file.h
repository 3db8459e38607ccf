/* ringtail trace -i: the records of a perf.data file. */
#pragma once

#include "destination.h"
#include "trace_printer.h"

struct trace_file {
    const char *path;
    /* NULL for none. */
    const char *symfs;
    /* The events whose samples are shown. None means all. */
    RT_VECTOR(const char *) events;
    bool switches;
    bool no_stacks;
};

/* `printer` has what to show set, and is otherwise all zeros. Gives the exit status. */
int trace_file_run(const struct trace_file *file, struct trace_printer *printer,
                   struct destination *destination);
