/* The unwind table of code that was built without .eh_frame. */
#pragma once

#include <elfutils/libdw.h>

#include "object/debug_file.h"

/* All zeros is none. */
struct rt_debug_frame {
    Dwarf_CFI *cfi;
    Dwarf *dwarf;
    struct rt_object *source;
};

/* Looks in the object, then in its debug file. It may be compressed.
 */
void rt_debug_frame_open(struct rt_debug_frame *table, struct rt_object *object,
                         struct rt_debug_origin origin);
void rt_debug_frame_close(struct rt_debug_frame *table);
