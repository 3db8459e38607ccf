/* Split DWARF: the .dwo files in which a compiler left its units' entries. */
#pragma once

#include "object/debug_file.h"
#include "symbol/dwarf_unit.h"

struct rt_split_file {
    struct rt_object *object;
    struct rt_dwarf_file *dwarf;
};

/* The files that are open. All zeros is none. */
typedef RT_VECTOR(struct rt_split_file) rt_split_files;

/* The file that a skeleton names, or NULL for any other unit. */
const char *rt_dwarf_split_name(struct rt_dwarf_unit *unit);

/* Sets `skeleton->split`, if a file with the skeleton's id is found. `units` gets that unit. */
int rt_dwarf_split_find(rt_split_files *files, struct rt_map *units, struct rt_dwarf_unit *skeleton,
                        struct rt_debug_origin origin);

void rt_split_files_free(rt_split_files *files);
