/*
 * Addresses are read here and not by libdw, which can give those of a split unit only if it has
 * opened the .dwo file itself.
 */
#include "symbol/dwarf_unit.h"

#include <dwarf.h>

#include "base/error.h"
#include "base/macros.h"

/* A kind and two LEB128 numbers. */
#define LIST_ENTRY_LIMIT 21
/* Each is several times what libdw takes. */
#define ROOM_FOR_UNIT ((size_t)4 << 10)
#define ROOM_FOR_ABBREVIATIONS ((size_t)1 << 20)

bool rt_dwarf_number(const struct rt_dwarf_unit *unit, Dwarf_Die *die, unsigned attribute,
                     uint64_t *number)
{
    Dwarf_Attribute found;
    if (!dwarf_attr(die, attribute, &found))
        return false;
    /* The view has a margin after each section, so a value that starts inside can be read. */
    struct rt_cursor value = rt_cursor_over(found.valp, sizeof(uint64_t));
    switch (found.form) {
    case DW_FORM_sec_offset:
    case DW_FORM_ref_addr:
    case DW_FORM_GNU_ref_alt:
        *number = rt_dwarf_word(&value, unit->offset_size);
        return true;
    case DW_FORM_data4:
    case DW_FORM_data8:
        *number = rt_dwarf_word(&value, found.form == DW_FORM_data8 ? 8 : 4);
        return true;
    default:
        return dwarf_formudata(&found, number) == 0;
    }
}

/* 0, which is no code's address, if there is none at that index. */
static uint64_t indexed_address(const struct rt_dwarf_unit *unit, uint64_t index)
{
    struct rt_cursor cursor = rt_section_at(
        unit->addresses, unit->addresses_base + index * unit->address_size, unit->address_size);
    return rt_dwarf_word(&cursor, unit->address_size);
}

/* False if the attribute is absent, or is not an address. */
static bool address_of(const struct rt_dwarf_unit *unit, Dwarf_Die *die, unsigned attribute,
                       uint64_t *address)
{
    Dwarf_Attribute found;
    if (!dwarf_attr(die, attribute, &found))
        return false;
    if (found.form == DW_FORM_addr)
        return dwarf_formaddr(&found, address) == 0;
    const bool indexed = found.form == DW_FORM_addrx || found.form == DW_FORM_GNU_addr_index ||
                         (found.form >= DW_FORM_addrx1 && found.form <= DW_FORM_addrx4);
    uint64_t index;
    if (!indexed || dwarf_formudata(&found, &index) != 0)
        return false;
    *address = indexed_address(unit, index);
    return true;
}

static int add_range(rt_ranges *ranges, uint64_t start, uint64_t end)
{
    return rt_dwarf_is_code(start, end) ? rt_vector_push(ranges, (struct rt_range){start, end}) : 0;
}

/* Before DWARF 5, a list is pairs of addresses. */
static int read_pairs(const struct rt_dwarf_unit *unit, uint64_t offset, rt_ranges *ranges)
{
    const uint8_t size = unit->address_size;
    for (uint64_t base = unit->base_address;; offset += 2 * (uint64_t)size) {
        struct rt_cursor cursor = rt_section_at(unit->lists, offset, 2 * (uint64_t)size);
        const uint64_t start = rt_dwarf_word(&cursor, size);
        const uint64_t end = rt_dwarf_word(&cursor, size);
        if (cursor.failed || (start == 0 && end == 0))
            return cursor.failed ? -EBADMSG : 0;
        if (start == (size == 8 ? UINT64_MAX : UINT32_MAX))
            base = end;
        else
            RT_TRY(add_range(ranges, base + start, base + end));
    }
}

/* An entry that only moves the base gives an empty range. */
static struct rt_range read_entry(const struct rt_dwarf_unit *unit, struct rt_cursor *cursor,
                                  uint8_t kind, uint64_t *base)
{
    uint64_t start;
    switch (kind) {
    case DW_RLE_base_addressx:
        *base = indexed_address(unit, rt_cursor_varint(cursor));
        return (struct rt_range){0};
    case DW_RLE_base_address:
        *base = rt_dwarf_word(cursor, unit->address_size);
        return (struct rt_range){0};
    case DW_RLE_startx_endx:
        start = indexed_address(unit, rt_cursor_varint(cursor));
        return (struct rt_range){start, indexed_address(unit, rt_cursor_varint(cursor))};
    case DW_RLE_startx_length:
        start = indexed_address(unit, rt_cursor_varint(cursor));
        return (struct rt_range){start, start + rt_cursor_varint(cursor)};
    case DW_RLE_offset_pair:
        start = *base + rt_cursor_varint(cursor);
        return (struct rt_range){start, *base + rt_cursor_varint(cursor)};
    case DW_RLE_start_end:
        start = rt_dwarf_word(cursor, unit->address_size);
        return (struct rt_range){start, rt_dwarf_word(cursor, unit->address_size)};
    case DW_RLE_start_length:
        start = rt_dwarf_word(cursor, unit->address_size);
        return (struct rt_range){start, start + rt_cursor_varint(cursor)};
    default:
        rt_cursor_fail(cursor);
        return (struct rt_range){0};
    }
}

static int read_list(const struct rt_dwarf_unit *unit, uint64_t offset, rt_ranges *ranges)
{
    for (uint64_t base = unit->base_address;;) {
        struct rt_cursor cursor = rt_section_at(unit->lists, offset, LIST_ENTRY_LIMIT);
        const uint8_t kind = rt_cursor_u8(&cursor);
        if (kind == DW_RLE_end_of_list && !cursor.failed)
            return 0;
        const struct rt_range range = read_entry(unit, &cursor, kind, &base);
        RT_TRY(cursor.failed ? -EBADMSG : add_range(ranges, range.start, range.end));
        offset = (uint64_t)(cursor.at - unit->lists->bytes);
    }
}

int rt_dwarf_ranges(const struct rt_dwarf_unit *unit, Dwarf_Die *die, rt_ranges *ranges)
{
    uint64_t start;
    uint64_t value;
    ranges->count = 0;
    if (!rt_dwarf_number(unit, die, DW_AT_ranges, &value)) {
        if (!address_of(unit, die, DW_AT_low_pc, &start))
            return 0;
        if (address_of(unit, die, DW_AT_high_pc, &value))
            return add_range(ranges, start, value);
        return rt_dwarf_number(unit, die, DW_AT_high_pc, &value)
                   ? add_range(ranges, start, start + value)
                   : 0;
    }
    if (unit->version < 5)
        return read_pairs(unit, unit->lists_shift + value, ranges);
    Dwarf_Attribute found;
    if (dwarf_whatform(dwarf_attr(die, DW_AT_ranges, &found)) != DW_FORM_rnglistx)
        return read_list(unit, value, ranges);
    struct rt_cursor slot =
        rt_section_at(unit->lists, unit->lists_base + value * unit->offset_size, unit->offset_size);
    value = unit->lists_base + rt_dwarf_word(&slot, unit->offset_size);
    return slot.failed ? -EBADMSG : read_list(unit, value, ranges);
}

/*
 * libdw does not check the allocations for a unit's table of abbreviations, and crashes if one
 * fails. So they are made only just after this has found room for them.
 */
static int check_room(size_t size)
{
    void *volatile room = malloc(size);
    const int result = room ? 0 : -ENOMEM;
    free(room);
    return result;
}

static int read_abbreviations(struct rt_dwarf_unit *unit)
{
    RT_TRY(check_room(ROOM_FOR_ABBREVIATIONS));
    size_t length;
    for (Dwarf_Off at = 0;; at += length) {
        const Dwarf_Abbrev *abbreviation = dwarf_getabbrev(&unit->die, at, &length);
        if (!abbreviation || abbreviation == DWARF_END_ABBREV)
            return 0;
    }
}

int rt_dwarf_unit_init(struct rt_dwarf_unit *unit, struct rt_dwarf_file *file, uint64_t offset)
{
    *unit = (struct rt_dwarf_unit){.file = file, .addresses = &file->sections[RT_DWARF_ADDR]};
    RT_TRY(rt_dwarf_file_unit_at(file, offset, &unit->extent));
    RT_TRY(check_room(ROOM_FOR_UNIT * (file->units.count - file->units_met + 1)));
    file->units_met = file->units.count;
    Dwarf_Off next;
    size_t header_size;
    if (dwarf_next_unit(file->dwarf, unit->extent.start, &next, &header_size, NULL, NULL, NULL,
                        NULL, NULL, NULL) != 0 ||
        !dwarf_offdie(file->dwarf, unit->extent.start + header_size, &unit->die) ||
        dwarf_cu_info(unit->die.cu, &unit->version, NULL, NULL, NULL, &unit->id,
                      &unit->address_size, &unit->offset_size) != 0 ||
        (unit->address_size != 4 && unit->address_size != 8))
        return -EBADMSG;
    unit->lists = &file->sections[unit->version < 5 ? RT_DWARF_RANGES : RT_DWARF_RNGLISTS];
    /* Without the attribute, as in a split unit, the offsets follow the section's first header. */
    if (!rt_dwarf_number(unit, &unit->die, DW_AT_rnglists_base, &unit->lists_base))
        unit->lists_base = unit->offset_size == 8 ? 20 : 12;
    if (!rt_dwarf_number(unit, &unit->die, DW_AT_addr_base, &unit->addresses_base))
        rt_dwarf_number(unit, &unit->die, DW_AT_GNU_addr_base, &unit->addresses_base);
    address_of(unit, &unit->die, DW_AT_low_pc, &unit->base_address);
    return 0;
}

void rt_dwarf_unit_join(struct rt_dwarf_unit *split, struct rt_dwarf_unit *skeleton)
{
    skeleton->split = split;
    split->base_address = skeleton->base_address;
    split->addresses = skeleton->addresses;
    split->addresses_base = skeleton->addresses_base;
    if (split->version >= 5)
        return;
    split->lists = skeleton->lists;
    rt_dwarf_number(skeleton, &skeleton->die, DW_AT_GNU_ranges_base, &split->lists_shift);
}

void rt_dwarf_unit_free(struct rt_dwarf_unit *unit)
{
    rt_vector_free(&unit->scopes);
    rt_vector_free(&unit->spans);
    rt_vector_free(&unit->containers);
    rt_vector_free(&unit->levels);
    rt_vector_free(&unit->ranges);
}

int rt_dwarf_units_get(struct rt_map *units, struct rt_dwarf_file *file, uint64_t offset,
                       struct rt_dwarf_unit **unit)
{
    struct rt_range extent;
    RT_TRY(rt_dwarf_file_unit_at(file, offset, &extent));
    *unit = rt_map_get_pointer(units, (uintptr_t)file, extent.start);
    if (*unit)
        return 0;
    struct rt_dwarf_unit read;
    RT_TRY(rt_dwarf_file_need_table(&file->sections[RT_DWARF_INFO], extent.start));
    RT_TRY(rt_dwarf_unit_init(&read, file, extent.start));
    RT_TRY(read_abbreviations(&read));
    RT_SCOPED_FREE struct rt_dwarf_unit *made = malloc(sizeof *made);
    if (!made)
        return -ENOMEM;
    *made = read;
    RT_TRY(rt_map_put(units, (uintptr_t)file, extent.start, (uintptr_t)made));
    *unit = RT_TAKE(made);
    return 0;
}

void rt_dwarf_units_free(struct rt_map *units)
{
    rt_map_each(entry, units) {
        struct rt_dwarf_unit *unit = (void *)(uintptr_t)entry->value;
        rt_dwarf_unit_free(unit);
        free(unit);
    }
    rt_map_free(units);
}
