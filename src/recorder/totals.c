#include "recorder/totals.h"

#include "base/error.h"
#include "base/macros.h"

static int note_fallbacks(struct rt_profile *profile, uint32_t fallbacks)
{
    for (uint32_t bit = 1; bit; bit <<= 1)
        if ((fallbacks & bit) && ringtail_fallback_name(bit))
            RT_TRY(rt_profile_note(profile, RT_NOTE_FALLBACK, ringtail_fallback_name(bit), "%s",
                                   ringtail_fallback_describe(bit)));
    return 0;
}

static int note_session(struct rt_profile *profile, const struct ringtail_session_stats *session)
{
    const struct {
        uint64_t count;
        const char *name;
        const char *text;
    } conditions[] = {
        {session->throttles, "throttled",
         "The kernel paused sampling at times, as it took too much CPU time. Sample less often."},
        {session->undescribed, "undescribed-processes",
         "The mappings of some running processes could not be read from /proc, so their code has "
         "no "
         "names or callers. Run as their user, or as root."},
        {session->unsettled_attaches, "threads-in-flux",
         "Threads kept starting throughout the attach, so there is a small chance that one was "
         "missed."},
        {session->cpu_restarts, "cpu-hotplug",
         "A CPU came online while recording. Its first moments were not seen."},
    };
    for (size_t i = 0; i < RT_COUNT(conditions); i++)
        if (conditions[i].count)
            RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, conditions[i].name, "%s",
                                   conditions[i].text));
    return note_fallbacks(profile, session->fallbacks);
}

int rt_totals_add(struct rt_profile *profile, const struct rt_checkpoint *checkpoint,
                  uint64_t unknown_wait_ns)
{
    const struct ringtail_session_stats *session = &checkpoint->session;
    struct rt_totals_row totals = {
        .duration_ns = checkpoint->duration_ns,
        .lost_side_band = session->lost_side_band + checkpoint->dropped_side_band,
        .dropped = checkpoint->dropped_side_band,
        .late = session->late,
        .undecodable = session->malformed + session->unknown,
        .throttles = session->throttles,
        .unknown_wait_ns = unknown_wait_ns,
        .finished = checkpoint->last || checkpoint->rotates,
        .command_status = (uint32_t)(session->command_status + 1),
    };
    bool has_clock = false;
    for (uint32_t i = 0; i < profile->events.count; i++) {
        const struct rt_event_row *event = &profile->events.items[i];
        const struct rt_event_progress *progress = &checkpoint->events[i];
        totals.dropped += progress->dropped;
        const uint64_t count =
            event->role == RT_EVENT_SAMPLED ? progress->count : profile->tallies.items[i].weight;
        RT_TRY(rt_vector_push(
            &profile->event_totals,
            (struct rt_event_totals_row){i, progress->lost + progress->dropped, count}));
        if (!has_clock && event->unit == RT_UNIT_NANOSECONDS &&
            (event->frequency || event->period)) {
            has_clock = true;
            totals.cpu_ns = progress->count;
            totals.unsampled_cpu_ns = progress->unsampled + progress->dropped_weight;
        }
    }
    totals.lost = session->lost + totals.dropped;
    RT_TRY(rt_vector_push(&profile->totals, totals));
    RT_TRY(rt_profile_derive(profile));
    rt_profile_count_totals(profile);
    return note_session(profile, session);
}
