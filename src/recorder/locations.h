/* Turns what is known of an address into a profile's functions and locations. */
#pragma once

#include "profile/profile.h"
#include "symbol/naming.h"

/* Set the profile, and zero the rest. */
struct rt_locations {
    struct rt_profile *profile;
    /* From a hash of a function's place and names to its index + 1. */
    struct rt_map functions;
    /* From a symbol's string to that of its demangled name. */
    struct rt_map names;
};

/*
 * Appends the rows of one address in row `module`, and gives the index of the last, which is the
 * one to refer to. `flags` may have RT_LOCATION_GUESSED.
 */
int rt_locations_add(struct rt_locations *locations, uint32_t module, uint64_t address,
                     const struct rt_naming *naming, uint32_t flags, uint32_t *index);

/* Gives a new name to a location that nodes refer to. It may be done again, with the same index. */
int rt_locations_rename(struct rt_locations *locations, uint32_t index,
                        const struct rt_naming *naming);

/* It also serves as a scope guard. */
void rt_locations_free(struct rt_locations *locations);
