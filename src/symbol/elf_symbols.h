/* Function names from ELF symbol tables. */
#pragma once

#include "object/object.h"
#include "symbol/table.h"

/* A walk over the symbols of one table that stand for code. */
struct rt_elf_symbols {
    struct rt_object *object;
    Elf_Data *entries;
    const Elf_Data *names;
    /* The current symbol, and the section that it is in. */
    int index;
    GElf_Sym symbol;
    GElf_Shdr section;
    const char *name;
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. False if the object has no sound table of it. */
bool rt_elf_symbols_open(struct rt_elf_symbols *symbols, struct rt_object *object, uint32_t type);
bool rt_elf_symbols_next(struct rt_elf_symbols *symbols);

/* Appends the code symbols of .symtab, or failing that of .dynsym. The object owns the names. */
int rt_elf_symbols_read(struct rt_object *object, rt_symbol_table *table);
