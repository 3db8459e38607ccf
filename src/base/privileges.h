/* What the kernel lets the calling thread do, as /proc tells it. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>
#include <stdint.h>

/* All zeros if /proc cannot be read. */
struct rt_privileges {
    /* A bit for each that is effective in the first user namespace: perf honours no others. */
    uint64_t capabilities;
    bool has_seccomp_filter;
};

struct rt_privileges rt_privileges_read(void);

static inline bool rt_privileges_have(struct rt_privileges privileges, unsigned capability)
{
    return privileges.capabilities >> capability & 1;
}
