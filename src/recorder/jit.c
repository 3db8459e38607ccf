#include "recorder/jit.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "recorder/runtimes.h"

/* A script that a build runs for a moment is not what the profile is about. */
#define SAMPLES_WORTH_ADVICE 20
#define FILE_NOTE_LIMIT 5
#define FILE_NOTE "jit-file-unread"

static struct rt_jit_target *target_find(const struct rt_jit *jit, int pid)
{
    return rt_map_get_pointer(&jit->running, (uint32_t)pid, 0);
}

static void target_free(struct rt_jit_target *target)
{
    rt_jit_sites_free(&target->sites);
    rt_jit_process_release(target->process);
    free(target);
}

static struct rt_jit_target *target_create(struct rt_jit *jit, const struct ringtail_record *record,
                                           const struct rt_jit_target *parent)
{
    const struct rt_thread *thread = rt_tasks_thread(jit->tasks, record->pid, record->tid);
    struct rt_jit_target *target = thread ? calloc(1, sizeof *target) : NULL;
    if (!target)
        return NULL;
    const uint64_t start = thread->process->start_time;
    target->runtime = parent ? parent->runtime : NULL;
    target->process = rt_jit_process_create(
        &jit->resources, record->pid, start ? start + jit->tasks->wall_offset : 0,
        parent ? parent->process : NULL, record->time + jit->monotonic_offset);
    if (target->process &&
        rt_map_put(&jit->running, (uint32_t)record->pid, 0, (uintptr_t)target) == 0)
        return target;
    target_free(target);
    return NULL;
}

static struct rt_jit_target *target_of(struct rt_jit *jit, const struct ringtail_record *record)
{
    return target_find(jit, record->pid) ?: target_create(jit, record, NULL);
}

static int note_source(struct rt_profile *profile, const struct rt_jit_source *source)
{
    const char *cause = source->failure ?: source->file.refusal;
    if (!cause)
        return 0;
    size_t notes = 0;
    rt_vector_each(note, &profile->notes)
        notes += rt_equal(rt_profile_text(profile, note->name), FILE_NOTE);
    if (notes >= FILE_NOTE_LIMIT)
        return rt_profile_note(profile, RT_NOTE_WARNING, FILE_NOTE,
                               "More files of names than these were not read.");
    return rt_profile_note(profile, RT_NOTE_WARNING, FILE_NOTE,
                           "Generated code lacks the names in %s, as %s.", source->file.path,
                           cause);
}

/* Once its files have been read for the last time. */
static int note_files(struct rt_profile *profile, const struct rt_jit_target *target)
{
    if (target->sites.all.count == 0)
        return 0;
    RT_TRY(note_source(profile, &target->process->map));
    return note_source(profile, &target->process->dump);
}

static int note_names(struct rt_profile *profile, const struct rt_jit_target *target)
{
    if (target->sites.in_doubt)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "jit-address-reused",
                               "Some generated code has no name, as its address was reused at "
                               "about the time of its samples."));
    bool unnamed = false;
    rt_vector_each(site, &target->sites.all)
        unnamed |= !site->table;
    if (unnamed && target->process->dump_state.bytes_skipped)
        RT_TRY(
            rt_profile_note(profile, RT_NOTE_WARNING, "jitdump-damaged",
                            "Some generated code has no name, as parts of a jitdump are damaged."));
    if (!target->runtime || target->samples < SAMPLES_WORTH_ADVICE ||
        rt_jit_process_has_code(target->process))
        return 0;
    return rt_profile_note(profile, RT_NOTE_WARNING, "runtime-without-map", "%s",
                           rt_runtime_advice(target->runtime->path));
}

/* `time` is a record's. */
static int target_end(struct rt_jit *jit, struct rt_jit_target *target, uint64_t time)
{
    RT_TRY(rt_vector_push(&jit->waiting, target));
    rt_map_remove(&jit->running, (uint32_t)target->process->writer.pid, 0);
    RT_TRY(rt_jit_process_end(target->process, time + jit->tasks->wall_offset));
    RT_TRY(note_files(jit->stacks->locations.profile, target));
    rt_jit_process_close(target->process);
    return 0;
}

/* That of an executable mapping which the tasks have just taken. Otherwise NULL. */
static const struct rt_module *module_of(struct rt_jit *jit, const struct ringtail_record *record)
{
    /* Every process has this page of the kernel's, which would pass for generated code. */
    if (!record->mapping->executable || rt_equal(record->mapping->path, "[vsyscall]"))
        return NULL;
    const struct rt_thread *thread = rt_tasks_thread(jit->tasks, record->pid, record->tid);
    const struct rt_region *region =
        thread ? rt_address_space_find(thread->process->space, record->mapping->address) : NULL;
    return region ? region->module : NULL;
}

/* What is needed from /proc is taken at the first sign of a runtime, while the process lives. */
static int apply_mapping(struct rt_jit *jit, const struct ringtail_record *record)
{
    const struct ringtail_mapping *mapping = record->mapping;
    const bool marker = rt_jitdump_marker_pid(mapping->path);
    const struct rt_module *module = module_of(jit, record);
    const bool is_runtime = module && rt_runtime_advice(module->path);
    if (!marker && !is_runtime && module != jit->tasks->modules.anonymous)
        return 0;
    struct rt_jit_target *target = target_of(jit, record);
    if (!target)
        return -ENOMEM;
    /* A program that only starts the runtime's library is mapped before it. */
    if (is_runtime)
        target->runtime = module;
    if (marker)
        return rt_jit_process_add_dump(target->process, mapping->path, mapping->inode);
    /* The sooner a stale map is seen, the likelier it is that nothing has been added to it. */
    return rt_jit_process_catch_up(target->process, 0);
}

static int apply_fork(struct rt_jit *jit, const struct ringtail_record *record)
{
    if (record->pid == record->task->parent_pid)
        return 0;
    struct rt_jit_target *earlier = target_find(jit, record->pid);
    if (earlier)
        RT_TRY(target_end(jit, earlier, earlier->exit_time ?: record->time));
    const struct rt_jit_target *parent = target_find(jit, record->task->parent_pid);
    if (!parent)
        return 0;
    RT_TRY(rt_jit_process_catch_up(parent->process, record->time + jit->monotonic_offset));
    return target_create(jit, record, parent) ? 0 : -ENOMEM;
}

/* The new program has the same pid, and so the same map, but none of the code in it so far. */
static int apply_exec(struct rt_jit *jit, const struct ringtail_record *record)
{
    struct rt_jit_target *old = target_find(jit, record->pid);
    if (!old)
        return 0;
    const struct rt_jit_position position = old->process->map.file.position;
    RT_TRY(target_end(jit, old, record->time));
    if (position.offset == 0)
        return 0;
    struct rt_jit_target *target = target_create(jit, record, NULL);
    if (!target)
        return -ENOMEM;
    target->process->map.file.position = position;
    return 0;
}

static int apply_exit(struct rt_jit *jit, const struct ringtail_record *record)
{
    struct rt_jit_target *target = target_find(jit, record->pid);
    if (!target)
        return 0;
    target->exit_time = record->time;
    /* Whoever started it may be about to remove its files. */
    return rt_jit_process_catch_up(target->process, record->time + jit->monotonic_offset);
}

int rt_jit_apply(struct rt_jit *jit, const struct ringtail_record *record)
{
    switch (record->kind) {
    case RINGTAIL_RECORD_MAPPING:
        return apply_mapping(jit, record);
    case RINGTAIL_RECORD_FORK:
        return apply_fork(jit, record);
    case RINGTAIL_RECORD_NAME:
        return record->name->exec ? apply_exec(jit, record) : 0;
    case RINGTAIL_RECORD_EXIT:
        return apply_exit(jit, record);
    default:
        return 0;
    }
}

int rt_jit_name_frames(struct rt_jit *jit, const struct ringtail_record *record, rt_frames *frames)
{
    struct rt_modules *modules = &jit->tasks->modules;
    struct rt_jit_target *target = target_find(jit, record->pid);
    const uint64_t time = record->time + jit->monotonic_offset;
    bool in_runtime = false;
    rt_vector_each(frame, frames) {
        in_runtime |= target && frame->module == target->runtime;
        if (frame->module != modules->anonymous)
            continue;
        in_runtime = true;
        target = target ?: target_create(jit, record, NULL);
        jit->module = jit->module ?: rt_modules_named(modules, RT_MODULE_ANONYMOUS, "[jit]");
        if (!target || !jit->module)
            return -ENOMEM;
        frame->module = jit->module;
        RT_TRY(rt_jit_process_catch_up(target->process, time));
        RT_TRY(rt_jit_sites_visit(&target->sites, target->process, jit->stacks, frame, time));
    }
    if (in_runtime)
        target->samples++;
    return 0;
}

/* A process lasts as long as any of its threads, not only its first. */
static void find_threads(struct rt_jit *jit)
{
    rt_map_each(entry, &jit->tasks->threads) {
        const struct rt_thread *thread = (const void *)(uintptr_t)entry->value;
        struct rt_jit_target *target = target_find(jit, thread->process->pid);
        if (target && !thread->exit_time)
            target->has_threads = true;
    }
}

static int catch_up_running(struct rt_jit *jit, bool last)
{
    RT_SCOPED_VECTOR RT_VECTOR(struct rt_jit_target *) targets = {0};
    rt_map_each(entry, &jit->running)
        RT_TRY(rt_vector_push(&targets, (struct rt_jit_target *)(uintptr_t)entry->value));
    if (targets.count)
        find_threads(jit);
    const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
    rt_vector_each(each, &targets) {
        struct rt_jit_target *target = *each;
        if (!target->has_threads && target->exit_time) {
            RT_TRY(target_end(jit, target, target->exit_time));
        } else if (last || !target->has_threads) {
            RT_TRY(
                target_end(jit, target, rt_system_now(CLOCK_REALTIME) - jit->tasks->wall_offset));
        } else if (target->sites.all.count) {
            RT_TRY(rt_jit_process_catch_up(target->process, now));
            RT_TRY(rt_jit_sites_review(&target->sites, target->process, jit->stacks));
        }
        target->has_threads = false;
    }
    return 0;
}

int rt_jit_catch_up(struct rt_jit *jit, bool last)
{
    RT_TRY(catch_up_running(jit, last));
    for (size_t i = jit->waiting.count; i-- > 0;) {
        struct rt_jit_target *target = jit->waiting.items[i];
        if (target->sites.all.count) {
            RT_TRY(rt_jit_process_catch_up(target->process->parent, UINT64_MAX));
            RT_TRY(rt_jit_sites_review(&target->sites, target->process, jit->stacks));
            if (rt_jit_process_awaits_dump(target->process, UINT64_MAX))
                continue;
        }
        RT_TRY(note_names(jit->stacks->locations.profile, target));
        target_free(target);
        jit->waiting.items[i] = jit->waiting.items[--jit->waiting.count];
    }
    return 0;
}

static int forget_sites(struct rt_profile *profile, struct rt_jit_target *target)
{
    RT_TRY(note_files(profile, target));
    RT_TRY(note_names(profile, target));
    rt_jit_sites_free(&target->sites);
    target->sites = (struct rt_jit_sites){0};
    target->samples = 0;
    return 0;
}

int rt_jit_end_profile(struct rt_jit *jit)
{
    struct rt_profile *profile = jit->stacks->locations.profile;
    rt_map_each(entry, &jit->running)
        RT_TRY(forget_sites(profile, (struct rt_jit_target *)(uintptr_t)entry->value));
    while (jit->waiting.count) {
        struct rt_jit_target *target = jit->waiting.items[jit->waiting.count - 1];
        RT_TRY(note_names(profile, target));
        target_free(target);
        jit->waiting.count--;
    }
    return 0;
}

void rt_jit_mark_modules(const struct rt_jit *jit, bool *needed)
{
    rt_map_each(entry, &jit->running) {
        const struct rt_jit_target *target = (const void *)(uintptr_t)entry->value;
        if (target->runtime)
            needed[target->runtime->index] = true;
    }
}

void rt_jit_free(struct rt_jit *jit)
{
    rt_map_each(entry, &jit->running)
        target_free((struct rt_jit_target *)(uintptr_t)entry->value);
    rt_vector_each(target, &jit->waiting)
        target_free(*target);
    rt_map_free(&jit->running);
    rt_vector_free(&jit->waiting);
    rt_vector_free(&jit->resources.buffer);
}
