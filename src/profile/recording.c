#include "profile/recording.h"

#include "base/error.h"
#include "base/macros.h"
#include "profile/expand.h"

void ringtail_recording_close(struct ringtail_recording *recording)
{
    if (recording)
        rt_profile_free(&recording->profile);
    free(recording);
}

const struct ringtail_summary *
ringtail_recording_summary(const struct ringtail_recording *recording)
{
    return &recording->profile.summary;
}

int ringtail_recording_walk(const struct ringtail_recording *recording,
                            ringtail_stack_callback *callback, void *context)
{
    RT_SCOPED(rt_expansion_free) struct rt_expansion expansion = {0};
    rt_vector_each(sample, &recording->profile.samples) {
        RT_TRY(rt_expand(&expansion, &recording->profile, sample));
        /* A row may stand for several samples, which share its weight. */
        const uint64_t count = rt_sample_count(sample);
        for (uint64_t i = 0; i < count; i++) {
            expansion.stack.weight = sample->weight / count + (i < sample->weight % count);
            int result = callback(&expansion.stack, context);
            if (result != 0)
                return result;
        }
    }
    return 0;
}
