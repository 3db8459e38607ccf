#include "recorder/wait_stacks.h"

#include <linux/perf_event.h>

#include "base/error.h"
#include "base/macros.h"

static int keep(struct rt_builder *builder, const struct ringtail_record *record,
                struct rt_wait_stack *stack)
{
    struct rt_sample_row row = {0};
    RT_TRY(rt_builder_unwind(builder, record, &row));
    /* The builder goes on with the room that the thread's last wait had. */
    const rt_frames spare = stack->frames;
    *stack =
        (struct rt_wait_stack){true, builder->frames, row.end, row.guessed_frames, record->time};
    builder->frames = spare;
    return 0;
}

/* Every switch ends in these, which would hide what the thread waits for. */
static int is_scheduler(struct rt_builder *builder, struct rt_code_address frame, uint64_t time)
{
    if (frame.module != builder->tasks.modules.kernel)
        return 0;
    RT_TRY(rt_kernel_names_prepare(&builder->stacks.kernel, frame.address, time));
    const char *name = rt_kernel_names_find(&builder->stacks.kernel, frame.address).name;
    return name && (rt_equal(name, "__schedule") || rt_equal(name, "schedule") ||
                    rt_after(name, "perf_event_task_sched_out") ||
                    rt_after(name, "context_switch") || rt_after(name, "prepare_task_switch"));
}

int rt_wait_stack_sample(struct rt_wait_stacks *stacks, const struct ringtail_record *record,
                         struct rt_wait_stack *stack)
{
    RT_TRY(keep(stacks->builder, record, stack));
    rt_frames *frames = &stack->frames;
    size_t skipped = 0;
    for (; skipped + 1 < frames->count; skipped++) {
        const int result = is_scheduler(stacks->builder, frames->items[skipped], record->time);
        RT_TRY(result);
        if (!result)
            break;
    }
    frames->count -= skipped;
    memmove(frames->items, frames->items + skipped, frames->count * sizeof *frames->items);
    return 0;
}

int rt_wait_stack_glimpse(struct rt_wait_stacks *stacks, const struct rt_glimpse_message *message,
                          struct rt_wait_stack *stack)
{
    const struct rt_glimpse *glimpse = &message->glimpse;
    const struct rt_architecture *architecture = stacks->builder->rules.architecture;
    struct ringtail_sample sample = {.ip = glimpse->address};
    /* On every architecture, the stack pointer comes before the address among perf's registers. */
    const ringtail_word values[] = {glimpse->stack_pointer, glimpse->address};
    struct ringtail_registers registers = {.values = values};
    if (architecture && glimpse->stack_capacity) {
        /* A 64-bit program has its stack above 4 GiB, or if that is a coroutine's, its libc. */
        registers.bits = (glimpse->stack_pointer | glimpse->address) > UINT32_MAX ? 64 : 32;
        registers.mask = UINT64_C(1) << architecture->perf_numbers[architecture->stack_pointer] |
                         UINT64_C(1) << architecture->perf_instruction_pointer;
        sample.fields = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
        sample.user_registers = &registers;
        sample.stack = message->stack;
        sample.stack_size = glimpse->stack_size;
        sample.stack_capacity = glimpse->stack_capacity;
    }
    return keep(stacks->builder,
                &(struct ringtail_record){.kind = RINGTAIL_RECORD_SAMPLE,
                                          .level = RINGTAIL_LEVEL_USER,
                                          .pid = glimpse->pid,
                                          .tid = glimpse->tid,
                                          .time = glimpse->time,
                                          .sample = &sample},
                stack);
}

static int add_mark_location(struct rt_wait_stacks *stacks, enum rt_wait_mark mark)
{
    static const char *const names[RT_MARK_COUNT] = {"[unknown wait]", "[preempted]",
                                                     "[not sampled]"};
    struct rt_stacks *named = &stacks->builder->stacks;
    struct rt_profile *profile = &stacks->builder->profile;
    if (!stacks->module) {
        struct rt_module_row row = {0};
        RT_TRY(rt_profile_intern(profile, "[scheduler]", &row.path));
        RT_TRY(rt_vector_push(&profile->modules, row));
        stacks->module = (uint32_t)profile->modules.count;
    }
    uint32_t location;
    RT_TRY(
        rt_naming_reset(&named->naming, 0,
                        (struct rt_source_frame){names[mark], strlen(names[mark]), names[mark]}));
    RT_TRY(
        rt_locations_add(&named->locations, stacks->module - 1, 0, &named->naming, 0, &location));
    stacks->locations[mark] = location + 1;
    return 0;
}

/* Makes `*node` the stack that has the mark as its leaf. */
static int add_mark(struct rt_wait_stacks *stacks, enum rt_wait_mark mark, uint32_t *node)
{
    struct rt_profile *profile = &stacks->builder->profile;
    const uint32_t parent = *node;
    *node = (uint32_t)rt_map_get(&stacks->marked, parent, mark);
    if (*node)
        return 0;
    if (!stacks->locations[mark])
        RT_TRY(add_mark_location(stacks, mark));
    *node = (uint32_t)profile->nodes.count;
    RT_TRY(
        rt_vector_push(&profile->nodes, (struct rt_node_row){parent, stacks->locations[mark] - 1}));
    return rt_map_put(&stacks->marked, parent, mark, *node);
}

static int name(struct rt_wait_stacks *stacks, int32_t pid, int32_t tid,
                struct rt_wait_stack *stack)
{
    struct rt_builder *builder = stacks->builder;
    if (stack->node && stack->profile_number == stacks->profile_number)
        return 0;
    builder->frames.count = 0;
    RT_TRY(rt_vector_reserve(&builder->frames, stack->frames.count));
    builder->frames.count = stack->frames.count;
    memcpy(builder->frames.items, stack->frames.items,
           stack->frames.count * sizeof *stack->frames.items);
    struct rt_sample_row row = {0};
    RT_TRY(rt_builder_intern(
        builder, &(struct ringtail_record){.pid = pid, .tid = tid, .time = stack->time}, &row));
    stack->node = row.node;
    stack->profile_number = stacks->profile_number;
    return 0;
}

int rt_wait_stacks_charge(struct rt_wait_stacks *stacks, int32_t pid, int32_t tid,
                          struct rt_wait_stack *stack, struct rt_sample_row row)
{
    const uint32_t role = stacks->builder->profile.events.items[row.event].role;
    row.end = RINGTAIL_STACK_NOT_REQUESTED;
    if (stack) {
        RT_TRY(name(stacks, pid, tid, stack));
        row.node = stack->node;
        row.end = stack->end;
        row.guessed_frames = stack->guessed_frames;
    } else if (role == RT_EVENT_UNSAMPLED) {
        RT_TRY(add_mark(stacks, RT_MARK_NOT_SAMPLED, &row.node));
    } else {
        RT_TRY(add_mark(stacks, RT_MARK_UNKNOWN_WAIT, &row.node));
        stacks->unknown_ns += row.weight;
    }
    if (role == RT_EVENT_PREEMPTED)
        RT_TRY(add_mark(stacks, RT_MARK_PREEMPTED, &row.node));
    RT_TRY(rt_builder_thread_row(stacks->builder, pid, tid, &row.thread));
    return rt_builder_push(stacks->builder, &row);
}

void rt_wait_stacks_reset(struct rt_wait_stacks *stacks)
{
    rt_map_free(&stacks->marked);
    *stacks = (struct rt_wait_stacks){stacks->builder, stacks->profile_number + 1};
}
