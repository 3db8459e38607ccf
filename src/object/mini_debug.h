/* MiniDebugInfo: the symbols that stripping took, kept in the file as a compressed ELF file. */
#pragma once

#include "object/object.h"

/* Gives 0 and NULL if the object has none. The caller frees the result. */
int rt_mini_debug_open(struct rt_object *object, struct rt_object **inner);
