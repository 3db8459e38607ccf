/*
 * One stack being unwound, shared by the ways of getting from a frame to its caller: a rule
 * (step.c), a guess (guess.c), a frame pointer that has to be found first (recover.c), and the
 * kernel's walk of the frame pointers (chain.c).
 */
#pragma once

#include "unwind/unwind.h"

/* Not an enum ringtail_stack_end: the walk goes on. */
#define RT_GO_ON 1000

struct rt_walk {
    struct rt_rules *rules;
    const struct rt_architecture *architecture;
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
    /* It began with only the stack pointer and the address. */
    bool few_registers;
    /* No table led to this frame; to some frame so far. */
    bool guessed;
    bool in_doubt;
};

/* Finds the current frame's region and its address there. False if it is in none. */
static inline bool rt_walk_locate(struct rt_walk *walk, struct rt_code_address *code)
{
    /* A call can be a function's last instruction, so a caller is looked up inside its call. */
    const uint64_t address = walk->pc - !walk->interrupted;
    if (!walk->region || address < walk->region->start || address >= walk->region->end)
        walk->region = rt_address_space_find(walk->space, address);
    if (walk->region)
        *code = (struct rt_code_address){.module = walk->region->module,
                                         .address = address - walk->region->bias,
                                         .guessed = walk->guessed};
    return walk->region;
}

/* The rule at the current frame, which is `code`. NULL for lack of memory. */
static inline const struct rt_rule *rt_walk_rule(struct rt_walk *walk, struct rt_code_address code)
{
    static const struct rt_rule none = {.kind = RT_RULE_MISSING};
    return code.module->object ? rt_rules_find(walk->rules, code,
                                               walk->interrupted ? RT_AT_INSTRUCTION : RT_IN_CALL)
                               : &none;
}

/* The functions below give RT_GO_ON, an enum ringtail_stack_end, or -ENOMEM. */

/* Moves to the caller by a rule of the kind RT_RULE_STEP. */
int rt_walk_step(struct rt_walk *walk, const struct rt_rule *rule);

/* Moves to the caller by whatever gives a believable one: the rule, the frame pointer, a scan. */
int rt_walk_guess(struct rt_walk *walk, const struct rt_rule *rule);

/* As rt_walk_step(), at an interrupted frame. If the table leads nowhere, the code is asked. */
int rt_walk_step_or_read(struct rt_walk *walk, const struct rt_rule *rule,
                         struct rt_code_address code);

/* As rt_walk_step(), by a rule that needs a register which the walk does not know. */
int rt_walk_recover_frame(struct rt_walk *walk, const struct rt_rule *rule,
                          struct rt_code_address code);

/* Why a step failed. */
enum ringtail_stack_end rt_walk_why_stuck(const struct rt_walk *walk);

/* Whether a call, or the kernel's set-up of a signal handler, can have left the current `pc`. */
int rt_walk_is_believable(struct rt_walk *walk);

/*
 * Appends what the kernel's chain has beyond the current frame, which is the last of `frames` and
 * whose caller is outside the copy. Gives WHOLE if that reaches the root, and otherwise `end`.
 */
int rt_walk_continue_by_chain(struct rt_walk *walk, const struct rt_unwind_input *input, int end,
                              rt_frames *frames);

/* Fills in a walk at the sample's leaf. False if its architecture is not one that we unwind. */
bool rt_walk_begin(struct rt_walk *walk, struct rt_rules *rules,
                   const struct rt_unwind_input *input);
