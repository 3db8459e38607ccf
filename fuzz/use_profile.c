/* What a reader accepts must be safe for everything that comes after it. */
#include <xxhash.h>

#include "export/firefox.h"
#include "export/folded.h"
#include "export/html.h"
#include "export/native.h"
#include "export/perfetto.h"
#include "export/perfview.h"
#include "export/pprof.h"
#include "export/script.h"
#include "export/speedscope.h"
#include "export/svg.h"
#include "export/ticks.h"
#include "fuzz.h"
#include "profile/expand.h"

#define SAMPLE_LIMIT 64
#define TICK_LIMIT 10000

static rt_exporter *const exporters[] = {
    rt_export_firefox,    rt_export_folded,   rt_export_html,  rt_export_native,
    rt_export_perfetto,   rt_export_perfview, rt_export_pprof, rt_export_script,
    rt_export_speedscope, rt_export_svg,
};

/* Perfetto gets up to a million packets for one heavy sample, which takes seconds here. */
static bool has_many_ticks(const struct rt_export *export)
{
    const uint64_t quantum = rt_ticks_quantum(export);
    double ticks = 0;
    for (struct rt_pick pick = {0};
         rt_selection_next(export->profile, &export->selection, &pick);) {
        const uint64_t amount =
            rt_ticks_follow_weight(export) ? pick.weight : rt_sample_count(pick.sample);
        ticks += (double)amount / (double)quantum;
    }
    return ticks > TICK_LIMIT;
}

static void export(const struct rt_profile *profile, uint64_t choice)
{
    static FILE *nowhere;
    if (!nowhere)
        nowhere = fopen("/dev/null", "we");
    struct rt_export export = {
        .profile = profile,
        .selection = {.event = (choice >> 8) % profile->events.count,
                      .view = (choice >> 24) % RT_VIEW_COUNT},
        .weights = choice & 1,
    };
    if (!rt_view_applies(profile, export.selection.event, export.selection.view))
        export.selection.view = RT_VIEW_CPU;
    rt_exporter *exporter = exporters[(choice >> 32) % RT_COUNT(exporters)];
    if (exporter != rt_export_perfetto || !has_many_ticks(&export))
        exporter(&export, nowhere);
}

void fuzz_use_profile(const struct rt_profile *profile, struct rt_cursor input)
{
    for (size_t i = 0; i < profile->summary.note_count; i++)
        fuzz_touch_text(profile->summary.notes[i]);
    RT_SCOPED(rt_expansion_free) struct rt_expansion expansion = {0};
    for (size_t i = 0; i < RT_MIN(profile->samples.count, SAMPLE_LIMIT); i++)
        fuzz_require(rt_expand(&expansion, profile, &profile->samples.items[i]) == 0);
    if (profile->events.count)
        export(profile, XXH3_64bits(input.at, rt_cursor_left(&input)));
}
