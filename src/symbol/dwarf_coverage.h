/* Which unit describes an address. */
#pragma once

#include "symbol/dwarf_unit.h"

struct rt_dwarf_claim {
    uint64_t start;
    uint64_t end;
    /* Its offset in .debug_info. */
    uint64_t unit;
};

/* All zeros is a new one. */
struct rt_dwarf_coverage {
    RT_VECTOR(struct rt_dwarf_claim) claims;
    /* The units that .debug_aranges speaks for. */
    struct rt_map listed;
    bool table_read;
    bool units_read;
    rt_ranges ranges;
};

/*
 * Gives 1 and the unit's offset, or 0. The table in .debug_aranges is tried first, but clang's
 * units are not in it. With `thorough`, a miss then reads the head of every unit, once.
 */
int rt_dwarf_coverage_find(struct rt_dwarf_coverage *coverage, struct rt_dwarf_file *file,
                           uint64_t address, bool thorough, uint64_t *unit);

void rt_dwarf_coverage_free(struct rt_dwarf_coverage *coverage);
