/* The events that have names on this machine, whether or not this user can open them. */
#pragma once

#include <ringtail/common.h>

#include "base/vector.h"

enum event_kind {
    EVENT_SOFTWARE,
    EVENT_HARDWARE,
    EVENT_CACHE,
    EVENT_PMU,
    EVENT_TRACEPOINT,
    EVENT_KIND_COUNT,
};

struct catalog_entry {
    char *name;
    /* Another name for it, or NULL. */
    const char *alias;
    enum event_kind kind;
};

typedef RT_VECTOR(struct catalog_entry) event_catalog;

/* Appends the events of one kind. Only tracepoints can be refused. */
int catalog_add(event_catalog *catalog, enum event_kind kind, struct ringtail_error *error);

/* The name, lent by the catalog, that a misspelt one was likely meant to be; or NULL. */
const char *catalog_suggest(const event_catalog *catalog, const char *name);

/* It also serves as a scope guard. */
void catalog_free(event_catalog *catalog);
