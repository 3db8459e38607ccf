#include "event/spec.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/system.h"
#include "event/parse.h"
#include "record/layout.h"
#include "ring/ring.h"

#define KNOWN_FLAGS ((RINGTAIL_EVENT_COUNT_ONLY << 1) - 1)
#define KNOWN_SIDE_BAND ((RINGTAIL_SIDE_BAND_KERNEL_SYMBOLS << 1) - 1)
#define LEVEL_FLAGS \
    (RINGTAIL_EVENT_NO_USER | RINGTAIL_EVENT_NO_KERNEL | RINGTAIL_EVENT_NO_HYPERVISOR)
#define STACK_FIELDS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)
/* After a loss, the kernel writes a sample only together with the record of that loss. */
#define LOSS_RECORD_ROOM 128
#define MAX_SAMPLE_RATE "/proc/sys/kernel/perf_event_max_sample_rate"

static const clockid_t clock_ids[] = {
    [RINGTAIL_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
    [RINGTAIL_CLOCK_MONOTONIC_RAW] = CLOCK_MONOTONIC_RAW,
    [RINGTAIL_CLOCK_BOOTTIME] = CLOCK_BOOTTIME,
    [RINGTAIL_CLOCK_REALTIME] = CLOCK_REALTIME,
    [RINGTAIL_CLOCK_TAI] = CLOCK_TAI,
};

clockid_t rt_clock_id(enum ringtail_clock clock)
{
    return clock_ids[clock];
}

int rt_event_options_import(struct ringtail_event_options *ours,
                            const struct ringtail_event_options *theirs,
                            struct ringtail_error *error)
{
    RT_TRY(rt_options_import(ours, theirs, context, error));
    RT_TRY(rt_flags_check(ours->flags, KNOWN_FLAGS, "an event's flags", error));
    RT_TRY(rt_flags_check(ours->side_band, KNOWN_SIDE_BAND, "an event's side_band", error));
    if (ours->frequency && ours->period)
        return rt_fail(error, -EINVAL, "an event takes a frequency or a period, not both");
    if (ours->period >> 63)
        return rt_fail(error, -EINVAL, "a period of %" PRIu64 " is too large", ours->period);
    if (ours->precise_ip > 3)
        return rt_fail(error, -EINVAL, "precise_ip is %u; the most is 3", ours->precise_ip);
    if (ours->user_stack_size > RT_LARGEST_RECORD)
        return rt_fail(error, -EINVAL, "a stack copy of %u bytes is more than the most, %u",
                       ours->user_stack_size, RT_LARGEST_RECORD);
    if (!ours->name && !ours->attr)
        ours->name = RT_DEFAULT_EVENT;
    return 0;
}

int rt_role_check(uint32_t inherit, uint32_t clock, struct ringtail_error *error)
{
    if (inherit > RINGTAIL_INHERIT_ALL)
        return rt_fail(error, -EINVAL, "%u is not a ringtail_inherit", inherit);
    if (clock >= RT_COUNT(clock_ids))
        return rt_fail(error, -EINVAL, "%u is not a ringtail_clock", clock);
    return 0;
}

struct ringtail_event_options rt_follower_options(const struct ringtail_event_options *leader,
                                                  const char *name)
{
    return (struct ringtail_event_options){
        .size = sizeof *leader,
        .name = name,
        .flags = RINGTAIL_EVENT_FOLLOWER | (leader->flags & (LEVEL_FLAGS | RINGTAIL_EVENT_NO_IDLE)),
    };
}

static void apply_levels(struct rt_spec *spec, const struct ringtail_event_options *options)
{
    struct perf_event_attr *attr = &spec->attr.fields;
    attr->exclude_user |= !!(options->flags & RINGTAIL_EVENT_NO_USER);
    attr->exclude_kernel |= !!(options->flags & RINGTAIL_EVENT_NO_KERNEL);
    attr->exclude_hv |= !!(options->flags & RINGTAIL_EVENT_NO_HYPERVISOR);
    attr->exclude_idle |= !!(options->flags & RINGTAIL_EVENT_NO_IDLE);
    spec->levels_chosen |= attr->exclude_user;
    if (options->precise_ip)
        attr->precise_ip = options->precise_ip;
}

static void apply_rate(struct rt_spec *spec, const struct ringtail_event_options *options,
                       const struct rt_role *role)
{
    struct perf_event_attr *attr = &spec->attr.fields;
    if (role->never_sampled) {
        attr->freq = 0;
        attr->sample_period = 0;
    } else if (options->frequency || options->period) {
        attr->freq = options->frequency != 0;
        attr->sample_period = options->frequency | options->period;
    } else if (!attr->sample_period && role->sampled_by_default) {
        attr->freq = !spec->discrete;
        attr->sample_period = spec->discrete ? 1 : RT_DEFAULT_FREQUENCY;
    }
}

static void apply_stacks(struct perf_event_attr *attr, const struct ringtail_event_options *options)
{
    if (options->flags & RINGTAIL_EVENT_CALLCHAIN)
        attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->exclude_callchain_user |= !!(options->flags & RINGTAIL_EVENT_NO_USER_CALLCHAIN);
    /* An event that may not see the kernel is refused a kernel callchain too. */
    attr->exclude_callchain_kernel |=
        (options->flags & RINGTAIL_EVENT_NO_KERNEL_CALLCHAIN) || attr->exclude_kernel;
    if (options->user_registers) {
        attr->sample_type |= PERF_SAMPLE_REGS_USER;
        attr->sample_regs_user = options->user_registers;
    }
    if (options->user_stack_size) {
        attr->sample_type |= PERF_SAMPLE_STACK_USER;
        attr->sample_stack_user = (uint32_t)rt_round_up(options->user_stack_size, 8);
    }
    if (options->flags & RINGTAIL_EVENT_NO_STACK) {
        attr->sample_type &= ~(uint64_t)STACK_FIELDS;
        attr->sample_regs_user = 0;
        attr->sample_stack_user = 0;
    }
}

static void apply_fields(struct rt_spec *spec, const struct ringtail_event_options *options,
                         const struct rt_role *role)
{
    struct perf_event_attr *attr = &spec->attr.fields;
    attr->sample_id_all = 1;
    attr->sample_type |= options->sample_fields | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                         PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT)
        attr->sample_type |= PERF_SAMPLE_RAW;
    /* With this field and a fixed period, a software event samples every hit. */
    attr->sample_type &= ~(uint64_t)PERF_SAMPLE_PERIOD;
    if (attr->freq)
        attr->sample_type |= PERF_SAMPLE_PERIOD;
    apply_stacks(attr, options);

    attr->read_format |=
        PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
    if (rt_spec_samples(spec) || options->side_band)
        attr->read_format |= RT_FORMAT_LOST;
    if (role->has_followers && rt_spec_samples(spec)) {
        attr->sample_type |= PERF_SAMPLE_READ;
        attr->read_format |= PERF_FORMAT_GROUP;
    }
}

static void apply_side_band(struct perf_event_attr *attr, uint32_t wanted)
{
    if (wanted & RINGTAIL_SIDE_BAND_NAMES)
        attr->comm = attr->comm_exec = 1;
    if (wanted & (RINGTAIL_SIDE_BAND_MAPPINGS | RINGTAIL_SIDE_BAND_DATA_MAPPINGS))
        attr->mmap = attr->mmap2 = 1;
    if (wanted & RINGTAIL_SIDE_BAND_KERNEL_SYMBOLS)
        attr->ksymbol = attr->bpf_event = 1;
    attr->task |= !!(wanted & RINGTAIL_SIDE_BAND_TASKS);
    attr->mmap_data |= !!(wanted & RINGTAIL_SIDE_BAND_DATA_MAPPINGS);
    attr->build_id |= attr->mmap2 && (wanted & RINGTAIL_SIDE_BAND_BUILD_IDS);
    attr->context_switch |= !!(wanted & RINGTAIL_SIDE_BAND_SWITCHES);
    attr->namespaces |= !!(wanted & RINGTAIL_SIDE_BAND_NAMESPACES);
    attr->cgroup |= !!(wanted & RINGTAIL_SIDE_BAND_CGROUPS);
}

static void apply_role(struct rt_spec *spec, const struct rt_role *role)
{
    struct perf_event_attr *attr = &spec->attr.fields;
    attr->inherit = !spec->cpu_wide && role->inherit >= RINGTAIL_INHERIT_THREADS;
    attr->inherit_thread = attr->inherit && role->inherit == RINGTAIL_INHERIT_THREADS;
    attr->use_clockid = 1;
    attr->clockid = rt_clock_id(role->clock);
    attr->write_backward = role->overwrite;
    attr->watermark = role->wakeup_bytes != 0;
    attr->wakeup_watermark = (uint32_t)role->wakeup_bytes;
}

static int check(const struct rt_spec *spec, struct ringtail_error *error)
{
    const struct perf_event_attr *attr = &spec->attr.fields;
    int64_t most = attr->freq ? rt_file_number(MAX_SAMPLE_RATE, INT64_MAX) : 0;
    if (attr->freq && attr->sample_freq > (uint64_t)most) {
        rt_error_set(error, -EINVAL,
                     "%s: %" PRIu64 " samples a second is more than this kernel allows, %" PRId64,
                     spec->name, (uint64_t)attr->sample_freq, most);
        rt_error_remedy(error, "Sample less often, or raise kernel.perf_event_max_sample_rate.");
        return -EINVAL;
    }
    if (attr->exclude_kernel && spec->kernel_only)
        return rt_fail(error, -EINVAL, "%s fires only in the kernel, which it is told to exclude",
                       spec->name);
    if (attr->exclude_kernel && attr->exclude_user && attr->exclude_hv)
        return rt_fail(error, -EINVAL, "%s excludes every privilege level", spec->name);
    RT_TRY(rt_probe_check_inheritance(attr, spec->name, error));
    struct rt_layout layout;
    return rt_layout_init(&layout, attr, error);
}

static void classify(struct rt_spec *spec, const struct ringtail_event_options *options)
{
    const struct perf_event_attr *attr = &spec->attr.fields;
    bool software = attr->type == PERF_TYPE_SOFTWARE;
    bool bpf_output = software && attr->config == PERF_COUNT_SW_BPF_OUTPUT;
    /* A BPF map refuses an event that is inherited. */
    spec->cpu_wide |= bpf_output || (options->flags & RINGTAIL_EVENT_ALL_CPUS);
    spec->discrete |= bpf_output || (software && attr->config == PERF_COUNT_SW_DUMMY) ||
                      attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
    spec->kernel_only |= software && (attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
                                      attr->config == PERF_COUNT_SW_CPU_MIGRATIONS ||
                                      attr->config == PERF_COUNT_SW_CGROUP_SWITCHES);
}

/* As in perf, a rate in the name, "cpu-clock/freq=99/", wins over any other. */
static int apply_name(struct rt_spec *spec, struct ringtail_event_options *options,
                      struct ringtail_error *error)
{
    struct perf_event_attr *attr = &spec->attr.fields;
    const struct perf_event_attr raw = *attr;
    attr->sample_period = 0;
    RT_TRY(rt_name_parse(options->name, spec, error));
    if (spec->label) {
        free(spec->name);
        spec->name = RT_TAKE(spec->label);
    }
    if (attr->sample_period) {
        options->frequency = options->period = 0;
    } else {
        attr->freq = raw.freq;
        attr->sample_period = raw.sample_period;
    }
    return 0;
}

int rt_spec_init(struct rt_spec *spec, const struct ringtail_event_options *options,
                 const struct rt_role *role, struct ringtail_error *error)
{
    *spec = (struct rt_spec){0};
    if (options->attr)
        RT_TRY(rt_attr_import(&spec->attr, options->attr, error));
    /* Older kernels accept a larger attr as long as its tail is zero. */
    spec->attr.fields.size = sizeof spec->attr;
    spec->name = strdup(options->name ? options->name : "raw");
    spec->filter = options->filter ? strdup(options->filter) : NULL;
    if (!spec->name || (options->filter && !spec->filter))
        return rt_fail_memory(error);

    struct ringtail_event_options rest = *options;
    if (options->name)
        RT_TRY(apply_name(spec, &rest, error));
    classify(spec, &rest);
    apply_levels(spec, &rest);
    apply_rate(spec, &rest, role);
    apply_fields(spec, &rest, role);
    apply_side_band(&spec->attr.fields, rest.side_band);
    apply_role(spec, role);
    return check(spec, error);
}

void rt_spec_free(struct rt_spec *spec)
{
    rt_probe_free(&spec->probe);
    rt_vector_free(&spec->cpus);
    free(RT_TAKE(spec->name));
    free(RT_TAKE(spec->label));
    free(RT_TAKE(spec->filter));
}

size_t rt_spec_sample_size(const struct rt_spec *spec)
{
    const struct perf_event_attr *attr = &spec->attr.fields;
    if (!rt_spec_samples(spec))
        return 0;
    uint64_t words = 1 + 2 * (uint64_t)__builtin_popcountll(attr->sample_type);
    if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        words += (attr->sample_max_stack ? attr->sample_max_stack : PERF_MAX_STACK_DEPTH) +
                 PERF_MAX_CONTEXTS_PER_STACK;
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        words += UINT64_C(32) * 4;
    words += (uint64_t)__builtin_popcountll(attr->sample_regs_user);
    words += (uint64_t)__builtin_popcountll(attr->sample_regs_intr);
    /* The kernel shortens the stack copy until the record fits its 16-bit size. */
    return RT_MIN(8 * words + attr->sample_stack_user + attr->aux_sample_size, RT_LARGEST_RECORD);
}

int rt_ring_size_choose(uint64_t requested, size_t sample_size, uint64_t wakeup_bytes,
                        uint64_t *size, struct ringtail_error *error)
{
    if (!requested)
        requested = RT_MAX(RT_DEFAULT_RING_PAGES * rt_system_page_size(), 32 * sample_size);
    RT_TRY(rt_ring_round_size(requested, size, error));
    if (*size <= sample_size + LOSS_RECORD_ROOM) {
        rt_error_set(error, -EINVAL, "a ring of %" PRIu64 " bytes cannot hold one sample of %zu",
                     *size, sample_size);
        rt_error_remedy(error, "Use a larger ring or a smaller stack copy.");
        return -EINVAL;
    }
    /* The kernel always leaves a byte free, so a mark of size - 1 is never passed either. */
    if (wakeup_bytes >= *size - 1 || wakeup_bytes > UINT32_MAX)
        return rt_fail(error, -EINVAL,
                       "a wake-up mark of %" PRIu64 " bytes is never passed in a ring of %" PRIu64,
                       wakeup_bytes, *size);
    return 0;
}
