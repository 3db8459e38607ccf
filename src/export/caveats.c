#include "export/caveats.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/macros.h"

static void add_count(struct rt_strings *caveats, const char *what, uint64_t count)
{
    char text[96];
    snprintf(text, sizeof text, "%s: %" PRIu64, what, count);
    if (count)
        rt_strings_add(caveats, text);
}

int rt_caveats_list(struct rt_strings *caveats, const struct rt_profile *profile)
{
    add_count(caveats, "records lost", profile->latest.lost);
    add_count(caveats, "stacks truncated", rt_profile_truncated(profile));
    add_count(caveats, "stacks with a guessed frame", profile->guessed_samples);
    add_count(caveats, "milliseconds of CPU time not sampled",
              profile->latest.unsampled_cpu_ns / RT_MILLISECOND);
    rt_vector_each(note, &profile->notes)
        rt_strings_add(caveats, rt_profile_text(profile, note->text));
    return caveats->numbering.failed ? -ENOMEM : 0;
}
