/* What the x86 unwinder's files share. Each function serves 64-bit and 32-bit objects. */
#pragma once

#include "unwind/rules.h"
#include "unwind/x86_decode.h"

static inline bool rt_x86_is_wide(const struct rt_object *object)
{
    return object->header.e_machine == EM_X86_64;
}

/* False where there is no instruction. */
bool rt_x86_instruction_at(struct rt_object *object, uint64_t address,
                           struct rt_x86_instruction *instruction);

/* The DWARF number of a register that is numbered as in instructions. */
uint8_t rt_x86_dwarf_number(bool wide, unsigned number);

/* See rt_architecture.rule_from_code. */
int rt_x86_follow_code(struct rt_object *object, uint64_t address, bool is_caller,
                       struct rt_rule *rule);

/* See rt_architecture.frame_depth. */
struct rt_frame_depth rt_x86_frame_depth(struct rt_object *object, uint64_t address);
uint64_t rt_x86_callee_before(struct rt_object *object, uint64_t address);
