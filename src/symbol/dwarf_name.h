/* The name of a function, from its entry in DWARF. */
#pragma once

#include "symbol/dwarf_unit.h"
#include "symbol/naming.h"

/* Set `units`, and zero the rest. */
struct rt_dwarf_names {
    /* See rt_dwarf_units_get(). An entry may take its name from one in any other unit. */
    struct rt_map *units;
    /* From the address of a declaration's bytes to its name with its scopes. */
    struct rt_map qualified;
    /* The name that is being made, last part first. */
    RT_VECTOR(const char *) parts;
};

/* Sets the frame's symbol and name, which last as long as `names`, or leaves them if it has none.
 */
int rt_dwarf_name(struct rt_dwarf_names *names, struct rt_dwarf_unit *unit, Dwarf_Die die,
                  struct rt_source_frame *frame);

void rt_dwarf_names_free(struct rt_dwarf_names *names);
