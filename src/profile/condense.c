#include "profile/condense.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"

#define GROWTH 4
/* About 13 days. A larger one would merge nothing more. */
#define SPAN_LIMIT (RT_MILLISECOND << 30)

static bool absorb(struct rt_sample_row *into, const struct rt_sample_row *row)
{
    if (into->guessed_frames != row->guessed_frames)
        return false;
    into->repeats += rt_sample_count(row);
    into->weight += row->weight;
    if (into->cpu != row->cpu)
        into->cpu = RINGTAIL_NO_CPU;
    return true;
}

/* Merges `row` into one of the profile's, or appends it, for which there must be room. */
static int place_sample(struct rt_condenser *condenser, struct rt_sample_row row, uint32_t *index)
{
    __auto_type samples = &condenser->profile->samples;
    if (row.time >= condenser->span_end) {
        rt_map_free(&condenser->samples);
        rt_map_free(&condenser->counters);
        condenser->span_end = row.time + RT_MIN(condenser->span, UINT64_MAX - row.time);
    }
    const uint64_t stack = (uint64_t)row.node << 32 | row.thread;
    const uint64_t kind = (uint64_t)row.event << 16 | row.end;
    const uint64_t known = rt_map_get(&condenser->samples, stack, kind);
    *index = (uint32_t)known - 1;
    if (known && absorb(&samples->items[*index], &row))
        return 0;
    *index = (uint32_t)samples->count;
    samples->items[samples->count++] = row;
    return rt_map_put(&condenser->samples, stack, kind, samples->count);
}

static int place_counter(struct rt_condenser *condenser, struct rt_counter_row row)
{
    __auto_type counters = &condenser->profile->counters;
    const uint64_t known = rt_map_get(&condenser->counters, row.sample, row.event);
    if (known) {
        counters->items[known - 1].value += row.value;
        return 0;
    }
    counters->items[counters->count++] = row;
    return rt_map_put(&condenser->counters, row.sample, row.event, counters->count);
}

/* Places the samples from `first` on, and their counters, which start at `counter`, in order. */
static int place_rows(struct rt_condenser *condenser, size_t first, size_t counter)
{
    struct rt_profile *profile = condenser->profile;
    const size_t samples = profile->samples.count;
    const size_t counters = profile->counters.count;
    profile->samples.count = first;
    profile->counters.count = counter;
    for (size_t i = first; i < samples; i++) {
        uint32_t index;
        RT_TRY(place_sample(condenser, profile->samples.items[i], &index));
        for (; counter < counters && profile->counters.items[counter].sample == i; counter++) {
            struct rt_counter_row row = profile->counters.items[counter];
            row.sample = index;
            RT_TRY(place_counter(condenser, row));
        }
    }
    return 0;
}

static int compare_counters(const void *left, const void *right)
{
    const struct rt_counter_row *a = left;
    const struct rt_counter_row *b = right;
    return RT_COMPARE(a->sample, b->sample) ?: RT_COMPARE(a->event, b->event);
}

static size_t rows_of(const struct rt_profile *profile)
{
    return profile->samples.count + profile->counters.count;
}

/* Whether a longer span could merge anything. */
static bool has_several_spans(const struct rt_condenser *condenser)
{
    const struct rt_profile *profile = condenser->profile;
    return condenser->span < SPAN_LIMIT &&
           (!condenser->span ||
            condenser->span_end - condenser->span > profile->samples.items[0].time);
}

static int shrink(struct rt_condenser *condenser)
{
    struct rt_profile *profile = condenser->profile;
    while (rows_of(profile) > condenser->limit / 2 && has_several_spans(condenser)) {
        condenser->span = condenser->span ? condenser->span * GROWTH : RT_MILLISECOND;
        condenser->span_end = 0;
        rt_vector_sort(&profile->counters, compare_counters);
        RT_TRY(place_rows(condenser, 0, 0));
    }
    condenser->limit = RT_MAX(condenser->limit, 2 * rows_of(profile));
    return 0;
}

int rt_condenser_take(struct rt_condenser *condenser)
{
    const struct rt_profile *profile = condenser->profile;
    if (condenser->span) {
        const size_t last = profile->samples.count - 1;
        size_t counter = profile->counters.count;
        while (counter > 0 && profile->counters.items[counter - 1].sample == last)
            counter--;
        RT_TRY(place_rows(condenser, last, counter));
    }
    return rows_of(profile) < condenser->limit ? 0 : shrink(condenser);
}

int rt_condenser_finish(struct rt_condenser *condenser)
{
    struct rt_profile *profile = condenser->profile;
    if (profile->samples.count == profile->sample_count)
        return 0;
    rt_vector_sort(&profile->counters, compare_counters);
    return rt_profile_note(profile, RT_NOTE_WARNING, "samples-merged",
                           "To save memory, equal samples within %" PRIu64
                           " ms were merged. Counts and weights are exact, but times are not.",
                           condenser->span / RT_MILLISECOND);
}

void rt_condenser_free(struct rt_condenser *condenser)
{
    rt_map_free(&condenser->samples);
    rt_map_free(&condenser->counters);
}
