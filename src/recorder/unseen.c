#include "recorder/unseen.h"

#include "base/error.h"
#include "base/macros.h"

/*
 * An exec that gains privileges, or of a file that cannot be read, takes a task's events from it.
 * That shows as an exit before the first mapping. CPU-wide events see the mappings follow.
 */
int rt_unseen_apply(struct rt_unseen *unseen, const struct rt_tasks *tasks,
                    struct rt_profile *profile, const struct ringtail_record *record)
{
    const uint64_t pid = (uint32_t)record->pid;
    if (record->kind == RINGTAIL_RECORD_MAPPING && rt_map_get(&unseen->detached, pid, 0))
        rt_map_remove(&unseen->detached, pid, 0);
    if (record->kind != RINGTAIL_RECORD_EXIT)
        return 0;
    const struct rt_thread *thread = rt_map_get_pointer(&tasks->threads, (uint32_t)record->tid, 0);
    if (!thread || !thread->process->in_exec || thread->process->space)
        return 0;
    rt_string name;
    RT_TRY(rt_profile_intern(profile, thread->name, &name));
    return rt_map_put(&unseen->detached, pid, 0, (uint64_t)name + 1);
}

static int note_survivors(const struct rt_tasks *tasks, struct rt_profile *profile, int command)
{
    RT_SCOPED(rt_map_free) struct rt_map survivors = {0};
    const char *name = NULL;
    rt_map_each(entry, &tasks->threads) {
        const struct rt_thread *thread = (const void *)(uintptr_t)entry->value;
        const struct rt_process *process = thread->process;
        if (thread->exit_time || !process->start_time || process->pid == command)
            continue;
        RT_TRY(rt_map_put(&survivors, (uint32_t)process->pid, 0, 1));
        name = thread->name;
    }
    if (!name)
        return 0;
    return rt_profile_note(
        profile, RT_NOTE_WARNING, "outlived-command",
        "The recording ended with the command, which left %zu %s running (%s%s).", survivors.count,
        survivors.count > 1 ? "processes" : "process", survivors.count > 1 ? "such as " : "", name);
}

int rt_unseen_add_notes(const struct rt_unseen *unseen, const struct rt_tasks *tasks,
                        struct rt_profile *profile, int ended_command)
{
    rt_map_each(entry, &unseen->detached)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "detached-at-exec",
                               "The kernel stopped sampling at the start of %s, as it does for a "
                               "program that is set-user-ID, has capabilities or cannot be read.",
                               rt_profile_text(profile, (rt_string)(entry->value - 1))));
    return ended_command ? note_survivors(tasks, profile, ended_command) : 0;
}

void rt_unseen_free(struct rt_unseen *unseen)
{
    rt_map_free(&unseen->detached);
}
