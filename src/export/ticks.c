#include "export/ticks.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/facts.h"

/* A damaged file's weights must not wrap a sum round. */
typedef unsigned __int128 wide;

bool rt_ticks_follow_weight(const struct rt_export *export)
{
    return export->weights || export->profile->events.items[export->selection.event].leader ||
           rt_selection_has_waits(export->profile, &export->selection);
}

static uint64_t amount_of(const struct rt_export *export, const struct rt_sample_row *sample,
                          uint64_t weight)
{
    return rt_ticks_follow_weight(export) ? weight : rt_sample_count(sample);
}

uint64_t rt_ticks_quantum(const struct rt_export *export)
{
    const struct rt_profile *profile = export->profile;
    const struct rt_selection *selection = &export->selection;
    wide total = 0;
    uint64_t rows = 0;
    for (struct rt_pick pick = {0}; rt_selection_next(profile, selection, &pick); rows++)
        total += amount_of(export, pick.sample, pick.weight);
    const struct rt_event_row *event = &profile->events.items[selection->event];
    uint64_t finest = rt_ticks_follow_weight(export) ? rt_selection_period(profile, selection) : 1;
    if (rt_selection_has_waits(profile, selection) &&
        (!finest || event->unit != RT_UNIT_NANOSECONDS || event->role != RT_EVENT_SAMPLED))
        finest = RT_MILLISECOND;
    /* A follower has no period. */
    if (!finest)
        finest = RT_MAX((uint64_t)(total / RT_MAX(rows, 1)), 1);
    const uint64_t limit = rows + RT_EXTRA_TICK_LIMIT;
    return RT_MAX(finest, (uint64_t)((total + limit - 1) / limit));
}

static int compare_ticks(const void *left, const void *right)
{
    const struct rt_tick *a = left;
    const struct rt_tick *b = right;
    if (a->time != b->time)
        return RT_COMPARE(a->time, b->time);
    return a->moment != b->moment ? RT_COMPARE(a->moment, b->moment) : b->first - a->first;
}

static int spread(rt_ticks *ticks, const struct rt_moment *moment, uint64_t count)
{
    const uint64_t parts = RT_MAX(count, 1);
    for (uint64_t i = 0; i < parts; i++) {
        const struct rt_tick tick = {
            .moment = moment,
            .time = moment->time + (uint64_t)((wide)moment->duration * i / parts),
            .weight = moment->weight / parts + (i < moment->weight % parts),
            .first = i == 0,
            .skipped = count == 0,
        };
        RT_TRY(rt_vector_push(ticks, tick));
    }
    return 0;
}

int rt_ticks_build(rt_ticks *ticks, const struct rt_timeline *timeline,
                   const struct rt_export *export)
{
    const struct rt_profile *profile = export->profile;
    const uint64_t quantum = rt_ticks_quantum(export);
    /* What each thread has left over goes to its next moment, as with a real timer. */
    RT_SCOPED_FREE uint64_t *left_over = calloc(profile->threads.count + 1, sizeof *left_over);
    if (!left_over)
        return -ENOMEM;
    for (size_t i = 0; i < profile->threads.count; i++)
        left_over[i] = quantum / 2;
    rt_vector_each(moment, &timeline->moments) {
        uint64_t *left = &left_over[moment->sample->thread];
        const wide amount = (wide)*left + amount_of(export, moment->sample, moment->weight);
        *left = (uint64_t)(amount % quantum);
        RT_TRY(spread(ticks, moment, (uint64_t)(amount / quantum)));
    }
    rt_vector_sort(ticks, compare_ticks);
    return 0;
}
