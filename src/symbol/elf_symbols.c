#include "symbol/elf_symbols.h"

#include "base/error.h"

/* Hand-written assembly often gives its functions neither a type nor a size. */
static bool code_section_of(struct rt_object *object, const GElf_Sym *symbol, GElf_Shdr *section)
{
    unsigned type = GELF_ST_TYPE(symbol->st_info);
    if ((type != STT_FUNC && type != STT_GNU_IFUNC && type != STT_NOTYPE) ||
        symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= SHN_LORESERVE)
        return false;
    return gelf_getshdr(elf_getscn(object->elf, symbol->st_shndx), section) &&
           (section->sh_flags & SHF_EXECINSTR);
}

bool rt_elf_symbols_open(struct rt_elf_symbols *symbols, struct rt_object *object, uint32_t type)
{
    Elf_Scn *section = rt_object_section_of_type(object, type);
    GElf_Shdr header;
    *symbols =
        (struct rt_elf_symbols){.object = object, .entries = rt_object_load(object, section)};
    if (!symbols->entries || !gelf_getshdr(section, &header))
        return false;
    const Elf_Data *names = rt_object_load(object, elf_getscn(object->elf, header.sh_link));
    symbols->names = names;
    return names && names->d_size && ((const char *)names->d_buf)[names->d_size - 1] == '\0';
}

bool rt_elf_symbols_next(struct rt_elf_symbols *symbols)
{
    while (gelf_getsym(symbols->entries, ++symbols->index, &symbols->symbol)) {
        if (symbols->symbol.st_name < symbols->names->d_size &&
            code_section_of(symbols->object, &symbols->symbol, &symbols->section)) {
            symbols->name = (const char *)symbols->names->d_buf + symbols->symbol.st_name;
            return true;
        }
    }
    return false;
}

int rt_elf_symbols_read(struct rt_object *object, rt_symbol_table *table)
{
    const bool complete = rt_object_section_of_type(object, SHT_SYMTAB);
    struct rt_elf_symbols symbols;
    if (!rt_elf_symbols_open(&symbols, object, complete ? SHT_SYMTAB : SHT_DYNSYM))
        return 0;
    /* Room that stays untouched costs nothing, and growing would copy. */
    RT_TRY(rt_vector_reserve(table, symbols.entries->d_size / sizeof(Elf64_Sym)));
    while (rt_elf_symbols_next(&symbols)) {
        const GElf_Sym *symbol = &symbols.symbol;
        /* "$x" and "$d" mark code and data on ARM. Among exports alone, a gap may be anything. */
        const bool unsized = symbol->st_size == 0;
        if (!symbols.name[0] || symbols.name[0] == '$' || (unsized && !complete))
            continue;
        const struct rt_symbol entry = {
            .start = symbol->st_value,
            .end = unsized ? symbols.section.sh_addr + symbols.section.sh_size
                           : symbol->st_value + symbol->st_size,
            .name = symbols.name,
            .global = GELF_ST_BIND(symbol->st_info) != STB_LOCAL,
            .unsized = unsized,
        };
        RT_TRY(rt_vector_push(table, entry));
    }
    return 0;
}
