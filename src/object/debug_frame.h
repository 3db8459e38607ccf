/* The unwind table of code that was built without .eh_frame. */
#pragma once

#include <elfutils/libdw.h>

#include "object/object.h"

/* All zeros is none. */
struct rt_debug_frame {
    Dwarf_CFI *cfi;
    Dwarf *dwarf;
    struct rt_object *source;
};

/* Looks in the object, which was mapped from `path`, then in its debug file. It may be compressed.
 */
void rt_debug_frame_open(struct rt_debug_frame *table, struct rt_object *object, const char *path);
void rt_debug_frame_close(struct rt_debug_frame *table);
