/*
 * From a frame that hangs on the frame pointer, where that register was not given: /proc tells only
 * the stack pointer and the address of a blocked thread.
 */
#include "base/error.h"
#include "base/macros.h"
#include "object/functions.h"
#include "unwind/walk.h"

static int find_depth(struct rt_walk *walk, struct rt_code_address code,
                      struct rt_frame_depth *depth)
{
    struct rt_map *depths = &walk->rules->depths;
    const uint64_t known = rt_map_get(depths, code.address, (uintptr_t)code.module);
    if (known) {
        *depth = (struct rt_frame_depth){(uint32_t)(known >> 2), known & 2};
        return 0;
    }
    *depth = walk->architecture->frame_depth(code.module->object, code.address);
    return rt_map_put(depths, code.address, (uintptr_t)code.module,
                      (uint64_t)depth->bytes << 2 | (uint64_t)depth->exact << 1 | 1);
}

/* Makes `trial` the walk's caller, were the frame pointer `frame`. */
static bool step_with(struct rt_walk *trial, const struct rt_walk *walk, const struct rt_rule *rule,
                      uint64_t frame)
{
    const unsigned number = walk->architecture->frame_pointer;
    *trial = *walk;
    trial->machine.registers[number] = frame;
    trial->machine.known |= UINT64_C(1) << number;
    trial->guessed = trial->in_doubt = true;
    return rt_walk_step(trial, rule) == RT_GO_ON;
}

/*
 * A frame is littered with what earlier calls left behind. So only the return address of a call of
 * this very function counts.
 */
static bool returns_from(struct rt_walk *trial, struct rt_code_address code)
{
    struct rt_code_address caller;
    if (!rt_walk_locate(trial, &caller) || caller.module != code.module)
        return false;
    const struct rt_range *function = rt_function_at(code.module->object, code.address);
    return function && function->start == trial->architecture->callee_before(code.module->object,
                                                                             caller.address + 1);
}

int rt_walk_recover_frame(struct rt_walk *walk, const struct rt_rule *rule,
                          struct rt_code_address code)
{
    if (!walk->architecture->frame_depth || !rt_rule_keeps_frame_pointer(rule, walk->architecture))
        return RINGTAIL_STACK_NO_REGISTER;
    struct rt_frame_depth depth;
    RT_TRY(find_depth(walk, code, &depth));
    const struct rt_machine *machine = &walk->machine;
    const uint64_t sp = machine->registers[walk->architecture->stack_pointer];
    struct rt_walk trial;
    if (depth.exact && step_with(&trial, walk, rule, sp + depth.bytes)) {
        const int believable = rt_walk_is_believable(&trial);
        RT_TRY(believable);
        if (believable) {
            *walk = trial;
            return RT_GO_ON;
        }
    }
    for (uint64_t frame = sp; frame - machine->stack_address < machine->stack_size;
         frame += machine->word_size) {
        if (step_with(&trial, walk, rule, frame) && returns_from(&trial, code)) {
            *walk = trial;
            return RT_GO_ON;
        }
    }
    return RINGTAIL_STACK_NO_REGISTER;
}
