/* One unit of DWARF: the addresses of its entries, and an index of them that is made once. */
#pragma once

#include "base/map.h"
#include "symbol/dwarf_file.h"

#define RT_DWARF_NONE UINT32_MAX

typedef RT_VECTOR(struct rt_range) rt_ranges;

/* A function that has code, or one inlined call. */
struct rt_dwarf_scope {
    uint64_t entry;
    /* The scope that it was inlined into, or RT_DWARF_NONE. */
    uint32_t caller;
};

/* Addresses of one scope. */
struct rt_dwarf_span {
    uint64_t start;
    uint64_t end;
    uint32_t scope;
    /* The nearest earlier span that is still open at `start`, or RT_DWARF_NONE. */
    uint32_t around;
};

/* A namespace, a type or a function: what qualifies the names of the entries up to `end`. */
struct rt_dwarf_container {
    uint64_t entry;
    uint64_t end;
    uint32_t parent;
};

/* An entry whose children are being walked. */
struct rt_dwarf_level {
    Dwarf_Die die;
    uint32_t scope;
    uint32_t container;
};

struct rt_dwarf_unit {
    struct rt_dwarf_file *file;
    struct rt_range extent;
    Dwarf_Die die;
    Dwarf_Half version;
    uint8_t address_size;
    uint8_t offset_size;
    /* What ties a skeleton to its split unit. */
    uint64_t id;

    /* A split unit takes most of these from its skeleton. */
    uint64_t base_address;
    struct rt_section *addresses;
    uint64_t addresses_base;
    struct rt_section *lists;
    uint64_t lists_base;
    /* What DWARF 4 adds to the offset of every list in a split unit. */
    uint64_t lists_shift;

    /* For a skeleton, the unit in the .dwo file, once that has been sought and found. */
    struct rt_dwarf_unit *split;
    bool split_sought;

    bool indexed;
    int index_failure;
    RT_VECTOR(struct rt_dwarf_scope) scopes;
    RT_VECTOR(struct rt_dwarf_span) spans;
    RT_VECTOR(struct rt_dwarf_container) containers;
    /* Working room. It is here, and not under a scope guard, because of rt_dwarf_protect(). */
    RT_VECTOR(struct rt_dwarf_level) levels;
    rt_ranges ranges;
};

/* Reads the header and first entry of the unit that holds `offset`. */
int rt_dwarf_unit_init(struct rt_dwarf_unit *unit, struct rt_dwarf_file *file, uint64_t offset);
void rt_dwarf_unit_join(struct rt_dwarf_unit *split, struct rt_dwarf_unit *skeleton);
void rt_dwarf_unit_free(struct rt_dwarf_unit *unit);

/* The unit of `file` that holds `offset`, with all its bytes read. `units` keeps and owns it. */
int rt_dwarf_units_get(struct rt_map *units, struct rt_dwarf_file *file, uint64_t offset,
                       struct rt_dwarf_unit **unit);
void rt_dwarf_units_free(struct rt_map *units);

/* An attribute that is a constant, an index, or an offset in another section. */
bool rt_dwarf_number(const struct rt_dwarf_unit *unit, Dwarf_Die *die, unsigned attribute,
                     uint64_t *number);

/* Replaces `ranges` with the code of an entry, less any that the linker discarded. */
int rt_dwarf_ranges(const struct rt_dwarf_unit *unit, Dwarf_Die *die, rt_ranges *ranges);

/* Linkers give discarded code the address 0 or 1, or one at the very top. */
static inline bool rt_dwarf_is_code(uint64_t start, uint64_t end)
{
    return start > 1 && start < end && start != UINT32_MAX && start != UINT32_MAX - 1;
}

/* Makes the index, the first time. The two calls below need it. */
int rt_dwarf_index(struct rt_dwarf_unit *unit);
/* Of the innermost scope at an address, or NULL. */
const struct rt_dwarf_span *rt_dwarf_span_at(const struct rt_dwarf_unit *unit, uint64_t address);
/* The innermost container around an entry, or NULL. */
const struct rt_dwarf_container *rt_dwarf_container_of(const struct rt_dwarf_unit *unit,
                                                       uint64_t entry);
