/* What a reader accepts must be safe for everything that comes after it. */
#include "export/folded.h"
#include "fuzz.h"
#include "profile/expand.h"

#define EVENT_LIMIT 3
#define SAMPLE_LIMIT 64

static rt_exporter *const exporters[] = {rt_export_folded};

static void export_all(const struct rt_profile *profile, struct rt_selection selection)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    for (size_t i = 0; i < RT_COUNT(exporters); i++) {
        exporters[i](&(struct rt_export){.profile = profile, .selection = selection}, nowhere);
    }
}

void fuzz_use_profile(const struct rt_profile *profile)
{
    for (size_t i = 0; i < profile->summary.note_count; i++)
        fuzz_touch_text(profile->summary.notes[i]);
    RT_SCOPED(rt_expansion_free) struct rt_expansion expansion = {0};
    for (size_t i = 0; i < RT_MIN(profile->samples.count, SAMPLE_LIMIT); i++)
        fuzz_require(rt_expand(&expansion, profile, &profile->samples.items[i]) == 0);
    for (uint32_t event = 0; event < RT_MIN(profile->events.count, EVENT_LIMIT); event++)
        for (enum rt_view view = 0; view < RT_VIEW_COUNT; view++)
            if (rt_view_applies(profile, event, view))
                export_all(profile, (struct rt_selection){.event = event, .view = view});
}
