/* What a trace asks of each event, and needs to know to show it. */
#pragma once

#include <ringtail/session.h>

#include "tracepoint/fields.h"

struct trace_event {
    rt_fields fields;
    /* Its name does not say where it fired, so the function is shown even without stacks. */
    bool shows_place;
    /* Each sample stands for more than one hit. */
    bool shows_period;
    /* It is one of a file's, and was not chosen. */
    bool hidden;
};

typedef RT_VECTOR(struct trace_event) trace_events;

/* Adjusts each event of `config` for tracing, and appends its description. */
int trace_events_prepare(struct ringtail_config *config, trace_events *events,
                         struct ringtail_error *error);

void trace_events_free(trace_events *events);
