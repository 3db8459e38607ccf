#include "recorder/debug_notes.h"

#include "base/error.h"

/* Past this many, one note stands for the rest. */
#define NOTE_LIMIT 5

int rt_debug_notes_add(struct rt_profile *profile, const struct rt_namer *namer,
                       const struct rt_modules *modules)
{
    if (modules->debug_search.download_failure)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "debuginfod-failed",
                               "A download from debuginfod failed (%s), and no more were tried. "
                               "'ringtail symbolize --debuginfod' can add the names later.",
                               rt_strerror(modules->debug_search.download_failure)));
    if (modules->debug_search.shortage)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "debug-file-skipped",
                               "A debug file may have been missed: %s. 'ringtail symbolize' can "
                               "add its names later.",
                               rt_strerror(modules->debug_search.shortage)));
    size_t count = 0;
    rt_vector_each(module, &modules->all) {
        const char *trouble = rt_namer_trouble(namer, *module);
        if (trouble && ++count > NOTE_LIMIT)
            return rt_profile_note(profile, RT_NOTE_WARNING, "debug-info-unusable",
                                   "More files than these have such faults.");
        if (trouble)
            RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "debug-info-unusable",
                                   "Code in %s may lack names, inlined frames or lines: %s.",
                                   (*module)->path, trouble));
    }
    return 0;
}
