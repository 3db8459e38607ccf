/* The walk from leaf to root, which takes each frame's caller from the best source that it has. */
#include "unwind/unwind.h"

#include "base/error.h"
#include "base/macros.h"
#include "unwind/walk.h"

static void load_machine(struct rt_machine *machine, const struct rt_architecture *architecture,
                         const struct ringtail_sample *sample)
{
    const uint64_t mask = sample->user_registers ? sample->user_registers->mask : 0;
    uint64_t by_number[64];
    size_t count = 0;
    for (uint64_t left = mask; left; left &= left - 1)
        by_number[__builtin_ctzll(left)] = sample->user_registers->values[count++];
    for (unsigned i = 0; i < architecture->register_count; i++) {
        const unsigned number = architecture->perf_numbers[i];
        if (number >= RT_COUNT(by_number) || !(mask >> number & 1))
            continue;
        machine->registers[i] = by_number[number] & UINT64_MAX >> (64 - architecture->bits);
        machine->known |= UINT64_C(1) << i;
    }
    machine->word_size = architecture->bits / 8;
    machine->stack = sample->stack;
    machine->stack_size = sample->stack_size;
    machine->stack_address = machine->registers[architecture->stack_pointer];
}

/*
 * How many bits an address has depends on the kernel's page size and configuration. But the vdso is
 * near the top, and a signature lies above every mapping.
 */
static uint64_t address_mask_of(const struct rt_architecture *architecture,
                                const struct rt_address_space *space)
{
    if (!architecture->signs_return_addresses || !space || space->regions.count == 0)
        return UINT64_MAX;
    const uint64_t last = space->regions.items[space->regions.count - 1].end - 1;
    return UINT64_MAX >> __builtin_clzll(last | 1);
}

bool rt_walk_begin(struct rt_walk *walk, struct rt_rules *rules,
                   const struct rt_unwind_input *input)
{
    const struct ringtail_sample *sample = input->sample;
    const struct rt_architecture *architecture = rules->architecture;
    *walk = (struct rt_walk){
        .rules = rules,
        .space = input->space,
        .interrupted = true,
        .copy_is_full = sample->stack_size == sample->stack_capacity,
    };
    if (!architecture)
        return false;
    ringtail_registers_get(sample->user_registers, architecture->perf_instruction_pointer,
                           &walk->pc);
    if (sample->user_registers && sample->user_registers->bits != architecture->bits)
        architecture = architecture->narrow;
    if (!architecture)
        return false;
    walk->architecture = architecture;
    walk->address_mask = address_mask_of(architecture, input->space);
    load_machine(&walk->machine, architecture, sample);
    walk->few_registers = !(walk->machine.known >> architecture->frame_pointer & 1);
    return true;
}

static int find_caller(struct rt_walk *walk, const struct rt_rule *rule,
                       const struct rt_code_address *code)
{
    if (rule->kind == RT_RULE_ROOT)
        return RINGTAIL_STACK_WHOLE;
    if (rule->kind == RT_RULE_BROKEN)
        return RINGTAIL_STACK_BAD_UNWIND_INFO;
    uint64_t base;
    if (walk->few_registers && rule->kind == RT_RULE_STEP &&
        rule->cfa.kind == RT_REGISTER_PLUS_VALUE &&
        !rt_machine_register(&walk->machine, rule->cfa.detail, &base))
        return rt_walk_recover_frame(walk, rule, *code);
    /* Go's callers are left by their frame pointer. Until one has been restored, read the code. */
    if (rule->kind == RT_RULE_MISSING && code->module->object && code->module->object->is_go &&
        walk->few_registers && !walk->interrupted &&
        !rt_machine_register(&walk->machine, walk->architecture->frame_pointer, &base)) {
        const struct rt_code_address returned_to = {code->module, code->address + 1};
        rule = rt_rules_find(walk->rules, returned_to, RT_WITHOUT_TABLE);
        return rule ? rt_walk_guess(walk, rule) : -ENOMEM;
    }
    /* After a guess the registers may be wrong, so even a table's answer is checked. */
    if (rule->kind == RT_RULE_STEP && !rule->guessed && !walk->in_doubt)
        return walk->interrupted ? rt_walk_step_or_read(walk, rule, *code)
                                 : rt_walk_step(walk, rule);
    return rt_walk_guess(walk, rule);
}

static int visit_frame(struct rt_walk *walk, const struct rt_unwind_input *input, rt_frames *frames)
{
    struct rt_code_address code;
    if (!rt_walk_locate(walk, &code))
        return RINGTAIL_STACK_UNMAPPED;
    /* Field by field: copied whole, it would be read back before its parts had been stored. */
    RT_TRY(rt_vector_push(frames, (struct rt_code_address){.module = code.module,
                                                           .address = code.address,
                                                           .guessed = code.guessed}));
    const struct rt_object *object = code.module->object;
    if (!walk->architecture ||
        (object && object->header.e_machine != walk->architecture->elf_machine))
        return RINGTAIL_STACK_UNSUPPORTED;
    const struct rt_rule *rule = rt_walk_rule(walk, code);
    if (!rule)
        return -ENOMEM;
    /* These are returned to at their first byte, which no call precedes. */
    if ((rule->signal_frame || rule->starts_coroutine) && !walk->interrupted)
        frames->items[frames->count - 1].address++;

    uint64_t *frame_pointer = &walk->machine.registers[walk->architecture->frame_pointer];
    const uint64_t own_frame = *frame_pointer;
    int end = find_caller(walk, rule, &code);
    if (end == RINGTAIL_STACK_NO_UNWIND_INFO && (code.module->failure || (object && object->stale)))
        return RINGTAIL_STACK_NO_FILE;
    if (end == RINGTAIL_STACK_BAD_UNWIND_INFO && walk->few_registers)
        return RINGTAIL_STACK_NO_REGISTER;
    if (end != RINGTAIL_STACK_COPY_LIMIT && end != RINGTAIL_STACK_UNREADABLE &&
        end != RINGTAIL_STACK_NO_UNWIND_INFO)
        return end;
    *frame_pointer = own_frame;
    return rt_walk_continue_by_chain(walk, input, end, frames);
}

int rt_unwind(struct rt_rules *rules, const struct rt_unwind_input *input, rt_frames *frames)
{
    struct rt_walk walk;
    rt_walk_begin(&walk, rules, input);
    for (size_t depth = 0; depth < RT_UNWIND_DEPTH_LIMIT; depth++) {
        int result = visit_frame(&walk, input, frames);
        if (result != RT_GO_ON)
            return result;
    }
    return RINGTAIL_STACK_DEPTH_LIMIT;
}
