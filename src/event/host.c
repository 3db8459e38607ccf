#include "event/host.h"

#include "base/file.h"
#include "base/privileges.h"
#include "base/system.h"
#include "record/abi.h"

struct rt_host rt_host_read(void)
{
    const struct rt_privileges ours = rt_privileges_read();
    return (struct rt_host){
        .paranoid =
            (int)rt_file_number("/proc/sys/kernel/perf_event_paranoid", RT_PARANOID_UNKNOWN),
        .may_monitor =
            rt_privileges_have(ours, CAP_PERFMON) || rt_privileges_have(ours, CAP_SYS_ADMIN),
        .may_administer = rt_privileges_have(ours, CAP_SYS_ADMIN),
        .may_lock_memory = rt_privileges_have(ours, CAP_IPC_LOCK),
        .has_seccomp_filter = ours.has_seccomp_filter,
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
