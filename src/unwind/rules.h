/*
 * How to get from a frame to its caller's, for each address met so far. libdw replays a function's
 * whole table and allocates for every question, so each answer is reduced to a few bytes and kept.
 */
#pragma once

#include <elfutils/libdw.h>

#include "process/modules.h"
#include "unwind/machine.h"

enum rt_rule_kind {
    RT_RULE_STEP,
    /* The frame has no caller. */
    RT_RULE_ROOT,
    RT_RULE_MISSING,
    RT_RULE_BROKEN,
};

/* Where a value of the caller's is. The CFA is the stack pointer just before the call. */
enum rt_source_kind {
    RT_SAVED_AT_OFFSET,     /* in memory at CFA + value */
    RT_CFA_PLUS_OFFSET,     /* it is CFA + value */
    RT_REGISTER_PLUS_VALUE, /* it is register `detail` + value */
    RT_SAVED_AT_EXPRESSION, /* in memory where `detail` operations, from index `value`, say */
    RT_EXPRESSION_VALUE,    /* it is their result */
};

struct rt_value_source {
    uint8_t target;
    uint8_t kind;
    uint16_t detail;
    int32_t value;
};

struct rt_rule {
    uint8_t kind;
    /* The kernel made this frame to run a signal handler: the caller was interrupted, not calling.
     */
    bool signal_frame;
    uint8_t return_register;
    uint8_t count;
    struct rt_value_source cfa;
    /* Registers that are not listed keep their values. */
    struct rt_value_source registers[];
};

/* A rule with room for every register. */
union rt_rule_space {
    struct rt_rule rule;
    uint8_t bytes[sizeof(struct rt_rule) + RT_REGISTER_LIMIT * sizeof(struct rt_value_source)];
};

struct rt_module_tables {
    Dwarf_CFI *cfi;
    bool opened;
};

struct rt_rules {
    const struct rt_architecture *architecture;
    /* From an address and a module to the offset + 1 of the rule in `storage`. */
    struct rt_map index;
    rt_bytes storage;
    RT_VECTOR(Dwarf_Op) operations;
    /* By module index. */
    RT_VECTOR(struct rt_module_tables) tables;
};

/* The rule for code in a module that has an object. Lent until the next call; NULL for lack of
 * memory. */
const struct rt_rule *rt_rules_find(struct rt_rules *rules, struct rt_code_address code);

/* To be called before the modules are freed. */
void rt_rules_free(struct rt_rules *rules);
