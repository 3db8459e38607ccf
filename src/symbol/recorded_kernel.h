/* The kernel of a recording that was made at another time: where its parts lay, and its names. */
#pragma once

#include "process/address_space.h"
#include "symbol/kernel.h"

/* Set `recorded`, and zero the rest. */
struct rt_recorded_kernel {
    struct rt_recorded *recorded;
    /* A symbol, such as _text, and its address then. 0 if the recording does not tell. */
    char anchor[32];
    uint64_t start;
    uint64_t end;
    /* From its mapping, which mostly has none. */
    struct rt_build_id build_id;
    /* The kernel proper, and its modules. */
    struct rt_address_space *parts;

    bool searched;
    bool has_unnamed;
    /* Why there are no names, as a clause, or NULL. */
    const char *failure;
    /* A negative errno, if a source was passed over for lack of memory or descriptors. */
    int shortage;
};

/* Takes a mapping of the kernel or of one of its modules. */
int rt_recorded_kernel_map(struct rt_recorded_kernel *kernel, struct rt_modules *modules,
                           const struct ringtail_mapping *mapping);

/* The first time, fills `names->listed` from a source that is known to be of that kernel. */
int rt_recorded_kernel_search(struct rt_recorded_kernel *kernel, struct rt_kernel_names *names);

/* Its size is 0 if it is not known. */
struct rt_build_id rt_recorded_kernel_build_id(const struct rt_recorded_kernel *kernel);

/* Whether the recording's host name and release are ours, and it was written since we booted. */
bool rt_recorded_on_this_boot(const struct rt_recorded *recorded);

void rt_recorded_kernel_free(struct rt_recorded_kernel *kernel);
