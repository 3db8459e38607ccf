/* Where functions begin and end, by the unwind table. A stripped file still has that. */
#pragma once

#include "base/cursor.h"
#include "object/object.h"

/* The last function that starts at or before `address`, whether or not it reaches that far. */
const struct rt_range *rt_function_before(struct rt_object *object, uint64_t address);

/* The function that holds `address`, or NULL. */
const struct rt_range *rt_function_at(struct rt_object *object, uint64_t address);

/* The call frame instructions that make a function's rows. */
struct rt_unwind_program {
    struct rt_range range;
    /* Those of the CIE, which come first. */
    struct rt_cursor shared;
    struct rt_cursor own;
    uint64_t code_factor;
    int64_t data_factor;
    uint64_t return_register;
};

/* False if no function holds `address`, or its entry is damaged or unusual, as a signal frame's. */
bool rt_function_program(struct rt_object *object, uint64_t address,
                         struct rt_unwind_program *program);
