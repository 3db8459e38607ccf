#include "event/generic.h"

#include <strings.h>

#include "base/macros.h"

#define SOFTWARE(name, alias, config)                           \
    {                                                           \
        name, alias, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config \
    }
#define HARDWARE(name, alias, config)                           \
    {                                                           \
        name, alias, PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config \
    }

const struct rt_generic_event rt_generic_events[] = {
    SOFTWARE("cpu-clock", NULL, CPU_CLOCK),
    SOFTWARE("task-clock", NULL, TASK_CLOCK),
    SOFTWARE("page-faults", "faults", PAGE_FAULTS),
    SOFTWARE("minor-faults", NULL, PAGE_FAULTS_MIN),
    SOFTWARE("major-faults", NULL, PAGE_FAULTS_MAJ),
    SOFTWARE("context-switches", "cs", CONTEXT_SWITCHES),
    SOFTWARE("cpu-migrations", "migrations", CPU_MIGRATIONS),
    SOFTWARE("cgroup-switches", NULL, CGROUP_SWITCHES),
    SOFTWARE("alignment-faults", NULL, ALIGNMENT_FAULTS),
    SOFTWARE("emulation-faults", NULL, EMULATION_FAULTS),
    SOFTWARE("dummy", NULL, DUMMY),
    SOFTWARE("bpf-output", NULL, BPF_OUTPUT),
    HARDWARE("cycles", "cpu-cycles", CPU_CYCLES),
    HARDWARE("instructions", NULL, INSTRUCTIONS),
    HARDWARE("cache-references", NULL, CACHE_REFERENCES),
    HARDWARE("cache-misses", NULL, CACHE_MISSES),
    HARDWARE("branches", "branch-instructions", BRANCH_INSTRUCTIONS),
    HARDWARE("branch-misses", NULL, BRANCH_MISSES),
    HARDWARE("bus-cycles", NULL, BUS_CYCLES),
    HARDWARE("stalled-cycles-frontend", "idle-cycles-frontend", STALLED_CYCLES_FRONTEND),
    HARDWARE("stalled-cycles-backend", "idle-cycles-backend", STALLED_CYCLES_BACKEND),
    HARDWARE("ref-cycles", NULL, REF_CPU_CYCLES),
    {0},
};

/* The spellings of each part of a cache event's name, indexed by the kernel's code for it. */
typedef const char *const spellings[5];

static spellings caches[] = {
    [PERF_COUNT_HW_CACHE_L1D] = {"L1-dcache", "L1-data", "l1-d", "l1d"},
    [PERF_COUNT_HW_CACHE_L1I] = {"L1-icache", "L1-instruction", "l1-i", "l1i"},
    [PERF_COUNT_HW_CACHE_LL] = {"LLC", "L2"},
    [PERF_COUNT_HW_CACHE_DTLB] = {"dTLB", "d-tlb", "Data-TLB"},
    [PERF_COUNT_HW_CACHE_ITLB] = {"iTLB", "i-tlb", "Instruction-TLB"},
    [PERF_COUNT_HW_CACHE_BPU] = {"branch", "bpu", "btb", "bpc"},
    [PERF_COUNT_HW_CACHE_NODE] = {"node"},
};

static spellings operations[] = {
    [PERF_COUNT_HW_CACHE_OP_READ] = {"loads", "load", "read"},
    [PERF_COUNT_HW_CACHE_OP_WRITE] = {"stores", "store", "write"},
    [PERF_COUNT_HW_CACHE_OP_PREFETCH] = {"prefetches", "prefetch", "speculative-read",
                                         "speculative-load"},
};

static spellings results[] = {
    [PERF_COUNT_HW_CACHE_RESULT_ACCESS] = {"refs", "reference", "ops", "access"},
    [PERF_COUNT_HW_CACHE_RESULT_MISS] = {"misses", "miss"},
};

/* Steps past one part and its dash. Gives its code, or -1. */
static int read_part(const char **at, spellings *parts, size_t count)
{
    for (size_t code = 0; code < count; code++) {
        for (const char *const *word = parts[code]; *word; word++) {
            size_t length = strlen(*word);
            if (strncasecmp(*at, *word, length) != 0)
                continue;
            const char *rest = *at + length;
            if (*rest && (*rest != '-' || !rest[1]))
                continue;
            *at = *rest ? rest + 1 : rest;
            return (int)code;
        }
    }
    return -1;
}

static bool find_cache(const char *name, struct perf_event_attr *attr)
{
    int cache = read_part(&name, caches, RT_COUNT(caches));
    int operation = read_part(&name, operations, RT_COUNT(operations));
    int result = read_part(&name, results, RT_COUNT(results));
    if (cache < 0 || *name)
        return false;
    attr->type = PERF_TYPE_HW_CACHE;
    attr->config = (uint64_t)(cache | RT_MAX(operation, 0) << 8 | RT_MAX(result, 0) << 16);
    return true;
}

static bool find_raw(const char *name, struct perf_event_attr *attr)
{
    if (name[0] != 'r')
        return false;
    const char *digits = rt_after(name, "r0x") ? name + 3 : name + 1;
    size_t length = strspn(digits, "0123456789abcdefABCDEF");
    if (length == 0 || length > 16 || digits[length])
        return false;
    attr->type = PERF_TYPE_RAW;
    attr->config = strtoull(digits, NULL, 16);
    return true;
}

bool rt_generic_find(const char *name, struct perf_event_attr *attr)
{
    for (const struct rt_generic_event *event = rt_generic_events; event->name; event++) {
        if (rt_equal(name, event->name) || (event->alias && rt_equal(name, event->alias))) {
            attr->type = event->type;
            attr->config = event->config;
            return true;
        }
    }
    return find_cache(name, attr) || find_raw(name, attr);
}
