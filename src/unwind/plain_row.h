/*
 * The rows that compilers write for nearly all code: the CFA is a register plus an offset, and
 * registers are saved at offsets from it. These are read here, as libdw builds a tree of the
 * functions that it is asked about and allocates for each answer. Any other row is left to libdw.
 */
#pragma once

#include "unwind/rules.h"

/*
 * Sets `*rule`, which has room for every register, and `*row` to the addresses that share it. False
 * if .eh_frame has no such row for `address`; both are then as they were.
 */
bool rt_plain_row_find(struct rt_object *object, const struct rt_architecture *architecture,
                       uint64_t address, struct rt_rule *rule, struct rt_range *row);
