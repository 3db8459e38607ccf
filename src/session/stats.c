/* A session's totals. */
#include "base/sized.h"
#include "session/session.h"

static struct rt_tally tally_of(const struct ringtail_session *session, size_t slot)
{
    struct rt_tally sum = {0};
    rt_vector_each(lane, &session->lanes) {
        const struct rt_tally *tally = &(*lane)->tallies.items[slot];
        sum.samples += tally->samples;
        sum.sampled += tally->sampled;
        sum.duplicates += tally->duplicates;
        sum.duplicate_periods += tally->duplicate_periods;
        sum.throttles += tally->throttles;
        sum.lost_nearby += tally->lost_nearby;
        sum.lost_by_hardware += tally->lost_by_hardware;
    }
    return sum;
}

/*
 * The kernel's count is exact where there is one. In the group format, though, it reads as 0 for
 * as long as a thread that inherited the event lives. LOST records then have to stand in, although
 * they miss a loss at the end, and name the event that wrote next rather than the one that lost.
 */
static uint64_t lost_of(const struct rt_slot *slot, const struct rt_totals *totals,
                        const struct rt_tally *tally)
{
    const struct perf_event_attr *attr = &slot->spec.attr.fields;
    bool exact = (attr->read_format & RT_FORMAT_LOST) &&
                 !(attr->inherit && (attr->read_format & PERF_FORMAT_GROUP));
    return (exact ? totals->lost : RT_MAX(totals->lost, tally->lost_nearby)) +
           tally->lost_by_hardware;
}

static int add_slots(struct ringtail_session *session, struct ringtail_session_stats *stats)
{
    uint64_t by_records = 0;
    for (size_t i = 0; i < session->slots.count; i++) {
        const struct rt_slot *slot = session->slots.items[i];
        const struct rt_tally tally = tally_of(session, i);
        struct rt_totals totals = {0};
        if (slot->layout.read_format & RT_FORMAT_LOST)
            RT_TRY(rt_handles_total(session, i, &totals));
        uint64_t lost = lost_of(slot, &totals, &tally);
        stats->lost += lost;
        by_records += tally.lost_nearby + tally.lost_by_hardware;
        if (i == RT_TRACKER)
            stats->lost_side_band = lost;
        stats->duplicates += tally.duplicates;
        stats->throttles += tally.throttles;
    }
    stats->lost = RT_MAX(stats->lost, by_records);
    return 0;
}

int ringtail_session_stats(struct ringtail_session *session, struct ringtail_session_stats *stats)
{
    RT_LOCKED(session);
    struct ringtail_session_stats result = {
        .event_count = session->slots.count - 1,
        .lost_written = __atomic_load_n(&session->written->source.ring->dropped, __ATOMIC_RELAXED),
        .undescribed = session->undescribed,
        .unsettled_attaches = session->unsettled_attaches,
        .cpu_restarts = session->cpu_restarts,
        .ring_bytes = session->options.ring_bytes,
        .fallbacks = rt_slots_fallbacks(session),
        .command_pid = session->command.pid,
        .command_status = session->command.status,
    };
    RT_TRY(add_slots(session, &result));
    result.lost += result.lost_written;
    rt_vector_each(source, &session->merge.sources) {
        const struct rt_lane *lane = (*source)->context;
        result.delivered += lane->delivered;
        result.late += lane->late;
        result.malformed += lane->malformed + lane->source.ring->malformed;
        result.unknown += lane->unknown;
    }
    return rt_result_export(stats, &result, command_status);
}

int ringtail_session_event_stats(struct ringtail_session *session, size_t event,
                                 struct ringtail_event_stats *stats)
{
    RT_LOCKED(session);
    if (event >= session->slots.count - 1)
        return -ERANGE;
    const struct rt_slot *slot = session->slots.items[event + 1];
    const struct rt_tally tally = tally_of(session, event + 1);
    struct rt_totals totals;
    RT_TRY(rt_handles_total(session, event + 1, &totals));
    const struct ringtail_event_stats result = {
        .name = slot->spec.name,
        .attr = &slot->spec.attr.fields,
        .samples = tally.samples,
        .sampled = tally.sampled,
        .lost = lost_of(slot, &totals, &tally),
        .duplicates = tally.duplicates,
        .throttles = tally.throttles,
        .count = totals.count,
        .scaled = totals.scaled,
        .enabled_ns = totals.enabled_ns,
        .running_ns = totals.running_ns,
        .unsampled =
            rt_spec_samples(&slot->spec)
                ? rt_subtract_or_zero(totals.count, tally.sampled + tally.duplicate_periods)
                : 0,
        .fallbacks = slot->spec.fallbacks,
    };
    return rt_result_export(stats, &result, fallbacks);
}
