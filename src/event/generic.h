/* The events that the kernel names the same on every machine: software, hardware and cache. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "record/abi.h"

struct rt_generic_event {
    const char *name;
    /* Another name for it, or NULL. */
    const char *alias;
    uint32_t type;
    uint32_t config;
};

/* Ends with a NULL name. Cache events are built from parts, and are not in it. */
extern const struct rt_generic_event rt_generic_events[];

/* Sets the type and config if `name` is a generic event, a cache event, or "r" and a raw code. */
bool rt_generic_find(const char *name, struct perf_event_attr *attr);
