#include "profile/span.h"

#include "base/macros.h"

struct rt_span rt_profile_span(const struct rt_profile *profile)
{
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    rt_vector_each(sample, &profile->samples) {
        first = RT_MIN(first, sample->time);
        last = RT_MAX(last, sample->time);
    }
    uint64_t start = profile->runs.count ? profile->runs.items[0].start_time : 0;
    if (start == 0 && last)
        start = first;
    return (struct rt_span){
        .start = start,
        .duration = RT_MAX(profile->latest.duration_ns, rt_subtract_or_zero(last, start)),
        .timed = last || profile->samples.count == 0,
    };
}
