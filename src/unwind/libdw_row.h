/* Any row of an unwind table, as libdw gives it, reduced to a rule. */
#pragma once

#include "unwind/rules.h"

/*
 * Fills in a zeroed RT_RULE_STEP that has room for every register, or makes it a root. Expressions
 * are kept in `rules`. -EINVAL if the row cannot be used.
 */
int rt_libdw_row_compile(struct rt_rules *rules, const struct rt_architecture *architecture,
                         Dwarf_Frame *frame, struct rt_rule *rule);
