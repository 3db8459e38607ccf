#include "unwind/unwind.h"

#include "base/error.h"
#include "base/macros.h"
#include "unwind/expression.h"

/* The bytes below the stack pointer that a function may use without moving it. */
#define RED_ZONE 128
/* How far past a full copy an address can be and still plausibly be on the same stack. */
#define STACK_REACH (UINT64_C(8) << 20)

/* Not an enum ringtail_stack_end: the walk goes on. */
#define GO_ON 1000

struct walk {
    struct rt_rules *rules;
    const struct rt_address_space *space;
    /* Of the current frame. Neighbouring frames mostly share it. */
    const struct rt_region *region;
    struct rt_machine machine;
    uint64_t pc;
    /* The bits of a return address that are not its signature. */
    uint64_t address_mask;
    /* `pc` is where the thread was stopped, not where a call will return to. */
    bool interrupted;
    bool copy_is_full;
};

static bool evaluate(struct walk *walk, struct rt_value_source source, uint64_t cfa,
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
    return rt_machine_load(machine, address, sizeof *value, value);
}

static bool fetch(struct walk *walk, struct rt_value_source source, uint64_t cfa, uint64_t *value)
{
    uint64_t address = cfa + (uint64_t)source.value;
    switch (source.kind) {
    case RT_SAVED_AT_OFFSET:
        return load_saved(&walk->machine, address, source.target, value);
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

static enum ringtail_stack_end why_stuck(const struct walk *walk)
{
    const struct rt_machine *machine = &walk->machine;
    if (!machine->missed)
        return RINGTAIL_STACK_BAD_UNWIND_INFO;
    bool further_up = machine->missed_address - machine->stack_address < STACK_REACH;
    return walk->copy_is_full && further_up ? RINGTAIL_STACK_COPY_LIMIT : RINGTAIL_STACK_UNREADABLE;
}

/* Every rule reads the callee's registers, so none is changed until all have been worked out. */
static void restore_registers(struct walk *walk, const struct rt_rule *rule, uint64_t cfa)
{
    struct rt_machine *machine = &walk->machine;
    uint64_t values[RT_REGISTER_LIMIT];
    uint64_t known = machine->known;
    for (size_t i = 0; i < rule->count; i++) {
        uint64_t bit = UINT64_C(1) << rule->registers[i].target;
        values[i] = 0;
        known = fetch(walk, rule->registers[i], cfa, &values[i]) ? known | bit : known & ~bit;
    }
    machine->registers[walk->rules->architecture->stack_pointer] = cfa;
    for (size_t i = 0; i < rule->count; i++)
        machine->registers[rule->registers[i].target] = values[i];
    machine->known = known;
}

/* Only a signal can change stacks, and only a function that has called nothing uses none. */
static bool makes_progress(const struct walk *walk, const struct rt_rule *rule, uint64_t pc,
                           uint64_t old_sp, uint64_t sp)
{
    if (sp > old_sp || rule->signal_frame)
        return true;
    /* Or one that keeps its return address in another register while it calls. */
    const unsigned link_register = walk->rules->architecture->link_register;
    return sp == old_sp && pc != walk->pc &&
           (walk->interrupted || (link_register && rule->return_register != link_register));
}

static int step(struct walk *walk, const struct rt_rule *rule)
{
    struct rt_machine *machine = &walk->machine;
    const unsigned stack_pointer = walk->rules->architecture->stack_pointer;
    const uint64_t old_sp = machine->registers[stack_pointer];
    uint64_t cfa;
    uint64_t pc;
    uint64_t sp;
    if (!fetch(walk, rule->cfa, 0, &cfa))
        return why_stuck(walk);
    restore_registers(walk, rule, cfa);
    if (!rt_machine_register(machine, rule->return_register, &pc) ||
        !rt_machine_register(machine, stack_pointer, &sp))
        return why_stuck(walk);
    if (walk->rules->architecture->link_register && !rule->signal_frame) {
        pc &= walk->address_mask;
        /* The call overwrote it. Were it kept, a wrong table would repeat this frame for ever. */
        machine->known &= ~(UINT64_C(1) << rule->return_register);
    }
    if (!makes_progress(walk, rule, pc, old_sp, sp))
        return RINGTAIL_STACK_BAD_UNWIND_INFO;
    walk->pc = pc;
    walk->interrupted = rule->signal_frame;
    /* Some runtimes mark their first frame with a return address of 0. */
    return pc == 0 && !rule->signal_frame ? RINGTAIL_STACK_WHOLE : GO_ON;
}

/* A call can be a function's last instruction, so a caller is looked up inside its call. */
static bool locate(const struct rt_address_space *space, const struct rt_region **region,
                   uint64_t pc, bool interrupted, struct rt_code_address *code)
{
    uint64_t address = interrupted ? pc : pc - 1;
    if (!*region || address < (*region)->start || address >= (*region)->end)
        *region = rt_address_space_find(space, address);
    if (*region)
        *code = (struct rt_code_address){(*region)->module, address - (*region)->bias};
    return *region;
}

static int visit_frame(struct walk *walk, bool supported, rt_frames *frames)
{
    struct rt_code_address code;
    if (!locate(walk->space, &walk->region, walk->pc, walk->interrupted, &code))
        return RINGTAIL_STACK_UNMAPPED;
    RT_TRY(rt_vector_push(frames, code));
    if (!supported)
        return RINGTAIL_STACK_UNSUPPORTED;
    if (!code.module->object)
        return code.module->failure ? RINGTAIL_STACK_NO_FILE : RINGTAIL_STACK_NO_UNWIND_INFO;
    const struct rt_rule *rule = rt_rules_find(walk->rules, code);
    if (!rule)
        return -ENOMEM;
    /* A handler returns to the first byte of the trampoline, which no call precedes. */
    if (rule->signal_frame && !walk->interrupted)
        frames->items[frames->count - 1].address++;
    switch (rule->kind) {
    case RT_RULE_STEP:
        return step(walk, rule);
    case RT_RULE_ROOT:
        return RINGTAIL_STACK_WHOLE;
    case RT_RULE_MISSING:
        return code.module->object->stale ? RINGTAIL_STACK_NO_FILE : RINGTAIL_STACK_NO_UNWIND_INFO;
    default:
        return RINGTAIL_STACK_BAD_UNWIND_INFO;
    }
}

static void load_machine(struct rt_machine *machine, const struct rt_architecture *architecture,
                         const struct ringtail_sample *sample)
{
    for (unsigned i = 0; i < architecture->register_count; i++)
        machine->known |=
            (uint64_t)ringtail_registers_get(sample->user_registers, architecture->perf_numbers[i],
                                             &machine->registers[i])
            << i;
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

int rt_unwind(struct rt_rules *rules, const struct rt_address_space *space,
              const struct ringtail_sample *sample, rt_frames *frames)
{
    const struct rt_architecture *architecture = rules->architecture;
    struct walk walk = {
        .rules = rules,
        .space = space,
        .interrupted = true,
        .copy_is_full = sample->stack_size == sample->stack_capacity,
    };
    if (!architecture || !ringtail_registers_get(sample->user_registers,
                                                 architecture->perf_instruction_pointer, &walk.pc))
        return RINGTAIL_STACK_UNSUPPORTED;
    walk.address_mask = address_mask_of(architecture, space);
    load_machine(&walk.machine, architecture, sample);
    bool supported = sample->user_registers->bits == architecture->bits;
    for (size_t depth = 0; depth < RT_UNWIND_DEPTH_LIMIT; depth++) {
        int result = visit_frame(&walk, supported, frames);
        if (result != GO_ON)
            return result;
    }
    return RINGTAIL_STACK_DEPTH_LIMIT;
}

static bool returns_by_link_register(const struct rt_rule *rule, unsigned link_register)
{
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].target == link_register)
            return false;
    return rule->kind == RT_RULE_STEP && rule->return_register == link_register;
}

/* A leaf that makes no frame record leaves its caller out of the chain. */
static int add_leaf_caller(struct rt_rules *rules, const struct rt_address_space *space,
                           const struct ringtail_sample *sample,
                           const struct ringtail_callchain_run *chain, rt_frames *frames)
{
    const struct rt_architecture *architecture = rules->architecture;
    struct rt_code_address code = frames->items[frames->count - 1];
    uint64_t pc;
    if (!architecture || !architecture->link_register || !code.module->object ||
        !ringtail_registers_get(sample->user_registers,
                                architecture->perf_numbers[architecture->link_register], &pc))
        return 0;
    const struct rt_rule *rule = rt_rules_find(rules, code);
    if (!rule)
        return -ENOMEM;
    const struct rt_region *region = NULL;
    pc &= address_mask_of(architecture, space);
    /* A table may tell of the frame record only some instructions after it is made. */
    if (!returns_by_link_register(rule, architecture->link_register) ||
        (chain->count > 1 && chain->addresses[1] == pc) ||
        !locate(space, &region, pc, false, &code))
        return 0;
    return rt_vector_push(frames, code);
}

int rt_unwind_chain(struct rt_rules *rules, const struct rt_address_space *space,
                    const struct ringtail_sample *sample,
                    const struct ringtail_callchain_run *chain, rt_frames *frames)
{
    const struct rt_region *region = NULL;
    struct rt_code_address code = {0};
    /* Code without frame pointers sends the kernel's walk into junk, where we do not follow. */
    for (size_t i = 0;
         i < chain->count && locate(space, &region, chain->addresses[i], i == 0, &code); i++) {
        RT_TRY(rt_vector_push(frames, code));
        if (i == 0)
            RT_TRY(add_leaf_caller(rules, space, sample, chain, frames));
    }
    if (!code.module)
        return RINGTAIL_STACK_UNMAPPED;
    code = frames->items[frames->count - 1];
    if (!code.module->object || !rules->architecture)
        return RINGTAIL_STACK_CHAIN_ENDED;
    const struct rt_rule *rule = rt_rules_find(rules, code);
    if (!rule)
        return -ENOMEM;
    return rule->kind == RT_RULE_ROOT ? RINGTAIL_STACK_WHOLE : RINGTAIL_STACK_CHAIN_ENDED;
}
