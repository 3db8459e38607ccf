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
        sum.lost_by_hardware += tally->lost_by_hardware;
    }
    return sum;
}

static int add_slots(struct ringtail_session *session, struct ringtail_session_stats *stats)
{
    RT_TRY(rt_loss_update(session));
    for (size_t i = 0; i < session->slots.count; i++) {
        const struct rt_tally tally = tally_of(session, i);
        stats->lost += session->slots.items[i]->lost + tally.lost_by_hardware;
        stats->duplicates += tally.duplicates;
        stats->throttles += tally.throttles;
    }
    stats->lost_side_band = session->slots.items[RT_TRACKER]->lost;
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
    bool hidden = rt_loss_is_hidden(session, event + 1);
    if (hidden)
        RT_TRY(rt_loss_update(session));
    const struct ringtail_event_stats result = {
        .name = slot->spec.name,
        .attr = &slot->spec.attr.fields,
        .samples = tally.samples,
        .sampled = tally.sampled,
        .lost = (hidden ? slot->lost : totals.lost) + tally.lost_by_hardware,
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
