/* libdw splits the table into entries, but tells only of rows, so the ranges are read here. */
#include "object/functions.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/map.h"
#include "base/sort.h"

struct table {
    const unsigned char *identity;
    Elf_Data *data;
    uint64_t address;
    bool wide;
};

static uint64_t read_encoded(const struct table *table, struct rt_cursor *cursor, uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return table->wide ? rt_cursor_u64(cursor) : rt_cursor_u32(cursor);
    case DW_EH_PE_uleb128:
        return rt_cursor_varint(cursor);
    case DW_EH_PE_udata2:
        return rt_cursor_u16(cursor);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)rt_cursor_u16(cursor);
    case DW_EH_PE_udata4:
        return rt_cursor_u32(cursor);
    case DW_EH_PE_sdata4:
        return (uint64_t)rt_cursor_i32(cursor);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return rt_cursor_u64(cursor);
    default:
        rt_cursor_fail(cursor);
        return 0;
    }
}

/* How the entries of a CIE encode addresses: its "R" augmentation. */
static uint8_t encoding_of(const struct table *table, const Dwarf_CIE *cie)
{
    struct rt_cursor cursor = rt_cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return rt_cursor_u8(&cursor);
        if (*letter == 'L')
            rt_cursor_u8(&cursor);
        if (*letter == 'P')
            read_encoded(table, &cursor, rt_cursor_u8(&cursor));
    }
    return DW_EH_PE_absptr;
}

static int add_function(struct rt_object *object, const struct table *table, const Dwarf_FDE *fde,
                        uint8_t encoding)
{
    struct rt_cursor cursor = rt_cursor_over(fde->start, (size_t)(fde->end - fde->start));
    uint64_t start = read_encoded(table, &cursor, encoding);
    uint64_t size = read_encoded(table, &cursor, encoding);
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        start += table->address + (uint64_t)(fde->start - (const uint8_t *)table->data->d_buf);
    else if (encoding & 0x70)
        return 0;
    if (cursor.failed || size == 0)
        return 0;
    return rt_vector_push(&object->functions, (struct rt_range){start, start + size});
}

static int read_functions(struct rt_object *object)
{
    Elf_Scn *section = rt_object_section_named(object, ".eh_frame");
    struct table table = {
        .identity = object->header.e_ident,
        .data = rt_object_load(object, section),
        .wide = object->header.e_ident[EI_CLASS] == ELFCLASS64,
    };
    GElf_Shdr header;
    if (!table.data || !gelf_getshdr(section, &header))
        return 0;
    table.address = header.sh_addr;

    /* From a CIE's offset to its encoding + 1. */
    RT_SCOPED(rt_map_free) struct rt_map encodings = {0};
    Dwarf_CFI_Entry entry;
    Dwarf_Off next;
    for (Dwarf_Off at = 0; dwarf_next_cfi(table.identity, table.data, true, at, &next, &entry) == 0;
         at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            RT_TRY(rt_map_put(&encodings, at, 0, encoding_of(&table, &entry.cie) + 1u));
            continue;
        }
        uint64_t encoding = rt_map_get(&encodings, entry.fde.CIE_pointer, 0);
        if (encoding)
            RT_TRY(add_function(object, &table, &entry.fde, (uint8_t)(encoding - 1)));
    }
    return rt_vector_sort_by(&object->functions, start);
}

const struct rt_range *rt_function_before(struct rt_object *object, uint64_t address)
{
    if (!object->functions_read && !rt_object_check(object, read_functions(object)))
        rt_vector_free(&object->functions);
    object->functions_read = true;
    size_t count = rt_vector_count_up_to(&object->functions, start, address);
    return count ? &object->functions.items[count - 1] : NULL;
}

const struct rt_range *rt_function_at(struct rt_object *object, uint64_t address)
{
    const struct rt_range *function = rt_function_before(object, address);
    return function && address < function->end ? function : NULL;
}
