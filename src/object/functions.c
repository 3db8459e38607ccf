/* libdw splits the table into entries, but tells only of rows, so the ranges are read here. */
#include "object/functions.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/map.h"
#include "base/sort.h"

/* On the small side, so that the list seldom has to grow. */
#define USUAL_ENTRY_SIZE 40

static uint64_t read_encoded(const struct rt_object *object, struct rt_cursor *cursor,
                             uint8_t encoding)
{
    switch (encoding & 0x0f) {
    case DW_EH_PE_absptr:
        return object->header.e_ident[EI_CLASS] == ELFCLASS64 ? rt_cursor_u64(cursor)
                                                              : rt_cursor_u32(cursor);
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
static uint8_t encoding_of(const struct rt_object *object, const Dwarf_CIE *cie)
{
    struct rt_cursor cursor = rt_cursor_over(cie->augmentation_data, cie->augmentation_data_size);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return rt_cursor_u8(&cursor);
        if (*letter == 'L')
            rt_cursor_u8(&cursor);
        if (*letter == 'P')
            read_encoded(object, &cursor, rt_cursor_u8(&cursor));
    }
    return DW_EH_PE_absptr;
}

static bool read_entry(const struct rt_object *object, Dwarf_Off offset, Dwarf_CFI_Entry *entry,
                       Dwarf_Off *next)
{
    return dwarf_next_cfi(object->header.e_ident, object->eh_frame, true, offset, next, entry) == 0;
}

static struct rt_cursor bytes_between(const uint8_t *start, const uint8_t *end)
{
    return rt_cursor_over(start, start < end ? (size_t)(end - start) : 0);
}

/* Empty if it cannot be read. */
static struct rt_range range_of(const struct rt_object *object, uint64_t table_address,
                                const Dwarf_FDE *fde, uint8_t encoding)
{
    struct rt_cursor cursor = bytes_between(fde->start, fde->end);
    uint64_t start = read_encoded(object, &cursor, encoding);
    const uint64_t size = read_encoded(object, &cursor, encoding);
    if ((encoding & 0x70) == DW_EH_PE_pcrel)
        start += table_address + (uint64_t)(fde->start - (const uint8_t *)object->eh_frame->d_buf);
    else if (encoding & 0x70)
        rt_cursor_fail(&cursor);
    return (struct rt_range){start, cursor.failed ? start : start + size};
}

static int read_functions(struct rt_object *object)
{
    Elf_Scn *section = rt_object_section_named(object, ".eh_frame");
    object->eh_frame = rt_object_load(object, section);
    GElf_Shdr header;
    if (!object->eh_frame || !gelf_getshdr(section, &header))
        return 0;

    RT_TRY(rt_vector_reserve(&object->functions, object->eh_frame->d_size / USUAL_ENTRY_SIZE));
    /* From a CIE's offset to its encoding + 1. */
    RT_SCOPED(rt_map_free) struct rt_map encodings = {0};
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off at = 0, next; read_entry(object, at, &entry, &next); at = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            RT_TRY(rt_map_put(&encodings, at, 0, encoding_of(object, &entry.cie) + 1u));
            continue;
        }
        const uint64_t encoding = rt_map_get(&encodings, entry.fde.CIE_pointer, 0);
        if (!encoding)
            continue;
        const struct rt_unwind_entry function = {
            range_of(object, header.sh_addr, &entry.fde, (uint8_t)(encoding - 1)), at};
        if (function.range.end != function.range.start)
            RT_TRY(rt_vector_push(&object->functions, function));
    }
    RT_TRY(rt_vector_sort_by(&object->functions, range.start));
    return rt_buckets_fill(&object->function_buckets, &object->functions, range.start);
}

static const struct rt_unwind_entry *entry_before(struct rt_object *object, uint64_t address)
{
    if (!object->functions_read && !rt_object_check(object, read_functions(object)))
        rt_vector_free(&object->functions);
    object->functions_read = true;
    size_t count =
        rt_buckets_count_up_to(&object->function_buckets, &object->functions, range.start, address);
    return count ? &object->functions.items[count - 1] : NULL;
}

const struct rt_range *rt_function_before(struct rt_object *object, uint64_t address)
{
    const struct rt_unwind_entry *entry = entry_before(object, address);
    return entry ? &entry->range : NULL;
}

const struct rt_range *rt_function_at(struct rt_object *object, uint64_t address)
{
    const struct rt_range *function = rt_function_before(object, address);
    return function && address < function->end ? function : NULL;
}

bool rt_function_program(struct rt_object *object, uint64_t address,
                         struct rt_unwind_program *program)
{
    const struct rt_unwind_entry *function = entry_before(object, address);
    Dwarf_CFI_Entry own;
    Dwarf_CFI_Entry shared;
    Dwarf_Off next;
    if (!function || address >= function->range.end ||
        !read_entry(object, function->offset, &own, &next) || dwarf_cfi_cie_p(&own) ||
        !read_entry(object, own.fde.CIE_pointer, &shared, &next) || !dwarf_cfi_cie_p(&shared))
        return false;
    const Dwarf_CIE *cie = &shared.cie;
    const char *letters = cie->augmentation;
    if (letters[0] != 'z' || letters[1 + strspn(letters + 1, "LPR")])
        return false;
    *program = (struct rt_unwind_program){
        .range = function->range,
        .shared = bytes_between(cie->initial_instructions, cie->initial_instructions_end),
        .own = bytes_between(own.fde.start, own.fde.end),
        .code_factor = cie->code_alignment_factor,
        .data_factor = cie->data_alignment_factor,
        .return_register = cie->return_address_register,
    };
    /* The range and the augmentation's data come before the instructions. */
    const uint8_t encoding = encoding_of(object, cie);
    read_encoded(object, &program->own, encoding);
    read_encoded(object, &program->own, encoding);
    rt_cursor_bytes(&program->own, rt_cursor_varint(&program->own));
    return !program->own.failed;
}
