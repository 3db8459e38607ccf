/* What the aarch64 unwinder's two files share. */
#pragma once

#include "unwind/rules.h"

/* DWARF and perf number the registers alike. */
enum {
    RT_AARCH64_FIRST_SAVED = 19,
    RT_AARCH64_FP = 29,
    RT_AARCH64_LR = 30,
    RT_AARCH64_SP = 31,
    RT_AARCH64_PC = 32,
};

/* Gives 0, which is the undefined instruction, where there is no code. */
uint32_t rt_aarch64_instruction(struct rt_object *object, uint64_t address);

/* See rt_architecture.rule_from_code. */
int rt_aarch64_follow_code(struct rt_object *object, uint64_t address, bool is_caller,
                           struct rt_rule *rule);
