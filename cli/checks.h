/* What works on this host for this user. Each check tries only on this process. */
#pragma once

#include <stddef.h>

enum health {
    HEALTH_OK,
    HEALTH_LIMITED,
    HEALTH_UNAVAILABLE,
};

struct finding {
    enum health health;
    char detail[512];
    /* Empty if all is well, or if nothing would help. */
    char remedy[512];
};

struct check {
    /* It lasts, for scripts. */
    const char *name;
    struct finding (*run)(void);
};

/* Ends with a NULL name. The first is whether anything can be profiled at all. */
extern const struct check checks[];
