/* Finds Go's function table in an ELF file, however it was linked. */
#pragma once

#include "object/go_table.h"

/* False, and all zeros, for a program in another language or from before Go 1.18. */
bool rt_go_program_read(struct rt_object *object, struct rt_go_table *table);
