#include "export/ticks.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/facts.h"

/* A damaged file's weights must not wrap a sum round. */
typedef unsigned __int128 wide;

static uint64_t amount_of(const struct rt_selection *selection, const struct rt_sample_row *sample,
                          uint64_t weight)
{
    return selection->view == RT_VIEW_CPU ? rt_sample_count(sample) : weight;
}

uint64_t rt_ticks_quantum(const struct rt_profile *profile, const struct rt_selection *selection)
{
    wide total = 0;
    uint64_t limit = RT_EXTRA_TICK_LIMIT;
    for (struct rt_pick pick = {0}; rt_selection_next(profile, selection, &pick); limit++)
        total += amount_of(selection, pick.sample, pick.weight);
    uint64_t finest = 1;
    if (selection->view != RT_VIEW_CPU) {
        const bool is_clock = profile->events.items[selection->event].unit == RT_UNIT_NANOSECONDS;
        finest = is_clock ? rt_selection_period(profile, selection) : 0;
        finest = finest ? finest : RT_MILLISECOND;
    }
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
                   const struct rt_profile *profile, const struct rt_selection *selection)
{
    const uint64_t quantum = rt_ticks_quantum(profile, selection);
    /* What each thread has left over goes to its next moment, as with a real timer. */
    RT_SCOPED_FREE uint64_t *left_over = calloc(profile->threads.count + 1, sizeof *left_over);
    if (!left_over)
        return -ENOMEM;
    for (size_t i = 0; i < profile->threads.count; i++)
        left_over[i] = quantum / 2;
    rt_vector_each(moment, &timeline->moments) {
        uint64_t *left = &left_over[moment->sample->thread];
        const wide amount = (wide)*left + amount_of(selection, moment->sample, moment->weight);
        *left = (uint64_t)(amount % quantum);
        RT_TRY(spread(ticks, moment, (uint64_t)(amount / quantum)));
    }
    rt_vector_sort(ticks, compare_ticks);
    return 0;
}
