/* What the aarch64 unwinder's two files share. */
#pragma once

#include "unwind/rules.h"

/* DWARF and perf number the registers alike. */
enum {
    RT_AARCH64_FIRST_SAVED = 19,
    RT_AARCH64_LR = 30,
    RT_AARCH64_SP = 31,
    RT_AARCH64_PC = 32,
};

/* Reads instructions from an object, a block of the file at a time. */
struct rt_aarch64_code {
    struct rt_object *object;
    /* The offsets in the file that were loaded last. */
    struct rt_range loaded;
};

/* Gives 0, which is the undefined instruction, where there is no code. */
uint32_t rt_aarch64_instruction(struct rt_aarch64_code *code, uint64_t address);

/* See rt_architecture.rule_from_code. */
int rt_aarch64_follow_code(struct rt_object *object, uint64_t address, struct rt_rule *rule);
