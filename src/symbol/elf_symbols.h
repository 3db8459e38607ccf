/* Function names from ELF symbol tables. */
#pragma once

#include "object/object.h"
#include "symbol/table.h"

/* Appends the code symbols of .symtab, or failing that of .dynsym. The object owns the names. */
int rt_elf_symbols_read(struct rt_object *object, rt_symbol_table *table);
