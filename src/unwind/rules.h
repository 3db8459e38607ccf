/*
 * How to get from a frame to its caller's, for each address met so far. A function's table is
 * replayed from its start for every question, so each answer is reduced to a few bytes and kept.
 */
#pragma once

#include <elfutils/libdw.h>

#include "object/debug_frame.h"
#include "process/modules.h"
#include "unwind/machine.h"
#include "unwind/spans.h"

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
    /* A coroutine's first frame, which is returned to at its first byte without having called. */
    bool starts_coroutine;
    /* It comes from following the code, not from a table. */
    bool guessed;
    /* The way to the return looked odd, and may have run on into another function. */
    bool dubious;
    uint8_t return_register;
    uint8_t count;
    /* Unless 0, every register is saved within this many 64-bit words below the CFA. */
    uint8_t saved_words;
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
    /* To the places of rules. */
    struct rt_spans spans;
    Dwarf_CFI *cfi;
    bool opened;
    /* Looked for only once .eh_frame has lacked a rule. */
    struct rt_debug_frame debug_frame;
    bool debug_frame_opened;
};

struct rt_rules {
    const struct rt_architecture *architecture;
    /* To a rule's place: from an address that has no span, and its module; from the rule's hash. */
    struct rt_map index;
    struct rt_map distinct;
    /* A place is an index + 1. Rules never move, as a walk holds one while it asks for others. */
    RT_VECTOR(struct rt_rule *) all;
    /* From an address and a module to the kinds of call that end after the address, + 1. */
    struct rt_map calls;
    /* Likewise to a packed rt_frame_depth. */
    struct rt_map depths;
    RT_VECTOR(Dwarf_Op) operations;
    /* By module index. */
    RT_VECTOR(struct rt_module_tables) tables;
};

enum rt_lookup {
    RT_AT_INSTRUCTION,
    /* The address is a return address minus one. */
    RT_IN_CALL,
    /* At an instruction for which the table has proved wrong. */
    RT_WITHOUT_TABLE,
};

/* For rt_rules_find(), at an address that has no span. */
const struct rt_rule *rt_rules_find_single(struct rt_rules *rules, struct rt_module *module,
                                           uint64_t address, enum rt_lookup lookup);

/*
 * The rule for code in a module that has an object. Lent until rt_rules_keep(); NULL for lack of
 * memory.
 */
static inline const struct rt_rule *
rt_rules_find(struct rt_rules *rules, struct rt_code_address code, enum rt_lookup lookup)
{
    uint16_t place = 0;
    if (lookup != RT_WITHOUT_TABLE && code.module->index < rules->tables.count)
        place = rt_spans_find(&rules->tables.items[code.module->index].spans, code.address);
    return place ? rules->all.items[place - 1]
                 : rt_rules_find_single(rules, code.module, code.address, lookup);
}

/* For a caller's address: the enum rt_call_kind bits of the calls that it can be in, or -ENOMEM. */
int rt_rules_call_before(struct rt_rules *rules, struct rt_code_address code);

/* Whether the frame pointer leads to this frame's own return address. */
bool rt_rule_keeps_frame_pointer(const struct rt_rule *rule,
                                 const struct rt_architecture *architecture);

/* Forgets the answers for single addresses, and all about the modules not `needed`. See
 * rt_modules_keep(). */
void rt_rules_keep(struct rt_rules *rules, const bool *needed);

/* To be called before the modules are freed. */
void rt_rules_free(struct rt_rules *rules);
