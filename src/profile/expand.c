#include "profile/expand.h"

#include "base/error.h"

static int add_frames(struct rt_expansion *expansion, const struct rt_profile *profile,
                      uint32_t node)
{
    const uint32_t innermost = rt_profile_innermost(profile, node);
    const uint32_t outermost = rt_profile_outermost(profile, innermost);
    const struct rt_location_row *holder = &profile->locations.items[outermost];
    for (size_t after = (size_t)innermost + 1; after > outermost; after--) {
        const struct rt_location_row *location = &profile->locations.items[after - 1];
        const struct rt_function_row *function = &profile->functions.items[location->function];
        const struct rt_module_row *module = &profile->modules.items[function->module];
        const struct ringtail_frame frame = {
            .function = rt_profile_label(profile, location->function),
            .symbol = function->symbol ? rt_profile_text(profile, function->symbol) : NULL,
            .module = rt_profile_text(profile, module->path),
            .build_id = rt_profile_text(profile, module->build_id),
            .address = profile->functions.items[holder->function].address + holder->offset,
            .file = location->file ? rt_profile_text(profile, location->file) : NULL,
            .line = location->line,
            .kernel = module->flags & RT_MODULE_IS_KERNEL,
            .inlined = location->flags & RT_LOCATION_INLINED,
            .guessed = location->flags & RT_LOCATION_GUESSED,
        };
        RT_TRY(rt_vector_push(&expansion->frames, frame));
    }
    return 0;
}

int rt_expand(struct rt_expansion *expansion, const struct rt_profile *profile,
              const struct rt_sample_row *sample)
{
    expansion->frames.count = expansion->pointers.count = 0;
    for (uint32_t node = sample->node; node; node = profile->nodes.items[node].parent)
        RT_TRY(add_frames(expansion, profile, node));
    rt_vector_each(frame, &expansion->frames)
        RT_TRY(rt_vector_push(&expansion->pointers, frame));
    const struct rt_thread_row *thread = &profile->threads.items[sample->thread];
    expansion->stack = (struct ringtail_stack){
        .time = sample->time,
        .weight = sample->weight,
        .pid = thread->pid,
        .tid = thread->tid,
        .cpu = sample->cpu,
        .event = sample->event,
        .event_name = rt_profile_text(profile, profile->events.items[sample->event].name),
        .thread_name = rt_profile_thread_name(profile, sample->thread),
        .frames = expansion->pointers.items,
        .frame_count = expansion->pointers.count,
        .end = sample->end,
    };
    return 0;
}

void rt_expansion_free(struct rt_expansion *expansion)
{
    rt_vector_free(&expansion->frames);
    rt_vector_free(&expansion->pointers);
}
