/*
 * A session's rings. Each CPU's belongs to a disabled dummy on the collector's own thread, because
 * a ring whose owner has exited polls as hung up for ever. That owner sets the ring's clock,
 * wake-up mark and direction.
 */
#include <limits.h>

#include "base/system.h"
#include "event/cpus.h"
#include "session/describe.h"
#include "session/session.h"

/* Room for a few of the largest records. Untouched pages cost nothing. */
#define WRITTEN_RING_BYTES ((size_t)256 * 1024)

/* This and time_of_gap() are out of line, so that time_of() has few registers to save. */
__attribute__((noinline)) void rt_lane_look_up(struct rt_lane *lane, uint64_t id)
{
    lane->last_id = id;
    lane->last_slot =
        id && id == lane->prompt_id ? RT_TRACKER + 1 : rt_map_get(&lane->session->ids, id, 0);
}

static inline uint64_t own_time_of(struct rt_lane *lane, const struct perf_event_header *header,
                                   const void *bytes)
{
    long slot = rt_lane_slot_of(lane, header, bytes);
    return slot < 0 ? 0 : rt_decode_time(&lane->session->slots.items[slot]->layout, header, bytes);
}

/*
 * The kernel stamps a LOST record after the record that it writes behind it. By that time it would
 * be sorted after that record, and no longer mark the gap.
 */
__attribute__((noinline)) static uint64_t time_of_gap(struct rt_lane *lane, uint64_t time,
                                                      uint64_t next)
{
    struct ringtail_ring *ring = lane->source.ring;
    struct perf_event_header header;
    if (!rt_ring_header(ring, &next, rt_ring_head(&ring->memory), &header))
        return time;
    uint64_t next_time = own_time_of(lane, &header, rt_ring_record(ring, next, header.size));
    return next_time ? RT_MIN(time, next_time) : time;
}

static uint64_t time_of(const struct perf_event_header *header, const void *bytes, void *context)
{
    struct rt_lane *lane = context;
    if (lane->cpu == RINGTAIL_NO_CPU)
        return rt_decode_time(&lane->session->user_layout, header, bytes);
    uint64_t time = own_time_of(lane, header, bytes);
    if (header->type == PERF_RECORD_LOST)
        return time_of_gap(lane, time, lane->source.scanned + header->size);
    return time;
}

static void lane_free(struct rt_lane **pointer)
{
    struct rt_lane *lane = RT_TAKE(*pointer);
    if (!lane)
        return;
    ringtail_ring_free(lane->source.ring);
    rt_source_free(&lane->source);
    rt_close(&lane->owner_fd);
    rt_close(&lane->sentinel_fd);
    rt_vector_free(&lane->deltas);
    rt_vector_free(&lane->tallies);
    free(lane);
}

static int fit_tallies(struct rt_lane *lane)
{
    while (lane->tallies.count < lane->session->slots.count)
        RT_TRY(rt_vector_push(&lane->tallies, (struct rt_tally){0}));
    return 0;
}

static struct rt_lane *lane_create(struct ringtail_session *session, int cpu)
{
    struct rt_lane *lane = malloc(sizeof *lane);
    if (!lane)
        return NULL;
    *lane = (struct rt_lane){
        .source = {.time_of = time_of, .context = lane},
        .session = session,
        .cpu = cpu,
        .owner_fd = -1,
        .sentinel_fd = -1,
    };
    if (fit_tallies(lane) < 0)
        lane_free(&lane);
    return lane;
}

static int open_user_lane(struct ringtail_session *session, size_t bytes, struct rt_lane **lane,
                          struct ringtail_error *error)
{
    *lane = lane_create(session, RINGTAIL_NO_CPU);
    if (!*lane)
        return rt_fail_memory(error);
    RT_TRY(ringtail_ring_create(bytes, &(*lane)->source.ring, error));
    RT_TRY_MEMORY(error, rt_merge_add(&session->merge, &(*lane)->source));
    return 0;
}

static int open_owner(struct ringtail_session *session, int cpu, struct ringtail_error *error)
{
    const struct ringtail_event_options options = {
        .name = "dummy",
        .flags = RINGTAIL_EVENT_NO_KERNEL | RINGTAIL_EVENT_NO_HYPERVISOR,
    };
    const struct rt_role role = {
        .clock = session->options.clock,
        .overwrite = session->options.flags & RINGTAIL_OPEN_OVERWRITE,
        .wakeup_bytes = session->options.wakeup_bytes,
    };
    RT_SCOPED(rt_spec_free) struct rt_spec spec = {0};
    RT_TRY(rt_spec_init(&spec, &options, &role, error));
    /* This is the first event to open, so where perf events are denied, it is the one to say so. */
    const struct rt_slot *first = session->slots.items[session->slots.count > 1];
    char *name = strdup(first->spec.name);
    if (!name)
        return rt_fail_memory(error);
    free(spec.name);
    spec.name = name;
    uint64_t id;
    struct rt_place place = rt_place_at(0, cpu);
    int fd = rt_spec_open(&spec, &place, &session->policy, &id, error);
    return fd < 0 ? rt_slots_explain_denial(session, &spec, place, fd, error) : fd;
}

/* `*unmappable` tells a ring that could not be mapped from an owner that could not be opened. */
static int open_cpu_lane(struct ringtail_session *session, int cpu, struct rt_lane **result,
                         bool *unmappable, struct ringtail_error *error)
{
    RT_SCOPED(lane_free) struct rt_lane *lane = lane_create(session, cpu);
    if (!lane || rt_vector_reserve(&session->lanes, 1) < 0)
        return rt_fail_memory(error);
    lane->owner_fd = open_owner(session, cpu, error);
    RT_TRY(lane->owner_fd);
    int mapped =
        rt_ring_map(lane->owner_fd, session->options.ring_bytes,
                    session->options.flags & RINGTAIL_OPEN_OVERWRITE, &lane->source.ring, error);
    *unmappable = mapped == -EPERM || mapped == -ENOMEM;
    if (mapped < 0) {
        rt_map_explain(mapped, error);
        return mapped;
    }
    size_t at = session->lanes.count++;
    for (; at > 0 && session->lanes.items[at - 1]->cpu > cpu; at--)
        session->lanes.items[at] = session->lanes.items[at - 1];
    *result = session->lanes.items[at] = RT_TAKE(lane);
    return 0;
}

static int join_session(struct ringtail_session *session, struct rt_lane *lane,
                        struct ringtail_error *error)
{
    RT_TRY_MEMORY(error, rt_merge_add(&session->merge, &lane->source));
    if (session->options.flags & RINGTAIL_OPEN_OVERWRITE)
        return 0;
    int result = rt_session_watch(session, lane->owner_fd, false);
    if (result < 0)
        return rt_fail(error, result, "cannot poll the ring of CPU %d: %s", lane->cpu,
                       rt_strerror(result));
    return 0;
}

static void close_cpu_lanes(struct ringtail_session *session)
{
    rt_vector_each(lane, &session->lanes)
        lane_free(lane);
    session->lanes.count = 0;
}

static bool shrink(struct ringtail_session *session)
{
    struct ringtail_session_options *options = &session->options;
    size_t largest = rt_slots_sample_size(session);
    if (session->slots.items[RT_TRACKER]->spec.attr.fields.mmap)
        largest = RT_MAX(largest, PATH_MAX + 128);
    if ((session->policy.forbidden & RINGTAIL_FALLBACK_SMALLER_RINGS) ||
        options->ring_bytes / 2 <= 2 * largest || options->ring_bytes / 2 < rt_system_page_size())
        return false;
    options->ring_bytes /= 2;
    options->wakeup_bytes -= options->wakeup_bytes / 2;
    options->wakeup_bytes = RT_MIN(options->wakeup_bytes, options->ring_bytes - 8);
    session->policy.taken |= RINGTAIL_FALLBACK_SMALLER_RINGS;
    return true;
}

/* All rings shrink together, so that the last CPUs are not left with the scraps. */
static int open_cpu_lanes(struct ringtail_session *session, struct ringtail_error *error)
{
    RT_SCOPED_VECTOR rt_ints online = {0};
    RT_TRY(rt_cpus_online(&online, error));
    while (session->lanes.count < online.count) {
        struct rt_lane *lane;
        bool unmappable = false;
        struct ringtail_error refusal = {0};
        if (open_cpu_lane(session, online.items[session->lanes.count], &lane, &unmappable,
                          &refusal) == 0)
            continue;
        if (!unmappable || !shrink(session))
            return rt_error_copy(error, &refusal);
        close_cpu_lanes(session);
    }
    rt_vector_each(lane, &session->lanes)
        RT_TRY(join_session(session, *lane, error));
    return 0;
}

int rt_lanes_open(struct ringtail_session *session, struct ringtail_error *error)
{
    session->user_layout = rt_trailer_layout();
    /* The first source wins a tie, and a description must precede what it describes. */
    RT_TRY(open_user_lane(session, 1, &session->synthetic, error));
    session->synthetic->source.grows = true;
    RT_TRY(open_user_lane(session, WRITTEN_RING_BYTES, &session->written, error));
    return open_cpu_lanes(session, error);
}

int rt_lanes_add_cpu(struct ringtail_session *session, int cpu, struct ringtail_error *error)
{
    struct rt_lane *lane;
    bool unmappable;
    RT_TRY(open_cpu_lane(session, cpu, &lane, &unmappable, error));
    return join_session(session, lane, error);
}

int rt_lanes_fit_tallies(struct ringtail_session *session)
{
    rt_vector_each(source, &session->merge.sources)
        RT_TRY(fit_tallies((*source)->context));
    return 0;
}

struct rt_lane *rt_lanes_find(const struct ringtail_session *session, int cpu)
{
    /* Without gaps in the numbers, a CPU is at its own index; with gaps, before it. */
    for (size_t i = cpu < 0 ? 0 : RT_MIN((size_t)cpu + 1, session->lanes.count); i > 0; i--)
        if (session->lanes.items[i - 1]->cpu == cpu)
            return session->lanes.items[i - 1];
    return NULL;
}

int rt_lanes_snapshot(struct ringtail_session *session)
{
    rt_vector_each(lane, &session->lanes) {
        rt_source_reset(&(*lane)->source);
        RT_TRY(ringtail_ring_pause((*lane)->source.ring));
        RT_TRY(ringtail_ring_resume((*lane)->source.ring));
    }
    return 0;
}

void rt_lanes_close(struct ringtail_session *session)
{
    close_cpu_lanes(session);
    rt_vector_free(&session->lanes);
    lane_free(&session->synthetic);
    lane_free(&session->written);
    rt_merge_free(&session->merge);
}

size_t ringtail_session_cpus(const struct ringtail_session *session, int *cpus, size_t capacity)
{
    for (size_t i = 0; i < RT_MIN(capacity, session->lanes.count); i++)
        cpus[i] = session->lanes.items[i]->cpu;
    return session->lanes.count;
}

int ringtail_session_cpu_fd(const struct ringtail_session *session, int cpu)
{
    const struct rt_lane *lane = rt_lanes_find(session, cpu);
    return lane ? lane->owner_fd : -ENODEV;
}
