/* From a frame to its caller, by a rule. */
#include "unwind/expression.h"
#include "unwind/walk.h"

/* The bytes below the stack pointer that a function may use without moving it. */
#define RED_ZONE 128
/* How far past a full copy an address can be and still plausibly be on the same stack. */
#define STACK_REACH (UINT64_C(8) << 20)

static bool evaluate(struct rt_walk *walk, struct rt_value_source source, uint64_t cfa,
                     uint64_t *value)
{
    return rt_expression_evaluate(walk->rules->operations.items + source.value, source.detail,
                                  &walk->machine,
                                  (struct rt_expression_frame){cfa, walk->region->bias}, value);
}

/*
 * Compilers leave a register's rule in force after the epilogue has popped it. Its slot is then
 * below the stack pointer, where the copy does not reach, and the register has the value again.
 */
static bool load_saved(struct rt_machine *machine, uint64_t address, unsigned number,
                       uint64_t *value)
{
    if (machine->stack_address - address - 1 < RED_ZONE)
        return rt_machine_register(machine, number, value);
    return rt_machine_load(machine, address, machine->word_size, value);
}

static bool fetch(struct rt_walk *walk, struct rt_value_source source, uint64_t cfa,
                  uint64_t *value)
{
    uint64_t address = cfa + (uint64_t)source.value;
    if (__builtin_expect(source.kind == RT_SAVED_AT_OFFSET, 1))
        return load_saved(&walk->machine, address, source.target, value);
    switch (source.kind) {
    case RT_CFA_PLUS_OFFSET:
        *value = address;
        return true;
    case RT_REGISTER_PLUS_VALUE:
        if (!rt_machine_register(&walk->machine, source.detail, value))
            return false;
        *value += (uint64_t)source.value;
        return true;
    case RT_SAVED_AT_EXPRESSION:
        return evaluate(walk, source, cfa, &address) &&
               load_saved(&walk->machine, address, source.target, value);
    default:
        return evaluate(walk, source, cfa, value);
    }
}

enum ringtail_stack_end rt_walk_why_stuck(const struct rt_walk *walk)
{
    const struct rt_machine *machine = &walk->machine;
    if (!machine->missed)
        return RINGTAIL_STACK_BAD_UNWIND_INFO;
    bool further_up = machine->missed_address - machine->stack_address < STACK_REACH;
    return walk->copy_is_full && further_up ? RINGTAIL_STACK_COPY_LIMIT : RINGTAIL_STACK_UNREADABLE;
}

/* The usual case, with one check of the bounds for all registers. */
static bool restore_from_copy(struct rt_walk *walk, const struct rt_rule *rule, uint64_t cfa)
{
    struct rt_machine *machine = &walk->machine;
    const uint64_t offset = cfa - machine->stack_address;
    if (!rule->saved_words || machine->word_size != sizeof(uint64_t) ||
        offset > machine->stack_size || offset < rule->saved_words * sizeof(uint64_t))
        return false;
    const uint8_t *top = machine->stack + offset;
    uint64_t known = machine->known;
    machine->registers[walk->architecture->stack_pointer] = cfa;
    for (size_t i = 0, count = rule->count; i < count; i++) {
        const struct rt_value_source source = rule->registers[i];
        uint64_t value;
        memcpy(&value, top + source.value, sizeof value);
        machine->registers[source.target] = value;
        known |= UINT64_C(1) << source.target;
    }
    machine->known = known;
    return true;
}

/* Every rule reads the callee's registers, so none is changed until all have been worked out. */
static void restore_registers(struct rt_walk *walk, const struct rt_rule *rule, uint64_t cfa)
{
    struct rt_machine *machine = &walk->machine;
    uint64_t values[RT_REGISTER_LIMIT];
    uint64_t known = machine->known;
    for (size_t i = 0; i < rule->count; i++) {
        uint64_t bit = UINT64_C(1) << rule->registers[i].target;
        values[i] = 0;
        known = fetch(walk, rule->registers[i], cfa, &values[i]) ? known | bit : known & ~bit;
    }
    machine->registers[walk->architecture->stack_pointer] = cfa;
    for (size_t i = 0; i < rule->count; i++)
        machine->registers[rule->registers[i].target] = values[i];
    machine->known = known;
}

/* Only a signal can change stacks, and only a function that has called nothing uses none. */
static bool makes_progress(const struct rt_walk *walk, const struct rt_rule *rule, uint64_t pc,
                           uint64_t old_sp, uint64_t sp)
{
    if (sp > old_sp || rule->signal_frame)
        return true;
    /* Or one that keeps its return address in another register while it calls. */
    const unsigned link_register = walk->architecture->link_register;
    return sp == old_sp && pc != walk->pc &&
           (walk->interrupted || (link_register && rule->return_register != link_register));
}

__attribute__((flatten)) int rt_walk_step(struct rt_walk *walk, const struct rt_rule *rule)
{
    struct rt_machine *machine = &walk->machine;
    const unsigned stack_pointer = walk->architecture->stack_pointer;
    const uint64_t old_sp = machine->registers[stack_pointer];
    uint64_t cfa;
    uint64_t pc;
    uint64_t sp;
    if (!fetch(walk, rule->cfa, 0, &cfa))
        return rt_walk_why_stuck(walk);
    if (!restore_from_copy(walk, rule, cfa))
        restore_registers(walk, rule, cfa);
    if (!rt_machine_register(machine, rule->return_register, &pc) ||
        !rt_machine_register(machine, stack_pointer, &sp))
        return rt_walk_why_stuck(walk);
    if (walk->architecture->link_register && !rule->signal_frame) {
        pc &= walk->address_mask;
        /* The call overwrote it. Were it kept, a wrong table would repeat this frame for ever. */
        machine->known &= ~(UINT64_C(1) << rule->return_register);
    }
    if (!makes_progress(walk, rule, pc, old_sp, sp))
        return RINGTAIL_STACK_BAD_UNWIND_INFO;
    walk->pc = pc;
    walk->interrupted = rule->signal_frame;
    /* Some runtimes mark their first frame with a return address of 0. */
    return pc == 0 && !rule->signal_frame ? RINGTAIL_STACK_WHOLE : RT_GO_ON;
}
