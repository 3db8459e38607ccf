/* The kernel's walk of the frame pointers: as the whole stack, or as the rest of one. */
#include "base/error.h"
#include "base/macros.h"
#include "unwind/walk.h"

/* Moves to a caller that the chain gives. Gives 1 if it is believable, and then appends it. */
static int add_caller(struct rt_walk *walk, uint64_t pc, rt_frames *frames)
{
    struct rt_walk caller = *walk;
    struct rt_code_address code;
    caller.pc = pc;
    caller.interrupted = false;
    int believable = walk->architecture ? rt_walk_is_believable(&caller) : 1;
    if (believable <= 0 || !rt_walk_locate(&caller, &code))
        return RT_MIN(believable, 0);
    *walk = caller;
    RT_TRY(rt_vector_push(frames, code));
    return 1;
}

/* Gives WHOLE if the last frame is a root, and otherwise `end`. */
static int conclude(struct rt_walk *walk, struct rt_code_address last, bool chain_ended, int end)
{
    const struct rt_rule *rule = walk->architecture ? rt_walk_rule(walk, last) : NULL;
    if (!rule)
        return walk->architecture ? -ENOMEM : end;
    const bool in_go =
        last.module->object && last.module->object->is_go && rule->kind == RT_RULE_MISSING;
    return rule->kind == RT_RULE_ROOT || (in_go && chain_ended && !walk->interrupted)
               ? RINGTAIL_STACK_WHOLE
               : end;
}

/*
 * The place in the chain of the return address in the current frame's record, or 0. Equal addresses
 * would prove nothing in a recursion, so the kernel's walk is repeated in the copy, and must come
 * to the very frame that the unwinder has come to.
 */
static size_t find_joint(struct rt_walk *walk, const struct rt_unwind_input *input)
{
    struct rt_machine *machine = &walk->machine;
    const unsigned number = walk->architecture->frame_pointer;
    uint64_t frame;
    if (!ringtail_registers_get(input->sample->user_registers,
                                walk->architecture->perf_numbers[number], &frame))
        return 0;
    for (size_t i = 1; i < input->chain.count; i++) {
        uint64_t pc;
        if (frame == machine->registers[number])
            return rt_machine_load(machine, frame + machine->word_size, machine->word_size, &pc)
                       ? 0
                       : i;
        if (!rt_machine_load(machine, frame, machine->word_size, &frame))
            return 0;
    }
    return 0;
}

/* In a function that keeps no frame pointer, the chain's next entry is not its caller. */
static int is_linked(struct rt_walk *walk, struct rt_code_address code)
{
    const struct rt_rule *rule = rt_walk_rule(walk, code);
    if (!rule)
        return -ENOMEM;
    if (rule->kind != RT_RULE_MISSING)
        return rt_rule_keeps_frame_pointer(rule, walk->architecture);
    return code.module->kind == RT_MODULE_ANONYMOUS ||
           (code.module->object && code.module->object->is_go);
}

int rt_walk_continue_by_chain(struct rt_walk *walk, const struct rt_unwind_input *input, int end,
                              rt_frames *frames)
{
    size_t next = find_joint(walk, input);
    if (next == 0)
        return end;
    walk->guessed = true;
    for (; next < input->chain.count; next++) {
        int result = is_linked(walk, frames->items[frames->count - 1]);
        if (result > 0)
            result = add_caller(walk, input->chain.addresses[next], frames);
        RT_TRY(result);
        if (result == 0)
            break;
    }
    return conclude(walk, frames->items[frames->count - 1],
                    next == input->chain.count && !input->chain_is_full, end);
}

static bool returns_by_link_register(const struct rt_rule *rule, unsigned link_register)
{
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].target == link_register)
            return false;
    return rule->kind == RT_RULE_STEP && rule->return_register == link_register;
}

/* A leaf that makes no frame record leaves its caller out of the chain. */
static int add_leaf_caller(struct rt_walk *walk, const struct ringtail_callchain_run *chain,
                           rt_frames *frames)
{
    uint64_t pc;
    if (!walk->architecture || !walk->architecture->link_register ||
        !rt_machine_register(&walk->machine, walk->architecture->link_register, &pc))
        return 0;
    const struct rt_rule *rule = rt_walk_rule(walk, frames->items[frames->count - 1]);
    if (!rule)
        return -ENOMEM;
    pc &= walk->address_mask;
    /* A table may tell of the frame record only some instructions after it is made. */
    if (!returns_by_link_register(rule, walk->architecture->link_register) ||
        (chain->count > 1 && chain->addresses[1] == pc))
        return 0;
    return add_caller(walk, pc, frames);
}

int rt_unwind_chain(struct rt_rules *rules, const struct rt_unwind_input *input, rt_frames *frames)
{
    const struct ringtail_callchain_run *chain = &input->chain;
    struct rt_walk walk;
    struct rt_code_address leaf;
    rt_walk_begin(&walk, rules, input);
    walk.pc = chain->addresses[0];
    if (!rt_walk_locate(&walk, &leaf))
        return RINGTAIL_STACK_UNMAPPED;
    RT_TRY(rt_vector_push(frames, leaf));
    RT_TRY(add_leaf_caller(&walk, chain, frames));
    /* Code without frame pointers sends the kernel's walk into junk, where we do not follow. */
    int added = 1;
    for (size_t i = 1; added > 0 && i < chain->count; i++)
        added = add_caller(&walk, chain->addresses[i], frames);
    RT_TRY(added);
    return conclude(&walk, frames->items[frames->count - 1], added && !input->chain_is_full,
                    added && input->chain_is_full ? RINGTAIL_STACK_DEPTH_LIMIT
                                                  : RINGTAIL_STACK_CHAIN_ENDED);
}
