/* One record of a trace, as text or as JSON. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "trace_events.h"

struct trace_line {
    const struct ringtail_record *record;
    /* For the names of events. */
    const struct rt_profile *profile;
    const char *thread_name;
    /* Only for a sample. `stack` is NULL if none is shown. */
    const struct trace_event *event;
    const struct ringtail_stack *stack;
};

/* Writes the record, with a newline. In text, a stack adds a line for each frame. */
void trace_line_write(FILE *file, bool json, const struct trace_line *line);
