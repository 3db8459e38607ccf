#include "symbol/dwarf_coverage.h"

#include "base/error.h"
#include "base/macros.h"

/* How many claims that lie inside another a search looks past. */
#define NESTING_LIMIT 8

static int compare_claims(const void *a, const void *b)
{
    const struct rt_dwarf_claim *first = a;
    const struct rt_dwarf_claim *second = b;
    /* Of the units that have a copy of one function, the linker keeps the first's: it goes last. */
    return first->start != second->start ? RT_COMPARE(first->start, second->start)
                                         : RT_COMPARE(second->unit, first->unit);
}

/* Reads one unit's part of the table. */
static int read_set(struct rt_dwarf_coverage *coverage, struct rt_cursor *table)
{
    const uint8_t *start = table->at;
    uint8_t offset_size;
    const uint64_t length = rt_dwarf_length(table, &offset_size);
    struct rt_cursor set = rt_cursor_over(rt_cursor_bytes(table, length), length);
    const uint16_t version = rt_cursor_u16(&set);
    struct rt_dwarf_claim claim = {.unit = rt_dwarf_word(&set, offset_size)};
    const uint8_t size = rt_cursor_u8(&set);
    const uint8_t segment_size = rt_cursor_u8(&set);
    if (set.failed || version != 2 || segment_size || (size != 4 && size != 8))
        return 0;
    rt_cursor_bytes(&set, (uint64_t)(start - set.at) & (2u * size - 1));
    while (rt_cursor_left(&set)) {
        claim.start = rt_dwarf_word(&set, size);
        claim.end = claim.start + rt_dwarf_word(&set, size);
        if (rt_dwarf_is_code(claim.start, claim.end))
            RT_TRY(rt_vector_push(&coverage->claims, claim));
    }
    return rt_map_put(&coverage->listed, claim.unit, 0, 1);
}

static int read_table(struct rt_dwarf_coverage *coverage, struct rt_dwarf_file *file)
{
    struct rt_cursor table = rt_section_at(&file->sections[RT_DWARF_ARANGES], 0, UINT64_MAX);
    while (rt_cursor_left(&table))
        RT_TRY(read_set(coverage, &table));
    return 0;
}

static int read_unit(struct rt_dwarf_coverage *coverage, struct rt_dwarf_file *file, uint64_t start)
{
    struct rt_dwarf_unit unit;
    RT_TRY(rt_dwarf_unit_init(&unit, file, start));
    RT_TRY(rt_dwarf_ranges(&unit, &unit.die, &coverage->ranges));
    rt_vector_each(range, &coverage->ranges)
        RT_TRY(rt_vector_push(&coverage->claims,
                              (struct rt_dwarf_claim){range->start, range->end, start}));
    return 0;
}

/* One damaged unit does not hide those after it. */
static int read_units(struct rt_dwarf_coverage *coverage, struct rt_dwarf_file *file)
{
    int failure = 0;
    for (struct rt_range extent = {0}; extent.end < file->sections[RT_DWARF_INFO].size;) {
        RT_TRY(rt_dwarf_file_unit_at(file, extent.end, &extent));
        if (rt_map_get(&coverage->listed, extent.start, 0))
            continue;
        const int result = read_unit(coverage, file, extent.start);
        if (result == -EBADMSG)
            failure = result;
        else
            RT_TRY(result);
    }
    return failure;
}

static bool search(const struct rt_dwarf_coverage *coverage, uint64_t address, uint64_t *unit)
{
    const size_t count = rt_vector_count_up_to(&coverage->claims, start, address);
    for (size_t back = 1; back <= RT_MIN(count, NESTING_LIMIT); back++) {
        *unit = coverage->claims.items[count - back].unit;
        if (address < coverage->claims.items[count - back].end)
            return true;
    }
    return false;
}

int rt_dwarf_coverage_find(struct rt_dwarf_coverage *coverage, struct rt_dwarf_file *file,
                           uint64_t address, bool thorough, uint64_t *unit)
{
    if (!coverage->table_read) {
        coverage->table_read = true;
        RT_TRY(read_table(coverage, file));
        rt_vector_sort(&coverage->claims, compare_claims);
    }
    if (search(coverage, address, unit))
        return 1;
    if (coverage->units_read || !thorough)
        return 0;
    coverage->units_read = true;
    const int result = read_units(coverage, file);
    rt_map_free(&coverage->listed);
    rt_vector_sort(&coverage->claims, compare_claims);
    return result < 0 ? result : search(coverage, address, unit);
}

void rt_dwarf_coverage_free(struct rt_dwarf_coverage *coverage)
{
    rt_vector_free(&coverage->claims);
    rt_map_free(&coverage->listed);
    rt_vector_free(&coverage->ranges);
}
