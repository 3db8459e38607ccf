#include "export/timeline.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/facts.h"

static int compare_times(const void *left, const void *right)
{
    const struct rt_moment *a = left;
    const struct rt_moment *b = right;
    return a->time != b->time ? RT_COMPARE(a->time, b->time) : RT_COMPARE(a->sample, b->sample);
}

static int compare_threads(const void *left, const void *right)
{
    const uint32_t a = ((const struct rt_moment *)left)->sample->thread;
    const uint32_t b = ((const struct rt_moment *)right)->sample->thread;
    return a != b ? RT_COMPARE(a, b) : compare_times(left, right);
}

static void lay_end_to_end(struct rt_timeline *timeline, enum rt_unit unit)
{
    uint64_t time = 0;
    rt_vector_each(moment, &timeline->moments) {
        moment->time = time;
        moment->duration = unit == RT_UNIT_NANOSECONDS
                               ? moment->weight
                               : rt_sample_count(moment->sample) * RT_MILLISECOND;
        time += moment->duration;
    }
}

static int name_processes(struct rt_timeline *timeline, const struct rt_profile *profile)
{
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const struct rt_thread_row *thread = &profile->threads.items[i];
        const uint32_t pid = (uint32_t)thread->pid;
        if (thread->tid == thread->pid || !rt_map_get(&timeline->namesakes, pid, 0))
            RT_TRY(rt_map_put(&timeline->namesakes, pid, 0, (uint64_t)i + 1));
    }
    return 0;
}

int rt_timeline_build(struct rt_timeline *timeline, const struct rt_profile *profile,
                      const struct rt_selection *selection)
{
    bool timed = false;
    for (struct rt_pick pick = {0}; rt_selection_next(profile, selection, &pick);) {
        const struct rt_sample_row *sample = pick.sample;
        const bool lasts = rt_role_of(profile, sample) != RT_EVENT_SAMPLED;
        const uint64_t duration = lasts ? RT_MIN(pick.weight, sample->time) : 0;
        RT_TRY(rt_vector_push(
            &timeline->moments,
            (struct rt_moment){sample, pick.weight, sample->time - duration, duration}));
        timed |= sample->time > 0;
    }
    if (!timed)
        lay_end_to_end(timeline, rt_selection_unit(profile, selection));
    rt_vector_sort(&timeline->moments, compare_times);

    const uint64_t start = rt_run_of(profile).start_time;
    const uint64_t first = timeline->moments.count ? timeline->moments.items[0].time : start;
    timeline->start = start ? RT_MIN(start, first) : first;
    timeline->end = timeline->start + RT_MIN(profile->latest.duration_ns, ~timeline->start);
    rt_vector_each(moment, &timeline->moments)
        timeline->end = RT_MAX(timeline->end, moment->time + moment->duration);
    return name_processes(timeline, profile);
}

int rt_timeline_split(struct rt_timeline *timeline)
{
    rt_vector_sort(&timeline->moments, compare_threads);
    struct rt_track *track = NULL;
    rt_vector_each(moment, &timeline->moments) {
        if (!track || track->thread != moment->sample->thread) {
            RT_TRY(rt_vector_push(&timeline->tracks, (struct rt_track){
                                                         .moments = moment,
                                                         .thread = moment->sample->thread,
                                                     }));
            track = &timeline->tracks.items[timeline->tracks.count - 1];
        }
        track->count++;
        track->weight += moment->weight;
    }
    return 0;
}

uint32_t rt_timeline_namesake(const struct rt_timeline *timeline, const struct rt_profile *profile,
                              uint32_t thread)
{
    const uint32_t pid = (uint32_t)profile->threads.items[thread].pid;
    return (uint32_t)rt_map_get(&timeline->namesakes, pid, 0) - 1;
}

void rt_timeline_free(struct rt_timeline *timeline)
{
    rt_vector_free(&timeline->moments);
    rt_vector_free(&timeline->tracks);
    rt_map_free(&timeline->namesakes);
}
