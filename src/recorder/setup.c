#include "recorder/setup.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/privileges.h"
#include "event/spec.h"
#include "unwind/machine.h"

/* In nanoseconds. The kernel lengthens a shorter one, and still reports what was asked for. */
#define SHORTEST_CLOCK_PERIOD 10000

#define MEBIBYTE (UINT64_C(1) << 20)
#define LARGEST_STACK_COPY 65528
/* Large rings slow the start, so on a machine with many CPUs each gets less. */
#define ALL_RINGS_LIMIT (256 * MEBIBYTE)
/* In Hz. Up to the first, a program that is gone within a slow tick has few samples. */
#define LOW_RATE 100
#define MODERATE_RATE 1000
#define FEW_CPUS 8

#define SIDE_BAND                                                                        \
    (RINGTAIL_SIDE_BAND_NAMES | RINGTAIL_SIDE_BAND_TASKS | RINGTAIL_SIDE_BAND_MAPPINGS | \
     RINGTAIL_SIDE_BAND_BUILD_IDS | RINGTAIL_SIDE_BAND_KERNEL_SYMBOLS)

static struct ringtail_event_options options_at(const struct ringtail_config *config, size_t index)
{
    struct ringtail_event_options event = {.size = sizeof event};
    if (config)
        ringtail_config_get(config, index, &event);
    return event;
}

uint32_t rt_setup_stack_bytes(const struct ringtail_recorder_options *options)
{
    if (options->call_graph == RINGTAIL_CALL_GRAPH_NONE)
        return 0;
    return options->stack_bytes ? options->stack_bytes : LARGEST_STACK_COPY;
}

bool rt_setup_records(const struct ringtail_event_options *event)
{
    return !event->callback &&
           !(event->flags & (RINGTAIL_EVENT_FOLLOWER | RINGTAIL_EVENT_COUNT_ONLY));
}

static void ask_for_stacks(struct ringtail_event_options *event,
                           const struct ringtail_recorder_options *options)
{
    if (!rt_setup_records(event))
        return;
    event->side_band |= SIDE_BAND;
    if (options->flags & RINGTAIL_RECORDER_OFF_CPU)
        event->side_band |= RINGTAIL_SIDE_BAND_SWITCHES;
    event->flags |= options->call_graph == RINGTAIL_CALL_GRAPH_NONE ? RINGTAIL_EVENT_NO_STACK
                                                                    : RINGTAIL_EVENT_CALLCHAIN;
    if (options->call_graph == RINGTAIL_CALL_GRAPH_FRAME_POINTER)
        event->user_registers |= rt_architecture_chain_mask(rt_architecture_native());
    if (options->call_graph != RINGTAIL_CALL_GRAPH_DWARF)
        return;
    event->user_registers |= rt_architecture_mask(rt_architecture_native());
    event->user_stack_size = rt_setup_stack_bytes(options);
}

/* Tracepoints, probes and breakpoints have a colon that is followed by more than modifiers. */
static bool samples_every_hit(const char *name)
{
    const char *colon = name ? strchr(name, ':') : NULL;
    return colon && colon[1 + strspn(colon + 1, "ukhIGHpPSDe")];
}

/* UINT64_MAX for a tracepoint or a fixed period, as nothing tells how fast those will fire. */
static uint64_t rate_of(const struct ringtail_event_options *event)
{
    if (event->period || (!event->frequency && samples_every_hit(event->name)))
        return UINT64_MAX;
    return event->frequency ? event->frequency : RT_DEFAULT_FREQUENCY;
}

/* A sample takes its whole requested stack in the ring: 4 MiB hold 64, which is 6 ms at 10 kHz. */
static uint64_t ring_bytes_for(const struct ringtail_event_options *event)
{
    if (event->flags & (RINGTAIL_EVENT_FOLLOWER | RINGTAIL_EVENT_COUNT_ONLY))
        return 0;
    const uint64_t rate = rate_of(event);
    if (!event->user_stack_size || (event->flags & RINGTAIL_EVENT_NO_STACK))
        return rate == UINT64_MAX ? 4 * MEBIBYTE : MEBIBYTE / 2;
    return (rate > 5000 ? 16 : rate > 2000 ? 8 : 4) * MEBIBYTE;
}

static uint64_t highest_rate(const struct ringtail_config *config)
{
    uint64_t rate = 0;
    for (size_t i = 0; i < ringtail_config_count(config); i++) {
        const struct ringtail_event_options event = options_at(config, i);
        if (rt_setup_records(&event))
            rate = RT_MAX(rate, rate_of(&event));
    }
    return rate;
}

bool rt_setup_may_tick_slowly(const struct ringtail_config *config)
{
    return highest_rate(config) > LOW_RATE && highest_rate(config) <= MODERATE_RATE;
}

static uint64_t choose_ring_bytes(const struct ringtail_config *config)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < ringtail_config_count(config); i++) {
        const struct ringtail_event_options event = options_at(config, i);
        bytes = RT_MAX(bytes, ring_bytes_for(&event));
    }
    const uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    /* Half the wake-ups, where a few more mebibytes neither slow the start nor meet a limit. */
    if (rt_setup_may_tick_slowly(config) && cpus <= FEW_CPUS &&
        rt_privileges_have(rt_privileges_read(), CAP_IPC_LOCK))
        bytes *= 2;
    while (bytes > MEBIBYTE && bytes * cpus > ALL_RINGS_LIMIT)
        bytes /= 2;
    return bytes;
}

static void choose_rings(const struct ringtail_config *config,
                         struct ringtail_session_options *target)
{
    if (!target->ring_bytes)
        target->ring_bytes = choose_ring_bytes(config);
    /*
     * Waking at a quarter leaves the rest of the ring for the time it takes to be scheduled. At a
     * moderate rate there is time to spare, and three eighths are nearly a tick's samples: one
     * wake-up then serves for both.
     */
    const uint64_t rate = highest_rate(config);
    const uint64_t eighths = rate <= MODERATE_RATE && target->ring_bytes >= 4 * MEBIBYTE ? 3 : 2;
    if (!target->wakeup_bytes)
        target->wakeup_bytes = RT_MIN(target->ring_bytes / 8 * eighths, 4 * MEBIBYTE);
    if (!target->tick_ns)
        target->tick_ns = rate <= LOW_RATE ? RT_SLOW_TICK : RT_TICK;
}

int rt_setup_session(const struct ringtail_config *config,
                     const struct ringtail_session_options *target,
                     const struct ringtail_recorder_options *options,
                     struct ringtail_session **session, struct ringtail_error *error)
{
    if (options->call_graph > RINGTAIL_CALL_GRAPH_NONE)
        return rt_fail(error, -EINVAL, "%u is not a ringtail_call_graph", options->call_graph);
    if (options->call_graph == RINGTAIL_CALL_GRAPH_DWARF && !rt_architecture_native()) {
        rt_error_set(error, -EOPNOTSUPP, "stacks cannot be unwound on this architecture");
        rt_error_remedy(error, "Use frame pointers for the call graph.");
        return -EOPNOTSUPP;
    }
    size_t count = config ? RT_MAX(ringtail_config_count(config), 1) : 1;
    if (count > UINT16_MAX)
        return rt_fail(error, -EINVAL, "%zu events are more than a recording holds", count);
    RT_SCOPED(rt_config_guard) struct ringtail_config *ours = NULL;
    RT_TRY_MEMORY(error, ringtail_config_create(&ours));
    for (size_t i = 0; i < count; i++) {
        struct ringtail_event_options event = options_at(config, i);
        ask_for_stacks(&event, options);
        RT_TRY(ringtail_config_add(ours, &event, error));
    }
    struct ringtail_session_options adjusted = *target;
    choose_rings(ours, &adjusted);
    return ringtail_session_open(ours, &adjusted, session, error);
}

int rt_setup_add_events(struct rt_profile *profile, const struct ringtail_config *config,
                        const rt_names *labels, struct ringtail_session *session)
{
    struct ringtail_event_stats stats = {.size = sizeof stats};
    uint32_t leader = 0;
    int result;
    for (uint32_t i = 0; (result = ringtail_session_event_stats(session, i, &stats)) == 0; i++) {
        const struct perf_event_attr *attr = stats.attr;
        bool follows = options_at(config, i).flags & RINGTAIL_EVENT_FOLLOWER;
        bool clock = rt_is_clock(attr->type, attr->config);
        leader = follows ? leader : i;
        struct rt_event_row row = {
            .unit = clock ? RT_UNIT_NANOSECONDS : RT_UNIT_COUNT,
            .leader = follows ? leader + 1 : 0,
            .frequency = attr->freq ? attr->sample_freq : 0,
            .period = attr->freq ? 0 : attr->sample_period,
        };
        const char *label = labels && i < labels->count ? labels->items[i] : NULL;
        RT_TRY(rt_profile_intern(profile, label ? label : stats.name, &row.name));
        RT_TRY(rt_vector_push(&profile->events, row));
        if (clock && row.period && row.period < SHORTEST_CLOCK_PERIOD)
            RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "period-too-short",
                                   "The kernel samples %s at most every %d ns, so the weights are "
                                   "too small. Choose a longer period.",
                                   stats.name, SHORTEST_CLOCK_PERIOD));
    }
    return result == -ERANGE ? rt_profile_derive(profile) : result;
}

static void put_ids(FILE *text, const char *one, const char *many, const int *ids, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fprintf(text, "%s%d", i ? "," : count == 1 ? one : many, ids[i]);
}

static void put_target(FILE *text, const struct ringtail_session_options *target)
{
    put_ids(text, "process ", "processes ", target->pids, target->pid_count);
    fputs(target->pid_count && target->tid_count ? " and " : "", text);
    put_ids(text, "thread ", "threads ", target->tids, target->tid_count);
    if (target->cgroup)
        fprintf(text, "cgroup %s", target->cgroup);
    if (target->flags & RINGTAIL_SESSION_MACHINE)
        fputs("all processes", text);
    if (ftell(text) == 0 && !target->command)
        fprintf(text, "process %d", (int)getpid());
    if (ftell(text) > 0 && target->command)
        fputs(", during ", text);
    for (size_t i = 0; target->command && target->command[i]; i++) {
        const char *word = target->command[i];
        fprintf(text, !*word || strpbrk(word, " \t\n") ? "%s'%s'" : "%s%s", i ? " " : "", word);
    }
    if (target->cpus)
        fprintf(text, ", on CPUs %s", target->cpus);
}

char *rt_setup_describe_target(const struct ringtail_session_options *target)
{
    RT_SCOPED_FREE char *description = NULL;
    size_t size;
    FILE *text = open_memstream(&description, &size);
    if (!text)
        return NULL;
    put_target(text, target);
    return fclose(text) == 0 ? RT_TAKE(description) : NULL;
}

int rt_setup_describe_run(struct rt_profile *profile, const struct ringtail_session_options *target,
                          struct rt_run_row *run)
{
    RT_SCOPED_FREE char *description = rt_setup_describe_target(target);
    if (!description)
        return -ENOMEM;
    struct utsname system = {0};
    uname(&system);
    RT_TRY(rt_profile_intern(profile, description, &run->target));
    RT_TRY(rt_profile_intern(profile, RINGTAIL_VERSION, &run->recorder_version));
    RT_TRY(rt_profile_intern(profile, system.release, &run->kernel_release));
    return rt_profile_intern(profile, system.machine, &run->machine);
}
