#include "recorder/renew.h"

#include "base/error.h"
#include "base/macros.h"

int rt_renew_conclude(struct rt_builder *builder)
{
    RT_TRY(rt_unseen_add_notes(&builder->unseen, &builder->tasks, &builder->profile, 0));
    rt_unseen_free(&builder->unseen);
    return rt_jit_end_profile(&builder->jit);
}

static void mark_needed(struct rt_builder *builder, const struct rt_waits *waits, bool *needed)
{
    /* A program that was sampled in this interval is likely to run in the next. */
    rt_vector_each(module, &builder->tasks.modules.all)
        needed[(*module)->index] =
            (*module)->kind != RT_MODULE_FILE || rt_stacks_use_module(&builder->stacks, *module);
    rt_map_each(entry, &builder->tasks.threads) {
        const struct rt_thread *thread = (const void *)(uintptr_t)entry->value;
        if (thread->process->space)
            rt_vector_each(region, &thread->process->space->regions)
                needed[region->module->index] = true;
    }
    rt_jit_mark_modules(&builder->jit, needed);
    rt_waits_mark_modules(waits, needed);
}

static int free_unneeded_modules(struct rt_builder *builder, const struct rt_waits *waits)
{
    struct rt_modules *modules = &builder->tasks.modules;
    RT_SCOPED_FREE bool *needed = calloc(modules->all.count, sizeof *needed);
    if (!needed)
        return -ENOMEM;
    mark_needed(builder, waits, needed);
    rt_rules_keep(&builder->rules, needed);
    rt_namer_keep(&builder->stacks.namer, needed);
    return rt_modules_keep(modules, needed);
}

/* Strings are interned in their old order, so the rows can be copied as they are. */
static int copy_preamble(struct rt_profile *to, const struct rt_profile *from,
                         struct rt_preamble preamble)
{
    RT_TRY(rt_profile_init(to));
    for (rt_string i = 1, copy; i < preamble.strings; i++)
        RT_TRY(rt_profile_intern(to, rt_profile_text(from, i), &copy));
    rt_vector_each(run, &from->runs)
        RT_TRY(rt_vector_push(&to->runs, *run));
    rt_vector_each(event, &from->events)
        RT_TRY(rt_vector_push(&to->events, *event));
    for (size_t i = 0; i < preamble.notes; i++)
        RT_TRY(rt_vector_push(&to->notes, from->notes.items[i]));
    return rt_profile_derive(to);
}

int rt_renew(struct rt_builder *builder, struct rt_waits *waits, struct rt_preamble preamble)
{
    RT_TRY(free_unneeded_modules(builder, waits));
    RT_SCOPED(rt_profile_free) struct rt_profile old = builder->profile;
    rt_stacks_end_profile(&builder->stacks);
    rt_waits_end_profile(waits);
    rt_map_free(&builder->threads);
    rt_map_free(&builder->noted_modules);
    rt_map_each(entry, &builder->tasks.threads)
        ((struct rt_thread *)(uintptr_t)entry->value)->tag = 0;
    return copy_preamble(&builder->profile, &old, preamble);
}
