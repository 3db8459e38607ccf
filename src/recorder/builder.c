#include "recorder/builder.h"

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "recorder/debug_notes.h"
#include "recorder/kernel_frames.h"

/* Past this many, one note stands for the rest of the files that could not be read. */
#define MODULE_NOTE_LIMIT 5

int rt_builder_init(struct rt_builder *builder, uint64_t wall_offset)
{
    *builder = (struct rt_builder){
        .rules.architecture = rt_architecture_native(),
        .stacks.locations.profile = &builder->profile,
        .jit = {&builder->tasks, &builder->stacks},
        .callchain_limit =
            (size_t)rt_file_number("/proc/sys/kernel/perf_event_max_stack", PERF_MAX_STACK_DEPTH),
    };
    RT_TRY(rt_profile_init(&builder->profile));
    return rt_tasks_init(&builder->tasks, wall_offset);
}

void rt_builder_free(struct rt_builder *builder)
{
    rt_unseen_free(&builder->unseen);
    rt_jit_free(&builder->jit);
    rt_recorded_jit_free(&builder->recorded_jit);
    rt_stacks_free(&builder->stacks);
    rt_rules_free(&builder->rules);
    rt_tasks_free(&builder->tasks);
    rt_profile_free(&builder->profile);
    rt_map_free(&builder->threads);
    rt_map_free(&builder->noted_modules);
    rt_vector_free(&builder->frames);
}

static int push_frame(struct rt_builder *builder, struct rt_module *module, uint64_t address)
{
    return rt_vector_push(&builder->frames, (struct rt_code_address){module, address});
}

/* The sample's own address, for when nothing else gives a leaf. */
static int push_leaf(struct rt_builder *builder, const struct rt_process *process,
                     const struct ringtail_record *record)
{
    const struct rt_modules *modules = &builder->tasks.modules;
    const uint64_t ip = record->sample->ip;
    if (record->level == RINGTAIL_LEVEL_KERNEL)
        return push_frame(builder, modules->kernel, ip);
    const struct rt_region *region =
        record->level == RINGTAIL_LEVEL_USER ? rt_address_space_find(process->space, ip) : NULL;
    return region ? push_frame(builder, region->module, ip - region->bias)
                  : push_frame(builder, modules->unknown, ip);
}

static int push_kernel_frames(struct rt_builder *builder, const struct ringtail_callchain_run *run)
{
    for (size_t i = 0; i < RT_MIN(run->count, RT_UNWIND_DEPTH_LIMIT); i++)
        RT_TRY(push_frame(builder, builder->tasks.modules.kernel, run->addresses[i] - (i > 0)));
    return 0;
}

/* Gives an enum ringtail_stack_end. */
static int push_user_frames(struct rt_builder *builder, struct rt_process *process,
                            const struct ringtail_record *record,
                            const struct ringtail_callchain_run *chain)
{
    const struct ringtail_sample *sample = record->sample;
    const size_t before = builder->frames.count;
    const struct rt_unwind_input input = {
        .space = process->space,
        .sample = sample,
        .chain = *chain,
        .chain_is_full = before + chain->count >= builder->callchain_limit,
    };
    int end;
    if (sample->user_registers && (sample->fields & PERF_SAMPLE_STACK_USER) &&
        (builder->rules.architecture || !chain->count))
        end = rt_unwind(&builder->rules, &input, &builder->frames);
    else if (chain->count)
        end = rt_unwind_chain(&builder->rules, &input, &builder->frames);
    else if (record->level == RINGTAIL_LEVEL_USER)
        return RINGTAIL_STACK_CHAIN_ENDED;
    else /* A kernel thread, or one so far into its exit that it has no user side. */
        return record->level == RINGTAIL_LEVEL_KERNEL ? RINGTAIL_STACK_WHOLE
                                                      : RINGTAIL_STACK_UNSUPPORTED;
    if (!builder->rules.architecture && !chain->count && end >= 0)
        return RINGTAIL_STACK_UNSUPPORTED;

    /* Until an exec returns, the registers are the old program's and the mappings the new one's. */
    bool meaningless = end == RINGTAIL_STACK_UNMAPPED || (sample->stack && sample->stack_size == 0);
    process->in_exec &= record->level == RINGTAIL_LEVEL_KERNEL && meaningless;
    if (!process->in_exec || end < 0)
        return end;
    builder->frames.count = before;
    return RINGTAIL_STACK_IN_EXEC;
}

/* Fills `builder->frames`, and gives an enum ringtail_stack_end. */
static int collect_frames(struct rt_builder *builder, struct rt_process *process,
                          const struct ringtail_record *record)
{
    const struct ringtail_sample *sample = record->sample;
    struct ringtail_callchain_run user = {0};
    bool deferred = false;
    builder->frames.count = 0;
    for (struct ringtail_callchain_run run = {0}; ringtail_callchain_next(sample, &run);) {
        /* A precise sample of user code can have the chain of the kernel that it then entered. */
        if (run.level == RINGTAIL_LEVEL_KERNEL && builder->frames.count == 0 &&
            record->level != RINGTAIL_LEVEL_USER)
            RT_TRY(push_kernel_frames(builder, &run));
        else if (run.level == RINGTAIL_LEVEL_USER)
            user = run;
        deferred |= run.level == RINGTAIL_LEVEL_USER_DEFERRED;
    }
    builder->deferred_chains |= deferred;
    /* Frames are missing at the kernel's root, so the user's would pass for their callers. */
    if (builder->frames.count >= builder->callchain_limit && builder->frames.count)
        return RINGTAIL_STACK_DEPTH_LIMIT;
    if (builder->frames.count == 0 && record->level != RINGTAIL_LEVEL_USER)
        RT_TRY(push_leaf(builder, process, record));

    int end = RINGTAIL_STACK_NOT_REQUESTED;
    if (sample->fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER))
        end = push_user_frames(builder, process, record, &user);
    if (end >= 0 && builder->frames.count == 0)
        RT_TRY(push_leaf(builder, process, record));
    return deferred && end >= 0 ? RINGTAIL_STACK_CHAIN_ENDED : end;
}

/* A chain starts where the interrupt struck, which with a precise event is past the sample's own.
 */
static int correct_leaf(struct rt_builder *builder, const struct rt_process *process,
                        const struct ringtail_record *record)
{
    if (!builder->recorded_kernel || !(record->sample->fields & PERF_SAMPLE_IP))
        return 0;
    RT_TRY(push_leaf(builder, process, record));
    builder->frames.items[0] = builder->frames.items[--builder->frames.count];
    return 0;
}

static int intern_thread(struct rt_builder *builder, struct rt_thread *thread)
{
    struct rt_profile *profile = &builder->profile;
    struct rt_thread_row row = {.pid = thread->process->pid, .tid = thread->tid};
    RT_TRY(rt_profile_intern(profile, thread->name, &row.name));
    const uint64_t ids = (uint64_t)(uint32_t)row.pid << 32 | (uint32_t)row.tid;
    thread->tag = (uint32_t)rt_map_get(&builder->threads, ids, row.name);
    if (thread->tag)
        return 0;
    RT_TRY(rt_vector_push(&profile->threads, row));
    thread->tag = (uint32_t)profile->threads.count;
    return rt_map_put(&builder->threads, ids, row.name, thread->tag);
}

/* A group's values are in the order of its events, leader first. */
static int add_counters(struct rt_profile *profile, const struct ringtail_record *record,
                        uint64_t sample)
{
    const struct ringtail_values *values = record->sample->values;
    for (size_t i = 1; values && values->deltas && i < values->count; i++) {
        const struct rt_counter_row row = {sample, values->deltas[i],
                                           (uint32_t)((size_t)record->event + i)};
        if (row.value && row.event < profile->events.count)
            RT_TRY(rt_vector_push(&profile->counters, row));
    }
    return 0;
}

int rt_builder_thread_row(struct rt_builder *builder, int32_t pid, int32_t tid, uint32_t *row)
{
    struct rt_thread *thread = rt_tasks_thread(&builder->tasks, pid, tid);
    if (!thread)
        return -ENOMEM;
    if (!thread->tag)
        RT_TRY(intern_thread(builder, thread));
    *row = thread->tag - 1;
    return 0;
}

int rt_builder_unwind(struct rt_builder *builder, const struct ringtail_record *record,
                      struct rt_sample_row *row)
{
    struct rt_thread *thread = rt_tasks_thread(&builder->tasks, record->pid, record->tid);
    if (!thread)
        return -ENOMEM;
    int end = collect_frames(builder, thread->process, record);
    RT_TRY(end);
    RT_TRY(correct_leaf(builder, thread->process, record));
    row->end = (uint16_t)end;
    row->guessed_frames = 0;
    rt_vector_each(frame, &builder->frames)
        row->guessed_frames += frame->guessed;
    if (end == RINGTAIL_STACK_WHOLE && !row->guessed_frames && !builder->recorded_kernel)
        rt_stack_roots_note(&builder->roots, record, thread->process->space,
                            builder->frames.items[builder->frames.count - 1]);
    return 0;
}

static int place_frames(struct rt_builder *builder, const struct ringtail_record *record)
{
    struct rt_kernel_names *names = &builder->stacks.kernel;
    struct rt_modules *modules = &builder->tasks.modules;
    if (builder->recorded_kernel) {
        RT_TRY(rt_kernel_frames_place_recorded(builder->recorded_kernel, names, modules,
                                               &builder->frames));
        return rt_recorded_jit_place(&builder->recorded_jit, &builder->tasks, &builder->stacks,
                                     record, &builder->frames);
    }
    RT_TRY(rt_kernel_frames_place(names, modules, &builder->frames, record->time));
    return rt_jit_name_frames(&builder->jit, record, &builder->frames);
}

int rt_builder_intern(struct rt_builder *builder, const struct ringtail_record *record,
                      struct rt_sample_row *row)
{
    RT_TRY(rt_builder_thread_row(builder, record->pid, record->tid, &row->thread));
    RT_TRY(place_frames(builder, record));
    return rt_stacks_intern(&builder->stacks, record->tid, &builder->frames, &row->node);
}

int rt_builder_push(struct rt_builder *builder, const struct rt_sample_row *row)
{
    RT_TRY(rt_profile_derive(&builder->profile));
    RT_TRY(rt_vector_push(&builder->profile.samples, *row));
    rt_profile_count_sample(&builder->profile, row);
    return 0;
}

static int add_sample(struct rt_builder *builder, const struct ringtail_record *record)
{
    if (record->event < 0 || (size_t)record->event >= builder->profile.events.count)
        return 0;
    struct rt_sample_row row = {
        .time = record->time,
        .weight = record->sample->period,
        .cpu = record->cpu,
        .event = (uint16_t)record->event,
    };
    RT_TRY(rt_builder_unwind(builder, record, &row));
    RT_TRY(rt_builder_intern(builder, record, &row));
    RT_TRY(rt_builder_push(builder, &row));
    /* A recorder drops the rows that it has written, and a reader of a file may merge some. */
    const struct rt_profile *profile = &builder->profile;
    const uint64_t rows = builder->recorded_kernel ? profile->samples.count : profile->sample_count;
    RT_TRY(add_counters(&builder->profile, record, rows - 1));
    return 1;
}

static int apply_recorded(struct rt_builder *builder, const struct ringtail_record *record)
{
    if (record->kind != RINGTAIL_RECORD_MAPPING)
        return rt_tasks_apply(&builder->tasks, record);
    if (record->level == RINGTAIL_LEVEL_KERNEL)
        return rt_recorded_kernel_map(builder->recorded_kernel, &builder->tasks.modules,
                                      record->mapping);
    const bool of_guest =
        record->level == RINGTAIL_LEVEL_GUEST_KERNEL || record->level == RINGTAIL_LEVEL_GUEST_USER;
    return of_guest ? 0 : rt_tasks_apply(&builder->tasks, record);
}

/* A thread that calls exec takes the id of its process, and the kernel reports no end of its own.
 */
static int end_threads_at_exec(struct rt_tasks *tasks, const struct ringtail_record *exec)
{
    const struct rt_thread *leader = rt_map_get_pointer(&tasks->threads, (uint32_t)exec->tid, 0);
    if (leader && leader->process->references == 1)
        return 0;
    RT_SCOPED_VECTOR RT_VECTOR(struct ringtail_record) exits = {0};
    struct ringtail_record record = {
        .kind = RINGTAIL_RECORD_EXIT, .pid = exec->pid, .time = exec->time};
    rt_map_each(entry, &tasks->threads) {
        const struct rt_thread *thread = (const void *)(uintptr_t)entry->value;
        record.tid = thread->tid;
        if (thread != leader && thread->process->pid == exec->pid && !thread->exit_time)
            RT_TRY(rt_vector_push(&exits, record));
    }
    rt_vector_each(each, &exits)
        RT_TRY(rt_tasks_apply(tasks, each));
    return 0;
}

int rt_builder_add(struct rt_builder *builder, const struct ringtail_record *record)
{
    switch (record->kind) {
    case RINGTAIL_RECORD_SAMPLE:
        return add_sample(builder, record);
    case RINGTAIL_RECORD_LOST:
    case RINGTAIL_RECORD_LOST_SAMPLES:
        return rt_vector_push(&builder->profile.gaps,
                              (struct rt_gap_row){record->time, record->lost->count, record->cpu});
    case RINGTAIL_RECORD_KERNEL_SYMBOL:
        return rt_kernel_names_apply(&builder->stacks.kernel, record->kernel_symbol, record->time);
    default:
        if (builder->recorded_kernel)
            return apply_recorded(builder, record);
        if (record->kind == RINGTAIL_RECORD_NAME && record->name->exec)
            RT_TRY(end_threads_at_exec(&builder->tasks, record));
        RT_TRY(rt_tasks_apply(&builder->tasks, record));
        RT_TRY(rt_unseen_apply(&builder->unseen, &builder->tasks, &builder->profile, record));
        return rt_jit_apply(&builder->jit, record);
    }
}

static int note_module(struct rt_builder *builder, const struct rt_module *module, int failure)
{
    RT_TRY(rt_map_put(&builder->noted_modules, module->index, 0, 1));
    if (builder->noted_modules.count > MODULE_NOTE_LIMIT)
        return rt_profile_note(&builder->profile, RT_NOTE_WARNING, "unreadable-file",
                               "More files than these could not be read.");
    const char *cause = failure == -ESTALE    ? "it was replaced or changed after it was mapped"
                        : failure == -ENOEXEC ? "it is not an ELF file of this machine"
                                              : rt_strerror(failure);
    return rt_profile_note(&builder->profile, RT_NOTE_WARNING, "unreadable-file",
                           "Code in %s lacks names or callers, as it could not be read: %s.",
                           module->path, cause);
}

int rt_builder_note_limits(struct rt_builder *builder)
{
    rt_vector_each(pointer, &builder->tasks.modules.all) {
        const struct rt_module *module = *pointer;
        int failure = module->object && module->object->stale ? -ESTALE : module->failure;
        if (failure && rt_stacks_use_module(&builder->stacks, module) &&
            !rt_map_get(&builder->noted_modules, module->index, 0))
            RT_TRY(note_module(builder, module, failure));
    }
    RT_TRY(rt_debug_notes_add(&builder->profile, &builder->stacks.namer, &builder->tasks.modules));
    return rt_kernel_frames_note(&builder->profile, &builder->stacks.kernel);
}
