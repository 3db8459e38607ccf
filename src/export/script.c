#include "export/script.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "export/escape.h"
#include "export/facts.h"
#include "export/group.h"
#include "export/timeline.h"

/* By which readers know the kernel. */
#define KERNEL_MODULE "[kernel.kallsyms]"

static void put_name(FILE *file, const char *name)
{
    rt_escape_write(file, name, RT_ESCAPE_TERMINAL, SIZE_MAX);
}

static void put_header(FILE *file, const struct rt_profile *profile, const struct rt_moment *moment,
                       const char *event, uint64_t weight)
{
    const struct rt_sample_row *sample = moment->sample;
    const struct rt_thread_row *thread = &profile->threads.items[sample->thread];
    const char *name = rt_profile_thread_name(profile, sample->thread);
    /* These would make the line a comment or a frame. */
    if (*name == '#' || *name == ' ')
        fprintf(file, "\\x%02x", *name++);
    put_name(file, name);
    fprintf(file, " %5d/%-5d", RT_MAX(thread->pid, 0), RT_MAX(thread->tid, 0));
    if (sample->cpu >= 0)
        fprintf(file, " [%03d]", sample->cpu);
    fprintf(file, " %5" PRIu64 ".%06" PRIu64 ": %10" PRIu64 " ", moment->time / RT_SECOND,
            moment->time % RT_SECOND / 1000, weight);
    rt_escape_write(file, event, RT_ESCAPE_WORD, SIZE_MAX);
    fputs(": \n", file);
}

static void put_frame(FILE *file, const struct rt_profile *profile, uint32_t location)
{
    const struct rt_location_row *row = &profile->locations.items[location];
    const struct rt_module_row *module = rt_location_module(profile, location);
    const char *path = rt_profile_text(profile, module->path);
    fprintf(file, "\t%16" PRIx64 " ", rt_location_address(profile, location));
    put_name(file, rt_profile_label(profile, row->function));
    fprintf(file, "+0x%" PRIx64 " (",
            profile->locations.items[rt_profile_outermost(profile, location)].offset);
    put_name(file, row->flags & RT_LOCATION_INLINED      ? "inlined"
                   : module->flags & RT_MODULE_IS_KERNEL ? KERNEL_MODULE
                   : *path                               ? path
                                                         : "[unknown]");
    fputs(")\n", file);
}

static void put_stack(FILE *file, const struct rt_profile *profile,
                      const struct rt_sample_row *sample)
{
    for (uint32_t node = sample->node; node; node = profile->nodes.items[node].parent) {
        const uint32_t innermost = rt_profile_innermost(profile, node);
        const uint32_t outermost = rt_profile_outermost(profile, innermost);
        for (uint32_t after = innermost + 1; after > outermost; after--)
            put_frame(file, profile, after - 1);
    }
    const bool truncated = rt_stack_is_truncated(sample->end);
    if (truncated || !sample->node)
        fprintf(file, "\t%16x %s ([unknown])\n", 0,
                truncated ? RT_TRUNCATED_NAME : RT_NO_FRAMES_NAME);
    putc('\n', file);
}

int rt_export_script(const struct rt_export *export, FILE *file)
{
    const struct rt_profile *profile = export->profile;
    RT_SCOPED(rt_timeline_free) struct rt_timeline timeline = {0};
    RT_SCOPED(rt_group_free) struct rt_group group = {0};
    RT_TRY(rt_timeline_build(&timeline, profile, &export->selection));
    RT_TRY(rt_group_init(&group, profile, &export->selection));
    /* As perf's --header has it. One reader knows the format by that first line. */
    if (profile->latest.lost)
        fprintf(file, "# ========\n# records lost : %" PRIu64 "\n# ========\n#\n",
                profile->latest.lost);
    for (size_t i = 0; i < timeline.moments.count && !ferror(file); i++) {
        const struct rt_moment *moment = &timeline.moments.items[i];
        /* Readers keep only the first event that they meet, so a view goes by one name. */
        put_header(file, profile, moment, rt_selection_name(profile, &export->selection),
                   moment->weight);
        put_stack(file, profile, moment->sample);
        rt_group_read(&group, profile, moment->sample);
        for (size_t member = 0; member < group.events.count; member++) {
            if (!group.values.items[member])
                continue;
            const rt_string name = profile->events.items[group.events.items[member]].name;
            put_header(file, profile, moment, rt_profile_text(profile, name),
                       group.values.items[member]);
            put_stack(file, profile, moment->sample);
        }
    }
    return 0;
}
