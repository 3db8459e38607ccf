/* One clock for the parts of a combination, whose own clocks may have any origin. */
#include "base/error.h"
#include "base/macros.h"
#include "profile/combine.h"

struct moment {
    uint64_t time;
    size_t sample;
};

/* Parts that do not say when they were made come last, in the order given. */
static int compare_parts(const void *left, const void *right)
{
    const struct rt_part *a = left;
    const struct rt_part *b = right;
    const int order = RT_COMPARE(a->run.start_wall_time - 1, b->run.start_wall_time - 1);
    return order ? order : RT_COMPARE(a->order, b->order);
}

static int compare_moments(const void *left, const void *right)
{
    const struct moment *a = left;
    const struct moment *b = right;
    return a->time != b->time ? RT_COMPARE(a->time, b->time) : RT_COMPARE(a->sample, b->sample);
}

static int compare_gaps(const void *left, const void *right)
{
    return RT_COMPARE(((const struct rt_gap_row *)left)->time,
                      ((const struct rt_gap_row *)right)->time);
}

static uint32_t tid_of(const struct rt_profile *profile, size_t sample)
{
    return (uint32_t)profile->threads.items[profile->samples.items[sample].thread].tid;
}

/* No thread may do two things at once. `busy` has, for each tid, when its last part ends, + 1. */
static int make_way(const struct rt_profile *profile, const struct rt_part *part,
                    struct rt_map *busy, uint64_t *offset)
{
    const size_t end = part->first_sample + part->sample_count;
    for (size_t i = part->first_sample; i < end; i++) {
        const uint64_t until = rt_subtract_or_zero(rt_map_get(busy, tid_of(profile, i), 0), 1);
        *offset = RT_MAX(*offset, until);
    }
    const uint64_t until = rt_add_or_most(rt_add_or_most(*offset, part->span.duration), 1);
    for (size_t i = part->first_sample; i < end; i++)
        RT_TRY(rt_map_put(busy, tid_of(profile, i), 0, until));
    return 0;
}

static void move_part(struct rt_profile *profile, const struct rt_part *part, uint64_t start)
{
    for (size_t i = 0; i < part->sample_count; i++) {
        uint64_t *time = &profile->samples.items[part->first_sample + i].time;
        *time = rt_add_or_most(start, rt_subtract_or_zero(*time, part->span.start));
    }
    for (size_t i = 0; i < part->gap_count; i++) {
        uint64_t *time = &profile->gaps.items[part->first_gap + i].time;
        *time = rt_add_or_most(start, rt_subtract_or_zero(*time, part->span.start));
    }
}

static int compare_counters(const void *left, const void *right)
{
    const struct rt_counter_row *a = left;
    const struct rt_counter_row *b = right;
    return a->sample != b->sample ? RT_COMPARE(a->sample, b->sample)
                                  : RT_COMPARE(a->event, b->event);
}

static int sort_samples(struct rt_profile *profile)
{
    const size_t count = profile->samples.count;
    RT_SCOPED_FREE struct moment *moments = calloc(count + 1, sizeof *moments);
    RT_SCOPED_FREE uint32_t *places = calloc(count + 1, sizeof *places);
    RT_SCOPED_FREE struct rt_sample_row *sorted = calloc(count + 1, sizeof *sorted);
    if (!moments || !places || !sorted)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        moments[i] = (struct moment){profile->samples.items[i].time, i};
    qsort(moments, count, sizeof *moments, compare_moments);
    for (size_t i = 0; i < count; i++) {
        sorted[i] = profile->samples.items[moments[i].sample];
        places[moments[i].sample] = (uint32_t)i;
    }
    free(profile->samples.items);
    profile->samples.items = RT_TAKE(sorted);
    profile->samples.capacity = count + 1;
    rt_vector_each(counter, &profile->counters)
        counter->sample = places[counter->sample];
    rt_vector_sort(&profile->counters, compare_counters);
    rt_vector_sort(&profile->gaps, compare_gaps);
    return 0;
}

int rt_combination_arrange(struct rt_combination *combination)
{
    struct rt_profile *profile = combination->copy.to;
    rt_vector_sort(&combination->parts, compare_parts);
    RT_SCOPED(rt_map_free) struct rt_map busy = {0};
    uint64_t offset = 0;
    uint64_t end = 0;
    rt_vector_each(part, &combination->parts) {
        struct rt_part *first = combination->parts.items;
        const uint64_t made = part->run.start_wall_time;
        if (part != first && made)
            offset = rt_add_or_most(offset, made - part[-1].run.start_wall_time);
        offset = made ? RT_MIN(offset, end) : end;
        RT_TRY(make_way(profile, part, &busy, &offset));
        move_part(profile, part, rt_add_or_most(first->span.start, offset));
        end = RT_MAX(end, rt_add_or_most(offset, part->span.duration));
        first->run.start_time = first->span.start;
    }
    combination->totals.duration_ns = end;
    return sort_samples(profile);
}
