/*
 * From a frame to its caller, where no table can be trusted to say. Each way is tried on a copy of
 * the walk, and counts only if it lands where a call can have been made.
 */
#include "base/error.h"
#include "base/macros.h"
#include "unwind/walk.h"

/* The further a scan goes, the likelier it is to meet what an earlier call left behind. */
#define SCAN_WORDS 256
#define LARGEST_ALIGNMENT 512

/* Each way gives 1 if it has moved the walk, 0 if not, or -ENOMEM. */

static bool is_in_go(const struct rt_walk *walk)
{
    const struct rt_object *object = walk->region->module->object;
    return object && object->is_go;
}

int rt_walk_is_believable(struct rt_walk *walk)
{
    struct rt_code_address code;
    if (!rt_walk_locate(walk, &code))
        return 0;
    /* Generated code cannot be read. Go's runtime makes up calls, at a start or to preempt. */
    if (walk->interrupted || !code.module->object || is_in_go(walk))
        return 1;
    int kinds = rt_rules_call_before(walk->rules, code);
    if (kinds != 0)
        return RT_MIN(kinds, 1);
    const struct rt_rule *rule = rt_walk_rule(walk, code);
    return rule ? rule->signal_frame || rule->starts_coroutine : -ENOMEM;
}

static int accept(struct rt_walk *walk, struct rt_walk *trial, bool guessed)
{
    trial->guessed = guessed;
    trial->in_doubt |= guessed;
    int believable = rt_walk_is_believable(trial);
    if (believable > 0)
        *walk = *trial;
    return believable;
}

/* A step that ran out of stack leaves that as the reason, should nothing else work. */
static int by_rule(struct rt_walk *walk, const struct rt_rule *rule, int *end)
{
    struct rt_walk trial = *walk;
    const bool guessed = rule->guessed;
    trial.machine.missed = false;
    int result = rt_walk_step(&trial, rule);
    if (result == RT_GO_ON)
        return accept(walk, &trial, guessed);
    if (trial.machine.missed)
        *end = result;
    return 0;
}

/* Hand-written assembly can push without telling its table, as glibc's 32-bit memcpy does. */
int rt_walk_step_or_read(struct rt_walk *walk, const struct rt_rule *rule,
                         struct rt_code_address code)
{
    struct rt_walk before = *walk;
    struct rt_code_address caller;
    int end = rt_walk_step(walk, rule);
    if (rule->signal_frame || walk->machine.missed ||
        (end == RT_GO_ON && rt_walk_locate(walk, &caller)))
        return end;
    rule = rt_rules_find(walk->rules, code, RT_WITHOUT_TABLE);
    if (!rule)
        return -ENOMEM;
    int moved =
        rule->kind == RT_RULE_STEP && !rule->dubious ? by_rule(&before, rule, &(int){0}) : 0;
    RT_TRY(moved);
    if (moved)
        *walk = before;
    return moved ? RT_GO_ON : end;
}

/* Makes the word at `slot` the return address, with the caller's stack just above it. */
static bool return_from(struct rt_walk *trial, uint64_t slot)
{
    struct rt_machine *machine = &trial->machine;
    const struct rt_architecture *architecture = trial->architecture;
    if (!rt_machine_load(machine, slot, machine->word_size, &trial->pc))
        return false;
    trial->pc &= trial->address_mask;
    trial->interrupted = false;
    machine->registers[architecture->stack_pointer] = slot + machine->word_size;
    machine->known &= ~(UINT64_C(1) << architecture->return_register);
    return true;
}

/*
 * To align a frame, gcc copies the return address to where the frame pointer expects it, and saves
 * a pointer to just above the original among the registers. Gives where the original is.
 */
static uint64_t find_original(struct rt_machine *machine, uint64_t frame)
{
    const size_t word = machine->word_size;
    uint64_t copy = 0;
    rt_machine_load(machine, frame + word, word, &copy);
    for (uint64_t i = 1, above, value; i <= 7; i++)
        if (rt_machine_load(machine, frame - i * word, word, &above) &&
            above - (frame + 3 * word) < LARGEST_ALIGNMENT &&
            rt_machine_load(machine, above - word, word, &value) && value == copy)
            return above - word;
    return frame + word;
}

static int by_frame_pointer(struct rt_walk *walk, int *end)
{
    const struct rt_architecture *architecture = walk->architecture;
    const size_t word = walk->machine.word_size;
    const bool may_be_aligned =
        walk->region->module->object && !is_in_go(walk) && !architecture->link_register;
    struct rt_walk trial = *walk;
    uint64_t frame;
    if (!rt_machine_register(&walk->machine, architecture->frame_pointer, &frame) || frame % word ||
        frame < walk->machine.registers[architecture->stack_pointer])
        return 0;
    if (rt_machine_load(&trial.machine, frame, word,
                        &trial.machine.registers[architecture->frame_pointer]) &&
        return_from(&trial, may_be_aligned ? find_original(&trial.machine, frame) : frame + word))
        return accept(walk, &trial, true);
    /* In other code, it may well be a pointer to anything. */
    if (is_in_go(walk) || rt_walk_why_stuck(&trial) == RINGTAIL_STACK_COPY_LIMIT)
        *end = (int)rt_walk_why_stuck(&trial);
    return 0;
}

/* A return address that an earlier call left behind seldom has another where its rule says. */
static int leads_on(struct rt_walk *trial, struct rt_code_address code)
{
    const struct rt_rule *rule = rt_walk_rule(trial, code);
    if (!rule)
        return -ENOMEM;
    struct rt_walk further = *trial;
    further.machine.missed = false;
    /* A frame that hangs on another register cannot be checked, as a scan restores none. */
    if (rule->kind != RT_RULE_STEP || rule->dubious || rule->cfa.kind != RT_REGISTER_PLUS_VALUE ||
        rule->cfa.detail != trial->architecture->stack_pointer)
        return 1;
    int result = rt_walk_step(&further, rule);
    return result == RT_GO_ON ? rt_walk_is_believable(&further) : further.machine.missed;
}

/* No call precedes where a signal handler returns to. Past it lie registers, not return addresses.
 */
static int ends_a_handler(struct rt_walk *trial, struct rt_code_address code)
{
    const struct rt_rule *rule = rt_walk_rule(trial, code);
    if (!rule)
        return -ENOMEM;
    struct rt_walk further = *trial;
    return rule->signal_frame && rt_walk_step(&further, rule) == RT_GO_ON &&
           rt_walk_locate(&further, &code);
}

/* Looks in the first `words` for an address in a file that follows a call of one of these kinds. */
static int by_scan(struct rt_walk *walk, size_t words, int kinds)
{
    const struct rt_architecture *architecture = walk->architecture;
    const uint64_t word = walk->machine.word_size;
    const uint64_t sp = walk->machine.registers[architecture->stack_pointer];
    struct rt_walk trial = *walk;
    struct rt_code_address code;
    for (uint64_t slot = sp; slot - sp < words * word && return_from(&trial, slot); slot += word) {
        if ((slot + word) % architecture->call_alignment || !rt_walk_locate(&trial, &code))
            continue;
        /* This may be the caller, and cannot be checked. Going on would pass it over. */
        if (!code.module->object)
            return 0;
        int found = rt_rules_call_before(walk->rules, code);
        RT_TRY(found);
        found = found & kinds ? leads_on(&trial, code) : found ? 0 : ends_a_handler(&trial, code);
        if (found != 0)
            return found < 0 ? found : accept(walk, &trial, true);
    }
    return 0;
}

static int try_each_way(struct rt_walk *walk, const struct rt_rule *rule, int *end)
{
    /* Where calls keep their return address in a register, the stack says nothing by itself. */
    const bool may_scan = !walk->architecture->link_register && !is_in_go(walk);
    const bool generated = walk->region->module->kind == RT_MODULE_ANONYMOUS;
    const bool has_table = rule->kind == RT_RULE_STEP && !rule->guessed;
    const bool keeps_frame_pointer = rt_rule_keeps_frame_pointer(rule, walk->architecture);
    int moved = rule->kind == RT_RULE_STEP ? by_rule(walk, rule, end) : 0;
    if (moved || (has_table && !keeps_frame_pointer))
        return moved;
    /* A trampoline sets no frame pointer, so the one at hand is that of a frame further up. */
    if (generated && may_scan)
        moved = by_scan(walk, 2, RT_CALL_INDIRECT);
    if (!moved)
        moved = by_frame_pointer(walk, end);
    if (!moved && may_scan && !has_table && *end == RINGTAIL_STACK_NO_UNWIND_INFO)
        moved = by_scan(walk, SCAN_WORDS, RT_CALL_INDIRECT | (generated ? 0 : RT_CALL_DIRECT));
    return moved;
}

int rt_walk_guess(struct rt_walk *walk, const struct rt_rule *rule)
{
    /* Go gives every frame a frame pointer, and starts each stack with one of 0. */
    uint64_t frame;
    if (is_in_go(walk) && !walk->interrupted && rule->kind == RT_RULE_MISSING &&
        rt_machine_register(&walk->machine, walk->architecture->frame_pointer, &frame) &&
        frame == 0)
        return RINGTAIL_STACK_WHOLE;
    int end = rule->kind == RT_RULE_STEP && !rule->guessed ? RINGTAIL_STACK_BAD_UNWIND_INFO
                                                           : RINGTAIL_STACK_NO_UNWIND_INFO;
    int moved = try_each_way(walk, rule, &end);
    RT_TRY(moved);
    return moved ? RT_GO_ON : end;
}
