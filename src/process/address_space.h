/* A process's executable mappings at one moment. */
#pragma once

#include "process/modules.h"

struct rt_region {
    uint64_t start;
    uint64_t end;
    /* An address in the region, less this, is the module's own address. */
    uint64_t bias;
    struct rt_module *module;
};

/* A child shares its parent's until one of them changes it. NULL is an empty one. */
struct rt_address_space {
    size_t references;
    /* In order, and without overlaps. */
    RT_VECTOR(struct rt_region) regions;
};

struct rt_address_space *rt_address_space_share(struct rt_address_space *space);
void rt_address_space_release(struct rt_address_space *space);

/* Adds a region in place of whatever it overlaps. `*space` may be replaced. */
int rt_address_space_map(struct rt_address_space **space, struct rt_region region);

const struct rt_region *rt_address_space_find(const struct rt_address_space *space,
                                              uint64_t address);

struct rt_region rt_region_of(const struct ringtail_mapping *mapping, struct rt_module *module);
