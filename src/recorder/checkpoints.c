#include "recorder/checkpoints.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

/* With the time it takes to get there, a batch reaches the file at least once a second. */
#define BATCH_INTERVAL (750 * RT_MILLISECOND)

int rt_checkpoints_init(struct rt_checkpoints *checkpoints, struct ringtail_session *session,
                        struct rt_queue *queue, size_t event_count)
{
    *checkpoints = (struct rt_checkpoints){.session = session, .queue = queue};
    const struct rt_event_account account = {.latest.size = sizeof account.latest};
    while (checkpoints->events.count < event_count)
        RT_TRY(rt_vector_push(&checkpoints->events, account));
    return 0;
}

void rt_checkpoints_free(struct rt_checkpoints *checkpoints)
{
    rt_vector_free(&checkpoints->events);
}

void rt_checkpoints_start(struct rt_checkpoints *checkpoints)
{
    checkpoints->started = checkpoints->interval_started = rt_system_now(CLOCK_MONOTONIC);
    checkpoints->next_rotation = checkpoints->started + checkpoints->rotation_ns;
}

void rt_checkpoints_count_drop(struct rt_checkpoints *checkpoints,
                               const struct ringtail_record *record)
{
    checkpoints->dropped++;
    if (record->kind != RINGTAIL_RECORD_SAMPLE) {
        checkpoints->dropped_side_band++;
    } else if ((size_t)record->event < checkpoints->events.count) {
        struct rt_event_progress *progress = &checkpoints->events.items[record->event].progress;
        progress->dropped++;
        progress->dropped_weight += record->sample->period;
    }
}

static int read_totals(struct rt_checkpoints *checkpoints, struct ringtail_session_stats *stats)
{
    for (size_t i = 0; i < checkpoints->events.count; i++) {
        const int result = ringtail_session_event_stats(checkpoints->session, i,
                                                        &checkpoints->events.items[i].latest);
        /* The profile's events for waits outnumber the session's. */
        if (result != -ERANGE)
            RT_TRY(result);
    }
    return ringtail_session_stats(checkpoints->session, stats);
}

static struct ringtail_session_stats stats_since(struct ringtail_session_stats stats,
                                                 const struct ringtail_session_stats *before)
{
    stats.lost = rt_subtract_or_zero(stats.lost, before->lost);
    stats.lost_side_band = rt_subtract_or_zero(stats.lost_side_band, before->lost_side_band);
    stats.late -= before->late;
    stats.malformed -= before->malformed;
    stats.unknown -= before->unknown;
    stats.throttles -= before->throttles;
    stats.cpu_restarts -= before->cpu_restarts;
    return stats;
}

static struct rt_event_progress progress_of(const struct rt_event_account *account)
{
    struct rt_event_progress progress = account->progress;
    progress.count = rt_subtract_or_zero(account->latest.count, progress.count);
    progress.unsampled = rt_subtract_or_zero(account->latest.unsampled, progress.unsampled);
    progress.lost = rt_subtract_or_zero(account->latest.lost, progress.lost);
    return progress;
}

static void begin_interval(struct rt_checkpoints *checkpoints,
                           const struct ringtail_session_stats *stats, uint64_t now)
{
    checkpoints->interval_started = now;
    /* On a fixed grid, so that small delays do not add up. */
    const uint64_t length = checkpoints->rotation_ns;
    checkpoints->next_rotation = now + length - (now - checkpoints->started) % length;
    checkpoints->at_interval_start = *stats;
    checkpoints->dropped_side_band = 0;
    rt_vector_each(account, &checkpoints->events)
        account->progress = (struct rt_event_progress){
            account->latest.count, account->latest.unsampled, account->latest.lost};
}

int rt_checkpoints_send(struct rt_checkpoints *checkpoints, enum rt_checkpoint_kind kind,
                        uint64_t time, struct ringtail_error *error)
{
    const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
    const uint64_t wall_time = rt_system_now(CLOCK_REALTIME);
    checkpoints->next_batch = now + BATCH_INTERVAL;
    struct ringtail_session_stats stats = {.size = sizeof stats};
    const int result = read_totals(checkpoints, &stats);
    if (result < 0)
        return rt_fail(error, result, "cannot read the events' counts: %s", rt_strerror(result));

    const size_t count = checkpoints->events.count;
    struct rt_checkpoint *checkpoint = rt_queue_reserve(
        checkpoints->queue, sizeof *checkpoint + count * sizeof *checkpoint->events, true);
    if (!checkpoint)
        return kind == RT_CHECKPOINT_LAST ? rt_fail_memory(error) : 0;
    *checkpoint = (struct rt_checkpoint){
        .header = {checkpoint->header.size, RT_MESSAGE_CHECKPOINT},
        .session = stats_since(stats, &checkpoints->at_interval_start),
        .time = time,
        .wall_time = wall_time,
        .duration_ns = now - checkpoints->interval_started,
        .dropped_side_band = checkpoints->dropped_side_band,
        .last = kind == RT_CHECKPOINT_LAST,
        .rotates = kind == RT_CHECKPOINT_ROTATION,
    };
    for (size_t i = 0; i < count; i++)
        checkpoint->events[i] = progress_of(&checkpoints->events.items[i]);
    rt_queue_send(checkpoints->queue, true);
    if (kind == RT_CHECKPOINT_ROTATION)
        begin_interval(checkpoints, &stats, now);
    return 0;
}

int rt_checkpoints_send_if_due(struct rt_checkpoints *checkpoints, struct ringtail_error *error)
{
    const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
    const bool rotates = checkpoints->rotation_ns && now >= checkpoints->next_rotation &&
                         !ringtail_session_finished(checkpoints->session);
    if (!rotates && now < checkpoints->next_batch)
        return 0;
    return rt_checkpoints_send(checkpoints, rotates ? RT_CHECKPOINT_ROTATION : RT_CHECKPOINT_BATCH,
                               ringtail_session_now(checkpoints->session), error);
}
