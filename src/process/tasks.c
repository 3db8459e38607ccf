#include "process/tasks.h"

#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"

/* A CPU-wide event goes on sampling a thread for a while after its exit record. */
#define AFTERLIFE (200 * RT_MILLISECOND)

static uint64_t key_of(int id)
{
    return (uint32_t)id;
}

static void process_release(struct rt_tasks *tasks, struct rt_process *process)
{
    if (!process || --process->references)
        return;
    if (rt_map_get_pointer(&tasks->processes, key_of(process->pid), 0) == process)
        rt_map_remove(&tasks->processes, key_of(process->pid), 0);
    rt_address_space_release(process->space);
    free(process);
}

static void thread_free(struct rt_tasks *tasks, struct rt_thread *thread)
{
    if (thread)
        process_release(tasks, thread->process);
    free(thread);
}

/* Makes a thread in place of any with its tid, and if asked, likewise a process. */
static struct rt_thread *thread_create(struct rt_tasks *tasks, int pid, int tid, bool new_process)
{
    struct rt_thread *old = rt_map_get_pointer(&tasks->threads, key_of(tid), 0);
    struct rt_process *process =
        new_process ? NULL : rt_map_get_pointer(&tasks->processes, key_of(pid), 0);
    struct rt_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    thread->tid = tid;
    thread->process = process ? process : calloc(1, sizeof *process);
    if (thread->process) {
        thread->process->pid = pid;
        thread->process->references++;
    }
    if (!thread->process ||
        rt_map_put(&tasks->processes, key_of(pid), 0, (uintptr_t)thread->process) < 0 ||
        rt_map_put(&tasks->threads, key_of(tid), 0, (uintptr_t)thread) < 0) {
        thread_free(tasks, thread);
        return NULL;
    }
    thread_free(tasks, old);
    return thread;
}

struct rt_thread *rt_tasks_thread(struct rt_tasks *tasks, int pid, int tid)
{
    struct rt_thread *thread = rt_map_get_pointer(&tasks->threads, key_of(tid), 0);
    if (thread && thread->process->pid == pid)
        return thread;
    thread = thread_create(tasks, pid, tid, false);
    if (thread && tid == 0)
        snprintf(thread->name, sizeof thread->name, "swapper");
    return thread;
}

static int apply_mapping(struct rt_tasks *tasks, const struct ringtail_record *record)
{
    const struct ringtail_mapping *mapping = record->mapping;
    if (!mapping->executable)
        return 0;
    struct rt_thread *thread = rt_tasks_thread(tasks, record->pid, record->tid);
    if (!thread)
        return -ENOMEM;
    /* The kernel reports an exit for the exec of a set-user-ID program, too. */
    if (!record->synthetic)
        thread->exit_time = 0;
    /* Once the main thread or the whole process has exited, another may share its namespace. */
    const int guides[] = {record->tid, thread->process->parent_pid};
    const uint64_t time = record->time + tasks->wall_offset;
    struct rt_module *module;
    RT_TRY(rt_modules_resolve(&tasks->modules, record->pid, mapping, time, &module));
    const bool live = !tasks->modules.recorded;
    for (size_t i = 0; live && i < RT_COUNT(guides) && module->failure; i++)
        if (guides[i] > 0 && guides[i] != record->pid)
            RT_TRY(rt_modules_resolve(&tasks->modules, guides[i], mapping, time, &module));
    /* A file that was deleted after we pinned it cannot be found when /proc lists it again. */
    const struct rt_region *known = rt_address_space_find(thread->process->space, mapping->address);
    if (live && record->synthetic && module->failure && known &&
        rt_equal(known->module->path, module->path))
        return 0;
    return rt_address_space_map(&thread->process->space, rt_region_of(mapping, module));
}

static int apply_name(struct rt_tasks *tasks, const struct ringtail_record *record)
{
    bool exec = record->name->exec;
    const struct rt_process *old = rt_map_get_pointer(&tasks->processes, key_of(record->pid), 0);
    const int parent_pid = old ? old->parent_pid : 0;
    struct rt_thread *thread = exec ? thread_create(tasks, record->pid, record->tid, true)
                                    : rt_tasks_thread(tasks, record->pid, record->tid);
    if (!thread)
        return -ENOMEM;
    thread->process->parent_pid = parent_pid;
    thread->process->in_exec |= exec;
    if (exec)
        thread->process->start_time = record->time;
    snprintf(thread->name, sizeof thread->name, "%s", record->name->text);
    thread->tag = 0;
    return 0;
}

static int apply_fork(struct rt_tasks *tasks, const struct ringtail_record *record)
{
    const struct ringtail_task *task = record->task;
    /* Making the child can free a stale entry for the parent, so what it needs is taken first. */
    const struct rt_thread *parent = rt_tasks_thread(tasks, task->parent_pid, task->parent_tid);
    if (!parent)
        return -ENOMEM;
    const struct rt_thread before = *parent;
    bool new_process = record->pid != task->parent_pid;
    /* perf makes up a fork for each process that it finds, which has long had its own program. */
    const bool found_running = tasks->modules.recorded && record->synthetic;
    struct rt_address_space *space =
        new_process && !found_running ? rt_address_space_share(parent->process->space) : NULL;
    struct rt_thread *child = thread_create(tasks, record->pid, record->tid, new_process);
    if (!child) {
        rt_address_space_release(space);
        return -ENOMEM;
    }
    memcpy(child->name, before.name, sizeof child->name);
    if (new_process && !record->synthetic)
        child->process->start_time = record->time;
    if (new_process) {
        child->process->space = space;
        child->process->parent_pid = task->parent_pid;
    }
    return 0;
}

/* In batches, so that moving the rest down costs little for each exit. */
void rt_tasks_forget_departed(struct rt_tasks *tasks, uint64_t now)
{
    __auto_type departures = &tasks->departures;
    if (departures->count == 0 || departures->items[0].time + 2 * AFTERLIFE > now)
        return;
    size_t done = 0;
    for (; done < departures->count && departures->items[done].time + AFTERLIFE <= now; done++) {
        uint64_t key = key_of(departures->items[done].tid);
        struct rt_thread *thread = rt_map_get_pointer(&tasks->threads, key, 0);
        if (thread && thread->exit_time == departures->items[done].time) {
            rt_map_remove(&tasks->threads, key, 0);
            thread_free(tasks, thread);
        }
    }
    departures->count -= done;
    memmove(departures->items, departures->items + done,
            departures->count * sizeof *departures->items);
}

static int apply_exit(struct rt_tasks *tasks, const struct ringtail_record *record)
{
    rt_tasks_forget_departed(tasks, record->time);
    struct rt_thread *thread = rt_map_get_pointer(&tasks->threads, key_of(record->tid), 0);
    if (!thread)
        return 0;
    thread->exit_time = RT_MAX(record->time, 1);
    return rt_vector_push(&tasks->departures,
                          (struct rt_departure){record->tid, thread->exit_time});
}

int rt_tasks_apply(struct rt_tasks *tasks, const struct ringtail_record *record)
{
    switch (record->kind) {
    case RINGTAIL_RECORD_MAPPING:
        return apply_mapping(tasks, record);
    case RINGTAIL_RECORD_NAME:
        return apply_name(tasks, record);
    case RINGTAIL_RECORD_FORK:
        return apply_fork(tasks, record);
    case RINGTAIL_RECORD_EXIT:
        return apply_exit(tasks, record);
    default:
        return 0;
    }
}

static int retry_file(struct rt_modules *modules, struct rt_region *region)
{
    const struct rt_module *old = region->module;
    if (!old->failure || old->build_id.size ||
        !rt_build_ids_find(modules->recorded->build_ids, old->path).size)
        return 0;
    const struct ringtail_mapping mapping = {region->start, region->end - region->start,
                                             region->start - region->bias, old->path};
    struct rt_module *module;
    RT_TRY(rt_modules_resolve(modules, 0, &mapping, 0, &module));
    *region = rt_region_of(&mapping, module);
    return 0;
}

int rt_tasks_retry_files(struct rt_tasks *tasks)
{
    rt_map_each(entry, &tasks->processes) {
        const struct rt_process *process = (const void *)(uintptr_t)entry->value;
        for (size_t i = 0; process->space && i < process->space->regions.count; i++)
            RT_TRY(retry_file(&tasks->modules, &process->space->regions.items[i]));
    }
    return 0;
}

int rt_tasks_init(struct rt_tasks *tasks, uint64_t wall_offset)
{
    *tasks = (struct rt_tasks){.wall_offset = wall_offset};
    return rt_modules_init(&tasks->modules);
}

void rt_tasks_free(struct rt_tasks *tasks)
{
    rt_map_each(entry, &tasks->threads)
        thread_free(tasks, (struct rt_thread *)(uintptr_t)entry->value);
    rt_map_free(&tasks->threads);
    rt_map_free(&tasks->processes);
    rt_vector_free(&tasks->departures);
    rt_modules_free(&tasks->modules);
}
