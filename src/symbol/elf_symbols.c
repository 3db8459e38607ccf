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

int rt_elf_symbols_read(struct rt_object *object, rt_symbol_table *table)
{
    Elf_Scn *section = rt_object_section_of_type(object, SHT_SYMTAB);
    const bool complete = section;
    if (!complete)
        section = rt_object_section_of_type(object, SHT_DYNSYM);
    GElf_Shdr header;
    Elf_Data *symbols = rt_object_load(object, section);
    if (!symbols || !gelf_getshdr(section, &header))
        return 0;
    const Elf_Data *names = rt_object_load(object, elf_getscn(object->elf, header.sh_link));
    if (!names || names->d_size == 0 || ((const char *)names->d_buf)[names->d_size - 1])
        return 0;

    GElf_Sym symbol;
    GElf_Shdr code;
    for (int i = 1; gelf_getsym(symbols, i, &symbol); i++) {
        if (symbol.st_name >= names->d_size || !code_section_of(object, &symbol, &code))
            continue;
        const char *name = (const char *)names->d_buf + symbol.st_name;
        /* "$x" and "$d" mark code and data on ARM. Among exports alone, a gap may be anything. */
        bool unsized = symbol.st_size == 0;
        if (!name[0] || name[0] == '$' || (unsized && !complete))
            continue;
        RT_TRY(rt_vector_push(table, (struct rt_symbol){
                                         .start = symbol.st_value,
                                         .end = unsized ? code.sh_addr + code.sh_size
                                                        : symbol.st_value + symbol.st_size,
                                         .name = name,
                                         .global = GELF_ST_BIND(symbol.st_info) != STB_LOCAL,
                                         .unsized = unsized,
                                     }));
    }
    return 0;
}
