/* The kernel's function names. */
#pragma once

#include "symbol/table.h"

#define RT_KALLSYMS "/proc/kallsyms"

/*
 * Appends the functions in the text of kallsyms, which is cut up in place and owns the names.
 * Appends nothing if the addresses are hidden, as they all read as zero then.
 */
int rt_kallsyms_parse(char *text, rt_symbol_table *table);
