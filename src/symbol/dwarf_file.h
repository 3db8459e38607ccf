/*
 * The DWARF of one file, as libdw gets to see it.
 *
 * Given the file itself, libdw would unpack every section at once, and open the files that it
 * refers to by itself, with a descriptor or a mapping that a truncation turns into SIGBUS. So it is
 * given a view: an ELF file made in memory, with only the sections that names need. Those start
 * out as zeros, and whatever libdw is about to read must be filled through the calls here first.
 */
#pragma once

#include <elfutils/libdw.h>

#include "object/section.h"

enum rt_dwarf_section {
    RT_DWARF_INFO,
    RT_DWARF_ABBREV,
    RT_DWARF_STR,
    RT_DWARF_STR_OFFSETS,
    RT_DWARF_LINE,
    RT_DWARF_LINE_STR,
    RT_DWARF_ADDR,
    RT_DWARF_RANGES,
    RT_DWARF_RNGLISTS,
    RT_DWARF_ARANGES,
    RT_DWARF_SECTION_COUNT,
};

struct rt_dwarf_file {
    struct rt_section sections[RT_DWARF_SECTION_COUNT];
    uint8_t *view;
    size_t view_size;
    Elf *elf;
    Dwarf *dwarf;
    /* The units of .debug_info, from its start, as far as they have been reached. */
    RT_VECTOR(struct rt_range) units;
    /* How many of those libdw has met. */
    size_t units_met;
    /* What dwz moved out of this file, or NULL. Not owned. */
    struct rt_dwarf_file *shared;
};

/* `split` is for a .dwo file. The object must outlive the result, which the caller frees. */
int rt_dwarf_file_open(struct rt_object *object, bool split, struct rt_dwarf_file **file);
void rt_dwarf_file_free(struct rt_dwarf_file *file);
void rt_dwarf_file_guard(struct rt_dwarf_file **file);

void rt_dwarf_file_share(struct rt_dwarf_file *file, struct rt_dwarf_file *shared);

/* Finds the unit that holds an offset in .debug_info, and fills enough of it for its first entry.
 */
int rt_dwarf_file_unit_at(struct rt_dwarf_file *file, uint64_t offset, struct rt_range *unit);

/* Fills the unit or table that starts, with its length, at `offset`. */
int rt_dwarf_file_need_table(struct rt_section *section, uint64_t offset);

/* An attribute's string, which lasts as long as the file. NULL if there is none. */
const char *rt_dwarf_file_string(struct rt_dwarf_file *file, Dwarf_Die *die, unsigned attribute);

/* Reads the length that starts a unit or a table, and tells how wide its offsets are. */
uint64_t rt_dwarf_length(struct rt_cursor *cursor, uint8_t *offset_size);

static inline uint64_t rt_dwarf_word(struct rt_cursor *cursor, uint8_t size)
{
    return size == 8 ? rt_cursor_u64(cursor) : rt_cursor_u32(cursor);
}

/*
 * Runs `work`, inside which all calls to libdw on these files must be. If libdw runs out of memory,
 * `work` is abandoned without its scope guards and this gives -ENOMEM. The files can then only be
 * freed.
 */
int rt_dwarf_protect(int (*work)(void *context), void *context);
