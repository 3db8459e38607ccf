#include "event/host.h"

#include <linux/capability.h>

#include "base/file.h"
#include "base/macros.h"
#include "base/system.h"
#include "record/abi.h"

static uint64_t status_field(const char *status, const char *label)
{
    const char *line = status ? strstr(status, label) : NULL;
    return line ? strtoull(line + strlen(label), NULL, 16) : 0;
}

static bool in_first_user_namespace(void)
{
    RT_SCOPED_FREE char *map = NULL;
    return rt_file_read(&map, "/proc/self/uid_map") < 0 || strstr(map, " 4294967295");
}

struct rt_host rt_host_read(void)
{
    RT_SCOPED_FREE char *status = NULL;
    rt_file_read(&status, "/proc/thread-self/status");
    uint64_t capabilities = in_first_user_namespace() ? status_field(status, "\nCapEff:") : 0;
    return (struct rt_host){
        .paranoid =
            (int)rt_file_number("/proc/sys/kernel/perf_event_paranoid", RT_PARANOID_UNKNOWN),
        .may_monitor = (capabilities >> CAP_PERFMON | capabilities >> CAP_SYS_ADMIN) & 1,
        .may_administer = capabilities >> CAP_SYS_ADMIN & 1,
        .may_lock_memory = capabilities >> CAP_IPC_LOCK & 1,
        .has_seccomp_filter = status_field(status, "\nSeccomp:") != 0,
    };
}

bool rt_host_blocks_perf(const struct rt_host *host)
{
    if (!host->has_seccomp_filter)
        return false;
    /* The kernel itself answers a missing attr with EFAULT; only a filter answers otherwise. */
    int answer = rt_system_perf_open(NULL, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return answer != -EFAULT && (answer != -EACCES || rt_host_allows(host, 2));
}
