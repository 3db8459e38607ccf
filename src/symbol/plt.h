/* The stubs through which a file calls functions that the loader chooses. */
#pragma once

#include "object/object.h"
#include "symbol/naming.h"
#include "symbol/table.h"

/* All zeros is a new one. */
struct rt_plt {
    /* The sections that hold stubs. Those are read only once an address falls in one. */
    struct rt_range sections[4];
    bool located;
    bool read;
    /* Each has the name of the function that it leads to. */
    rt_symbol_table stubs;
    rt_bytes text;
};

/*
 * Gives 1 and a naming such as "malloc@plt", whose string lasts until the next call, or 0 if the
 * address is in no known stub. `symbols` are the object's, to name the indirect functions in it.
 */
int rt_plt_find(struct rt_plt *plt, struct rt_object *object, const rt_symbol_table *symbols,
                uint64_t address, struct rt_naming *naming);

/* Whether the address is among the stubs, named or not. It needs rt_plt_find() to have run. */
bool rt_plt_holds(const struct rt_plt *plt, uint64_t address);

void rt_plt_free(struct rt_plt *plt);
