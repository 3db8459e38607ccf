#include "event/fallback.h"

#include <errno.h>

#include "base/macros.h"
#include "base/system.h"

struct refusal {
    const struct rt_spec *spec;
    struct perf_event_attr *attr;
    int code;
    struct rt_features *features;
};

static bool lacks(const struct refusal *refusal, enum rt_feature feature)
{
    return refusal->code == -EINVAL &&
           rt_feature_support(refusal->features, feature) == RT_SUPPORT_ABSENT;
}

static bool use_cpu_clock(const struct refusal *refusal)
{
    struct perf_event_attr *attr = refusal->attr;
    int code = refusal->code;
    if (attr->type != PERF_TYPE_HARDWARE || attr->config != PERF_COUNT_HW_CPU_CYCLES ||
        (code != -ENOENT && code != -ENODEV && code != -ENXIO && code != -EOPNOTSUPP))
        return false;
    attr->type = PERF_TYPE_SOFTWARE;
    attr->config = PERF_COUNT_SW_CPU_CLOCK;
    attr->precise_ip = 0;
    return true;
}

static bool exclude_kernel(const struct refusal *refusal)
{
    struct perf_event_attr *attr = refusal->attr;
    if ((refusal->code != -EACCES && refusal->code != -EPERM) || attr->exclude_kernel ||
        refusal->spec->levels_chosen || refusal->spec->kernel_only)
        return false;
    attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = 1;
    return true;
}

static bool drop_inherit_thread(const struct refusal *refusal)
{
    if (!refusal->attr->inherit_thread || !lacks(refusal, RT_FEATURE_INHERIT_THREAD))
        return false;
    refusal->attr->inherit = refusal->attr->inherit_thread = 0;
    return true;
}

static bool drop_cgroup_id(const struct refusal *refusal)
{
    struct perf_event_attr *attr = refusal->attr;
    if (!(attr->cgroup || (attr->sample_type & PERF_SAMPLE_CGROUP)) ||
        !lacks(refusal, RT_FEATURE_CGROUP_ID))
        return false;
    attr->cgroup = 0;
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_CGROUP;
    return true;
}

static bool drop_build_id(const struct refusal *refusal)
{
    if (!refusal->attr->build_id || !lacks(refusal, RT_FEATURE_BUILD_ID))
        return false;
    refusal->attr->build_id = 0;
    return true;
}

static bool drop_lost_count(const struct refusal *refusal)
{
    if (!(refusal->attr->read_format & RT_FORMAT_LOST) || !lacks(refusal, RT_FEATURE_LOST_COUNT))
        return false;
    refusal->attr->read_format &= ~RT_FORMAT_LOST;
    return true;
}

static bool drop_group_values(const struct refusal *refusal)
{
    struct perf_event_attr *attr = refusal->attr;
    if (!attr->inherit || !(attr->sample_type & PERF_SAMPLE_READ) ||
        !lacks(refusal, RT_FEATURE_INHERITED_VALUES))
        return false;
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_READ;
    return true;
}

static bool exclude_guests(const struct refusal *refusal)
{
    if ((refusal->code != -EINVAL && refusal->code != -EOPNOTSUPP) ||
        refusal->attr->exclude_guest || refusal->spec->guests_chosen)
        return false;
    refusal->attr->exclude_guest = 1;
    return true;
}

/* In the order of trying: a PMU that only objects to guests keeps its cycles. */
static const struct fallback {
    uint32_t bit;
    bool (*apply)(const struct refusal *refusal);
    const char *name;
    const char *description;
} fallbacks[] = {
    {RINGTAIL_FALLBACK_USER_ONLY, exclude_kernel, "user-only",
     "This user may not see the kernel, so time and frames in it are missing. To see them, run "
     "as root or set kernel.perf_event_paranoid to 1."},
    {RINGTAIL_FALLBACK_FOLLOW_THREADS, drop_inherit_thread, "follow-threads",
     "This kernel cannot pass events to new threads alone (Linux 5.13 can), so they are attached "
     "as they are found, and their first moments are missed."},
    {RINGTAIL_FALLBACK_NO_CGROUP_ID, drop_cgroup_id, "no-cgroup-id",
     "This kernel does not report cgroups (Linux 5.7 with CONFIG_CGROUP_PERF does)."},
    {RINGTAIL_FALLBACK_NO_BUILD_ID, drop_build_id, "no-build-id",
     "This kernel gives no build ids for mappings (Linux 5.12 does), so files are known by inode."},
    {RINGTAIL_FALLBACK_NO_LOST_COUNT, drop_lost_count, "no-lost-count",
     "This kernel keeps no count of lost records (Linux 6.0 does), so a loss at the very end can "
     "go unseen."},
    {RINGTAIL_FALLBACK_NO_GROUP_VALUES, drop_group_values, "no-group-values",
     "This kernel cannot put an inherited group's values into samples (Linux 6.12 can), so "
     "followers have only totals."},
    {RINGTAIL_FALLBACK_NO_GUESTS, exclude_guests, "no-guests",
     "This PMU cannot count inside virtual machines, so they are excluded."},
    {RINGTAIL_FALLBACK_CPU_CLOCK, use_cpu_clock, "cpu-clock",
     "This machine offers no cycle counter, so the CPU clock stands in, counting nanoseconds."},
    {RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT, NULL, "descriptor-limit",
     "The soft limit on open files was raised to the hard one, for this process alone."},
    {RINGTAIL_FALLBACK_SMALLER_RINGS, NULL, "smaller-rings",
     "The rings are smaller than wanted, to fit the limit on locked memory, so loss is likelier. "
     "Raise ulimit -l or kernel.perf_event_mlock_kb."},
};

uint32_t rt_fallback_apply(const struct rt_spec *spec, struct perf_event_attr *attr, int code,
                           struct rt_policy *policy)
{
    const struct refusal refusal = {spec, attr, code, &policy->features};
    for (size_t i = 0; i < RT_COUNT(fallbacks); i++) {
        const struct fallback *fallback = &fallbacks[i];
        if (fallback->apply && !(policy->forbidden & fallback->bit) && fallback->apply(&refusal))
            return fallback->bit;
    }
    return 0;
}

bool rt_fallback_raise_limit(struct rt_policy *policy)
{
    struct rlimit limit;
    if (!policy->may_raise_limit || (policy->forbidden & RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT) ||
        (policy->taken & RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT) ||
        rt_system_limit_get(RLIMIT_NOFILE, &limit) < 0 || limit.rlim_cur >= limit.rlim_max)
        return false;
    limit.rlim_cur = limit.rlim_max;
    if (rt_system_limit_set(RLIMIT_NOFILE, &limit) < 0)
        return false;
    policy->taken |= RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT;
    return true;
}

static const struct fallback *find(uint32_t bit)
{
    for (size_t i = 0; i < RT_COUNT(fallbacks); i++)
        if (fallbacks[i].bit == bit)
            return &fallbacks[i];
    return NULL;
}

const char *ringtail_fallback_name(uint32_t fallback)
{
    const struct fallback *found = find(fallback);
    return found ? found->name : NULL;
}

const char *ringtail_fallback_describe(uint32_t fallback)
{
    const struct fallback *found = find(fallback);
    return found ? found->description : NULL;
}
