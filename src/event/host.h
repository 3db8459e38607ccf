/* What this host allows this process. */
#pragma once

#include <stdbool.h>

#define RT_PARANOID_UNKNOWN 1000

struct rt_host {
    /* kernel.perf_event_paranoid, or RT_PARANOID_UNKNOWN. */
    int paranoid;
    /* Capabilities in the first user namespace, the only ones that perf honours. */
    bool may_monitor; /* CAP_PERFMON or CAP_SYS_ADMIN */
    bool may_administer;
    bool may_lock_memory;
    bool has_seccomp_filter;
};

struct rt_host rt_host_read(void);

/* Whether its seccomp filter keeps perf_event_open from the kernel. */
bool rt_host_blocks_perf(const struct rt_host *host);

/* Whether a level of perf_event_paranoid, or a capability, allows what needs at most `level`. */
static inline bool rt_host_allows(const struct rt_host *host, int level)
{
    /* Debian's and Ubuntu's levels above 2 yield only to CAP_SYS_ADMIN. */
    return host->paranoid <= level || host->may_administer ||
           (host->may_monitor && host->paranoid <= 2);
}
