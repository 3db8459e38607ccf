/* Why the kernel said no. One errno has many causes, so each is checked before it is named. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/system.h"
#include "event/host.h"
#include "event/open.h"

struct diagnosis {
    char cause[256];
    char remedy[256];
};

#define SAY(field, ...) snprintf(diagnosis->field, sizeof diagnosis->field, __VA_ARGS__)

void rt_place_format(const char *name, const struct rt_place *place, char *text, size_t size)
{
    char who[32];
    char where[32] = "any CPU";
    if (place->cgroup || place->pid < 0)
        snprintf(who, sizeof who, "%s", place->cgroup ? "the cgroup" : "all processes");
    else
        snprintf(who, sizeof who, "pid %d", place->pid ? place->pid : (int)getpid());
    if (place->cpu >= 0)
        snprintf(where, sizeof where, "CPU %d", place->cpu);
    snprintf(text, size, "%s for %s on %s", name, who, where);
}

static bool blame_paranoid(const struct rt_host *host, int level, const char *what,
                           struct diagnosis *diagnosis)
{
    if (host->paranoid == RT_PARANOID_UNKNOWN || rt_host_allows(host, level))
        return false;
    SAY(cause, "kernel.perf_event_paranoid is %d, and %s needs %d or less", host->paranoid, what,
        level);
    SAY(remedy, "Run as root%s, or: sudo sysctl kernel.perf_event_paranoid=%d",
        host->paranoid > 2 ? "" : " or with CAP_PERFMON", level);
    return true;
}

/* The level of perf_event_paranoid that this request needs, and the part of it that does. */
static int level_needed(const struct rt_spec *spec, const struct perf_event_attr *attr,
                        const struct rt_place *place, const char **what)
{
    bool whole_cpu = place->cgroup || place->pid < 0;
    bool own_data = !whole_cpu && (spec->probe.user || rt_after(spec->name, "syscalls:"));
    if (attr->type == PERF_TYPE_TRACEPOINT && (attr->sample_type & PERF_SAMPLE_RAW) && !own_data) {
        *what = "reading a tracepoint's fields";
        return -1;
    }
    if (whole_cpu) {
        *what = "watching whole CPUs or a cgroup";
        return 0;
    }
    *what = spec->kernel_only      ? "an event that fires only in the kernel"
            : attr->exclude_kernel ? "any use of perf events"
                                   : "seeing the kernel";
    return attr->exclude_kernel ? 2 : 1;
}

static bool blame_owner(const struct rt_host *host, const struct rt_place *place,
                        struct diagnosis *diagnosis)
{
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/maps", place->pid);
    if (place->cgroup || place->pid <= 0 || host->may_monitor || stat(path, &status) < 0 ||
        status.st_uid == geteuid())
        return false;
    SAY(cause, "the process belongs to user %d, or is marked as not dumpable", (int)status.st_uid);
    SAY(remedy, "Run as that user, as root, or with CAP_PERFMON.");
    return true;
}

static bool blame_seccomp(const struct rt_host *host, struct diagnosis *diagnosis)
{
    if (!rt_host_blocks_perf(host))
        return false;
    SAY(cause, "a seccomp filter blocks perf_event_open");
    SAY(remedy, "Allow that system call: in Docker, --cap-add PERFMON does; in a systemd unit, "
                "SystemCallFilter=perf_event_open.");
    return true;
}

static void diagnose_denial(const struct rt_spec *spec, const struct perf_event_attr *attr,
                            const struct rt_place *place, struct diagnosis *diagnosis)
{
    const struct rt_host host = rt_host_read();
    const char *what;
    int level = level_needed(spec, attr, place, &what);
    if (blame_seccomp(&host, diagnosis) || blame_paranoid(&host, level, what, diagnosis))
        return;
    if (spec->probe.target && attr->type != PERF_TYPE_TRACEPOINT && !host.may_administer) {
        SAY(cause, "a probe needs CAP_SYS_ADMIN");
        SAY(remedy, "Run as root.");
    } else if (attr->namespaces && !host.may_monitor) {
        SAY(cause, "namespace records need CAP_PERFMON");
        SAY(remedy, "Run as root, or do without them.");
    } else if (!blame_owner(&host, place, diagnosis)) {
        SAY(remedy, "Neither perf_event_paranoid nor seccomp explains this. Look in the kernel's "
                    "log for a security module or lockdown.");
    }
}

static void diagnose_unsupported(const struct rt_spec *spec, const struct perf_event_attr *attr,
                                 const struct rt_place *place, int code,
                                 struct diagnosis *diagnosis)
{
    bool on_cpu_pmu = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE ||
                      attr->type == PERF_TYPE_RAW;
    if (spec->probe.target && !spec->probe.user) {
        SAY(cause, "the kernel has no such function, or cannot probe it");
    } else if (place->cgroup && code == -ENOENT && !on_cpu_pmu) {
        SAY(cause, "the cgroup has no perf_event controller");
    } else if (code == -EOPNOTSUPP && attr->sample_period) {
        SAY(cause, "its PMU cannot sample it%s", attr->precise_ip ? " that precisely" : "");
    } else if (on_cpu_pmu) {
        SAY(cause, "this machine has no hardware counter for it");
        SAY(remedy, "Virtual machines often have none. Use a software event, such as cpu-clock.");
    }
}

static void diagnose_descriptors(struct diagnosis *diagnosis)
{
    struct rlimit limit = {0};
    rt_system_limit_get(RLIMIT_NOFILE, &limit);
    SAY(cause, "out of descriptors at the limit of %" PRIu64 " (hard limit %" PRIu64 ")",
        (uint64_t)limit.rlim_cur, (uint64_t)limit.rlim_max);
    SAY(remedy, "Each event takes one for each thread and CPU. Raise the limit with ulimit -n.");
}

static void diagnose(const struct rt_spec *spec, const struct perf_event_attr *attr,
                     const struct rt_place *place, int code, struct diagnosis *diagnosis)
{
    struct rt_host host;
    switch (-code) {
    case EACCES:
    case EPERM:
        diagnose_denial(spec, attr, place, diagnosis);
        break;
    case ENOSYS:
        host = rt_host_read();
        if (host.paranoid == RT_PARANOID_UNKNOWN || !blame_seccomp(&host, diagnosis))
            SAY(cause, "this kernel or sandbox has no perf events");
        break;
    case ENOENT:
    case ENODEV:
    case ENXIO:
    case EOPNOTSUPP:
        diagnose_unsupported(spec, attr, place, code, diagnosis);
        break;
    case EMFILE:
        diagnose_descriptors(diagnosis);
        break;
    case ESRCH:
        SAY(cause, "there is no such process or thread");
        break;
    case ENOSPC:
        if (attr->type == PERF_TYPE_BREAKPOINT)
            SAY(cause, "all of the CPU's breakpoint registers are in use");
        break;
    case EBUSY:
        SAY(cause, "another user has the PMU to itself");
        break;
    case E2BIG:
        SAY(cause, "this kernel does not know one of its attributes, or its group is too large");
        break;
    case EINVAL:
        /* Some PMUs, such as msr, cannot leave the kernel out, as the fallback has made them. */
        host = rt_host_read();
        if (attr->type >= PERF_TYPE_MAX && attr->exclude_kernel &&
            !spec->attr.fields.exclude_kernel &&
            blame_paranoid(&host, 1, "an event that is refused for user space alone", diagnosis))
            break;
        SAY(cause, "the kernel rejects its attributes%s",
            place->leader_fd >= 0 ? ", or it does not fit in its group" : "");
        break;
    default:
        break;
    }
}

int rt_open_explain(const struct rt_spec *spec, const struct perf_event_attr *attr,
                    const struct rt_place *place, int code, struct ringtail_error *error)
{
    if (!error)
        return code;
    struct diagnosis diagnosis = {0};
    diagnose(spec, attr, place, code, &diagnosis);
    char where[sizeof error->cause / 2];
    rt_place_format(spec->name, place, where, sizeof where);
    rt_error_set(error, code, "cannot open %s: %s", where,
                 diagnosis.cause[0] ? diagnosis.cause : rt_strerror(code));
    rt_error_remedy(error, "%s", diagnosis.remedy);
    return code;
}

int rt_map_explain(int code, struct ringtail_error *error)
{
    struct rlimit limit;
    if (code != -EPERM || rt_system_limit_get(RLIMIT_MEMLOCK, &limit) < 0)
        return code;
    rt_error_set(error, code,
                 "the rings do not fit the limit on locked memory: %" PRId64
                 " KiB for each CPU, shared by all of this user's processes, plus %" PRIu64 " KiB",
                 rt_file_number("/proc/sys/kernel/perf_event_mlock_kb", 0),
                 (uint64_t)limit.rlim_cur / 1024);
    rt_error_remedy(error, "Raise ulimit -l or kernel.perf_event_mlock_kb, or use smaller rings "
                           "and a smaller stack copy.");
    return code;
}
