/* An event that is resolved and checked, and can be opened any number of times. */
#pragma once

#include <time.h>

#include <ringtail/event.h>

#include "base/vector.h"
#include "event/probe.h"
#include "record/abi.h"

#define RT_DEFAULT_EVENT "cpu-clock"
#define RT_DEFAULT_FREQUENCY 999
#define RT_OPEN_FLAGS ((RINGTAIL_OPEN_RAISE_LIMIT << 1) - 1)

struct rt_spec {
    union rt_attr attr;
    char *name;
    /* What a "name=" term gives. It replaces `name` once that has been parsed. */
    char *label;
    char *filter;
    struct rt_probe probe;
    /* The only CPUs that its PMU counts on; empty for all. */
    rt_ints cpus;
    /* It cannot follow a thread, or was asked not to. */
    bool cpu_wide;
    /* Every hit is worth a sample, as with a tracepoint. */
    bool discrete;
    /* It fires only in the kernel, so it gives nothing without the right to see that. */
    bool kernel_only;
    /* It also fires for a thread that is not the one running, whose tid its samples then carry. */
    bool fires_for_others;
    /* The caller chose which levels, or whether guests, count; no fallback may override that. */
    bool levels_chosen;
    bool guests_chosen;
    /* The "P" modifier: the highest precise_ip that opens. */
    bool most_precise;
    /* The kernel has accepted `attr`, and records of this layout exist: it must not change. */
    bool settled;
    uint32_t fallbacks;
};

/* How an event is used, which is not its own choice. */
struct rt_role {
    enum ringtail_inherit inherit;
    enum ringtail_clock clock;
    bool overwrite;
    uint64_t wakeup_bytes;
    /* What the event does if it names neither a frequency nor a period. */
    bool sampled_by_default;
    bool never_sampled;
    bool has_followers;
};

/* Imports the caller's options, and checks what needs no look at the host. */
int rt_event_options_import(struct ringtail_event_options *ours,
                            const struct ringtail_event_options *theirs,
                            struct ringtail_error *error);
int rt_role_check(uint32_t inherit, uint32_t clock, struct ringtail_error *error);

/* What a follower in the name of `leader` inherits from it. */
struct ringtail_event_options rt_follower_options(const struct ringtail_event_options *leader,
                                                  const char *name);

/* Resolves one event. It changes nothing outside `spec`, which must be freed even on failure. */
int rt_spec_init(struct rt_spec *spec, const struct ringtail_event_options *options,
                 const struct rt_role *role, struct ringtail_error *error);
/* It also serves as a scope guard. */
void rt_spec_free(struct rt_spec *spec);

static inline bool rt_spec_samples(const struct rt_spec *spec)
{
    return spec->attr.fields.sample_period != 0;
}

/* Its counts and periods are in nanoseconds. */
static inline bool rt_is_clock(uint32_t type, uint64_t config)
{
    return type == PERF_TYPE_SOFTWARE &&
           (config == PERF_COUNT_SW_CPU_CLOCK || config == PERF_COUNT_SW_TASK_CLOCK);
}

/* How large a sample can be, leaving aside a tracepoint's payload. */
size_t rt_spec_sample_size(const struct rt_spec *spec);

/* Rounds a requested ring size, or picks one, and checks it against a sample and the wake-up. */
int rt_ring_size_choose(uint64_t requested, size_t sample_size, uint64_t wakeup_bytes,
                        uint64_t *size, struct ringtail_error *error);

clockid_t rt_clock_id(enum ringtail_clock clock);
