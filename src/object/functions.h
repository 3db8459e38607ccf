/* Where functions begin and end, by the unwind table. A stripped file still has that. */
#pragma once

#include "object/object.h"

/* The last function that starts at or before `address`, whether or not it reaches that far. */
const struct rt_range *rt_function_before(struct rt_object *object, uint64_t address);

/* The function that holds `address`, or NULL. */
const struct rt_range *rt_function_at(struct rt_object *object, uint64_t address);
