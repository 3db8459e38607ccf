#include "checks.h"

#include <inttypes.h>
#include <link.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/resource.h>

#include "base/file.h"
#include "cli.h"
#include "event/features.h"
#include "event/host.h"
#include "event/spec.h"
#include "event/tracefs.h"
#include "recorder/setup.h"
#include "symbol/kallsyms.h"
#include "text.h"
#include "trial.h"

/* A server with more threads than this is unusual. */
#define ORDINARY_THREADS 500

__attribute__((format(printf, 3, 4))) static struct finding
found(enum health health, const char *remedy, const char *format, ...)
{
    struct finding finding = {.health = health};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding.detail, sizeof finding.detail, format, arguments);
    va_end(arguments);
    snprintf(finding.remedy, sizeof finding.remedy, "%s", health == HEALTH_OK ? "" : remedy);
    return finding;
}

/* In the very words that a failed start would use. */
static struct finding refused(const struct ringtail_error *error)
{
    return found(HEALTH_UNAVAILABLE, error->remedy, "%s", trial_reason(error));
}

static struct finding try_event(struct ringtail_event_options event, const char *success)
{
    struct ringtail_error error = {.size = sizeof error};
    return trial_open(event, &error) < 0 ? refused(&error) : found(HEALTH_OK, "", "%s", success);
}

static struct finding try_named(const char *name, const char *success)
{
    return try_event((struct ringtail_event_options){.name = name, .period = 1000000}, success);
}

static struct finding check_sampling(void)
{
    return try_event(
        (struct ringtail_event_options){.name = "cpu-clock:u", .frequency = RT_DEFAULT_FREQUENCY},
        "your own programs can be profiled");
}

static struct finding check_kernel(void)
{
    return try_named("cpu-clock:k", "time, frames and events in the kernel can be seen");
}

static struct finding check_whole_cpus(void)
{
    struct ringtail_error error = {.size = sizeof error};
    return trial_whole_cpus(&error) < 0 ? refused(&error)
                                        : found(HEALTH_OK, "", "-a, -C and -G are allowed");
}

static struct finding check_paranoid(void)
{
    static const char *const meanings[] = {
        "any user may do anything",
        "any user may watch whole CPUs, but not read the kernel's tracepoints",
        "any user may watch their own processes, in the kernel too",
        "any user may watch their own processes, outside the kernel",
        "on Debian and Ubuntu, only root may use perf events",
    };
    const struct rt_host host = rt_host_read();
    if (host.paranoid == RT_PARANOID_UNKNOWN)
        return found(HEALTH_UNAVAILABLE, "Mount /proc, or use a kernel with CONFIG_PERF_EVENTS.",
                     "/proc/sys/kernel/perf_event_paranoid cannot be read");
    const int level = RT_MAX(RT_MIN(host.paranoid, 3), -1);
    char remedy[128];
    snprintf(remedy, sizeof remedy, "For the next step: sudo sysctl kernel.perf_event_paranoid=%d",
             level - 1);
    const bool exempt = rt_host_allows(&host, -1);
    return found(exempt ? HEALTH_OK : HEALTH_LIMITED, remedy,
                 "kernel.perf_event_paranoid is %d: %s%s", host.paranoid, meanings[level + 1],
                 exempt && level >= 0 ? "; this user is exempt" : "");
}

static struct finding check_capabilities(void)
{
    const struct rt_host host = rt_host_read();
    if (host.paranoid != RT_PARANOID_UNKNOWN && !rt_host_allows(&host, 2))
        return found(HEALTH_LIMITED, "Run as root, or lower kernel.perf_event_paranoid first.",
                     "no CAP_SYS_ADMIN, which alone counts at this kernel.perf_event_paranoid");
    if (host.may_monitor)
        return found(HEALTH_OK, "", "%s, so any process can be watched",
                     host.may_administer ? "CAP_SYS_ADMIN" : "CAP_PERFMON");
    char remedy[512];
    RT_SCOPED_FREE char *program = realpath("/proc/self/exe", NULL);
    if (geteuid() == 0)
        snprintf(remedy, sizeof remedy,
                 "Root in a container or a user namespace lacks it. In Docker: --cap-add PERFMON");
    else
        snprintf(remedy, sizeof remedy,
                 "Run as root, or for all who can run it: sudo setcap "
                 "cap_perfmon,cap_sys_ptrace,cap_ipc_lock,cap_syslog=ep %s",
                 program ? program : "ringtail");
    return found(HEALTH_LIMITED, remedy,
                 "no CAP_PERFMON, so only your own processes can be watched");
}

static struct finding check_seccomp(void)
{
    const struct rt_host host = rt_host_read();
    if (rt_host_blocks_perf(&host))
        return check_sampling();
    return found(HEALTH_OK, "", "%s",
                 host.has_seccomp_filter ? "its filter lets perf_event_open through" : "no filter");
}

static struct finding check_pmu(void)
{
    struct ringtail_error error = {.size = sizeof error};
    if (trial_open((struct ringtail_event_options){.name = "cycles"}, &error) < 0)
        return refused(&error);
    struct finding sampling = try_named("cycles", "cycles can be counted and sampled");
    sampling.health = sampling.health == HEALTH_OK ? HEALTH_OK : HEALTH_LIMITED;
    return sampling;
}

static struct finding check_locked_memory(void)
{
    struct ringtail_error error = {.size = sizeof error};
    struct ringtail_session *session;
    /* The rings that a recording would have, around this thread alone. */
    const struct ringtail_session_options target = {.size = sizeof target,
                                                    .tids = &(int){0},
                                                    .tid_count = 1,
                                                    .flags = RINGTAIL_OPEN_RAISE_LIMIT};
    if (rt_setup_session(NULL, &target, &(struct ringtail_recorder_options){0}, &session, &error) <
        0)
        return refused(&error);
    struct ringtail_session_stats stats = {.size = sizeof stats};
    ringtail_session_stats(session, &stats);
    ringtail_session_close(session);
    char remedy[256];
    snprintf(remedy, sizeof remedy,
             "Raise ulimit -l, or: sudo sysctl kernel.perf_event_mlock_kb=%ld",
             4096 + sysconf(_SC_PAGESIZE) / 1024);
    const bool shrunk = stats.fallbacks & RINGTAIL_FALLBACK_SMALLER_RINGS;
    return found(shrunk ? HEALTH_LIMITED : HEALTH_OK, remedy,
                 "a recording gets %s%s for each CPU%s", shrunk ? "only " : "",
                 as_size(stats.ring_bytes).text, shrunk ? ", so loss is likelier" : "");
}

static struct finding check_descriptors(void)
{
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    /* An event and the side-band records, on each CPU. */
    const uint64_t each = 2 * (uint64_t)RT_MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
    const uint64_t threads = limit.rlim_max / each;
    char remedy[256];
    snprintf(remedy, sizeof remedy,
             "Raise it for this shell: sudo prlimit --nofile=%" PRIu64 " --pid $$",
             2 * each * ORDINARY_THREADS);
    return found(threads < ORDINARY_THREADS ? HEALTH_LIMITED : HEALTH_OK, remedy,
                 "the hard limit of %s lets -p attach to about %s threads",
                 grouped(limit.rlim_max).text, grouped(threads).text);
}

static struct finding check_tracefs(void)
{
    struct ringtail_error error = {.size = sizeof error};
    uint64_t id;
    return rt_tracefs_id("sched", "sched_switch", &id, &error) < 0
               ? refused(&error)
               : found(HEALTH_OK, "", "it can be read");
}

static struct finding check_tracepoints(void)
{
    return try_event((struct ringtail_event_options){.name = "sched:sched_switch",
                                                     .period = 1,
                                                     .sample_fields = PERF_SAMPLE_RAW},
                     "they can be counted and traced, with their fields");
}

static struct finding check_kallsyms(void)
{
    RT_SCOPED(rt_kallsyms_free) struct rt_kallsyms symbols = {0};
    const int result = rt_kallsyms_read(&symbols, RT_KALLSYMS);
    if (result < 0)
        return found(HEALTH_UNAVAILABLE, "Use a kernel with CONFIG_KALLSYMS, outside any sandbox.",
                     "cannot read " RT_KALLSYMS ": %s", strerror(-result));
    if (symbols.core.marks.count)
        return found(HEALTH_OK, "", "kernel frames get their names");
    /* Without CAP_SYSLOG, the kernel asks for both settings. At 2 it makes no exception. */
    const int64_t restriction = rt_file_number("/proc/sys/kernel/kptr_restrict", 0);
    char remedy[256];
    snprintf(remedy, sizeof remedy, "%ssudo sysctl%s%s",
             restriction > 1 ? "Even for root: " : "Run as root or with CAP_SYSLOG, or: ",
             restriction ? " kernel.kptr_restrict=0" : "",
             rt_host_read().paranoid > 1 ? " kernel.perf_event_paranoid=1" : "");
    const bool settings_explain = restriction || rt_host_read().paranoid > 1;
    return found(HEALTH_UNAVAILABLE,
                 settings_explain ? remedy : "A sandbox masks the file. Profile from outside it.",
                 RT_KALLSYMS " hides its addresses, so kernel frames have no names");
}

/* The first object is the program. */
static int find_entry_offset(struct dl_phdr_info *program, size_t size, void *offset)
{
    (void)size;
    const uint64_t entry = getauxval(AT_ENTRY) - program->dlpi_addr;
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && entry - segment->p_vaddr < segment->p_filesz)
            *(uint64_t *)offset = entry - segment->p_vaddr + segment->p_offset;
    }
    return 1;
}

/* On our own entry point, which never runs again. */
static struct finding check_uprobes(void)
{
    uint64_t offset = 0;
    dl_iterate_phdr(find_entry_offset, &offset);
    char name[64];
    snprintf(name, sizeof name, "uprobe:/proc/self/exe:%" PRIu64, offset);
    return try_named(name, "functions in programs can be traced");
}

static struct finding check_kprobes(void)
{
    return try_named("kprobe:vfs_statfs", "functions in the kernel can be traced");
}

static struct finding check_breakpoints(void)
{
    static uint64_t untouched;
    char name[64];
    snprintf(name, sizeof name, "mem:%" PRIuPTR "/8:w", (uintptr_t)&untouched);
    return try_named(name, "accesses to memory can be traced");
}

static struct finding check_features(void)
{
    static const struct {
        enum rt_feature feature;
        uint32_t fallback;
    } needs[] = {
        {RT_FEATURE_BUILD_ID, RINGTAIL_FALLBACK_NO_BUILD_ID},
        {RT_FEATURE_LOST_COUNT, RINGTAIL_FALLBACK_NO_LOST_COUNT},
        {RT_FEATURE_INHERITED_VALUES, RINGTAIL_FALLBACK_NO_GROUP_VALUES},
    };
    struct rt_features features = {0};
    if (rt_feature_support(&features, RT_FEATURE_EVENTS) != RT_SUPPORT_PRESENT)
        return check_sampling();
    char lacking[512] = "";
    for (size_t i = 0; i < RT_COUNT(needs); i++) {
        const size_t used = strlen(lacking);
        if (rt_feature_support(&features, needs[i].feature) == RT_SUPPORT_ABSENT)
            snprintf(lacking + used, sizeof lacking - used, "%s%s", used ? " " : "",
                     ringtail_fallback_describe(needs[i].fallback));
    }
    return lacking[0] ? found(HEALTH_LIMITED, "Use Linux 6.12 or later.", "%s", lacking)
                      : found(HEALTH_OK, "", "this kernel has all that ringtail uses");
}

const struct check checks[] = {
    {"sampling", check_sampling},
    {"kernel", check_kernel},
    {"whole-cpus", check_whole_cpus},
    {"paranoid", check_paranoid},
    {"capabilities", check_capabilities},
    {"seccomp", check_seccomp},
    {"pmu", check_pmu},
    {"descriptors", check_descriptors},
    {"locked-memory", check_locked_memory},
    {"kallsyms", check_kallsyms},
    {"tracefs", check_tracefs},
    {"tracepoints", check_tracepoints},
    {"uprobes", check_uprobes},
    {"kprobes", check_kprobes},
    {"breakpoints", check_breakpoints},
    {"features", check_features},
    {0},
};
