#include "process/address_space.h"

#include "base/error.h"
#include "base/macros.h"

struct rt_address_space *rt_address_space_share(struct rt_address_space *space)
{
    if (space)
        space->references++;
    return space;
}

void rt_address_space_release(struct rt_address_space *space)
{
    if (!space || --space->references)
        return;
    rt_vector_free(&space->regions);
    free(space);
}

static int make_private(struct rt_address_space **space)
{
    const struct rt_address_space *old = *space;
    if (old && old->references == 1)
        return 0;
    RT_SCOPED_FREE struct rt_address_space *own = calloc(1, sizeof *own);
    if (!own)
        return -ENOMEM;
    own->references = 1;
    if (old && old->regions.count) {
        RT_TRY(rt_vector_reserve(&own->regions, old->regions.count));
        own->regions.count = old->regions.count;
        memcpy(own->regions.items, old->regions.items,
               old->regions.count * sizeof(struct rt_region));
    }
    rt_address_space_release(*space);
    *space = RT_TAKE(own);
    return 0;
}

int rt_address_space_map(struct rt_address_space **space, struct rt_region region)
{
    if (region.start >= region.end)
        return 0;
    RT_TRY(make_private(space));
    __auto_type regions = &(*space)->regions;
    RT_TRY(rt_vector_reserve(regions, 2));

    /* The regions from `first` up to `last` overlap the new one. Their ends may stick out. */
    size_t first = rt_vector_count_up_to(regions, end, region.start);
    size_t last = rt_vector_count_up_to(regions, start, region.end - 1);
    struct rt_region pieces[3];
    size_t count = 0;
    if (first < last && regions->items[first].start < region.start) {
        pieces[count] = regions->items[first];
        pieces[count++].end = region.start;
    }
    pieces[count++] = region;
    if (first < last && regions->items[last - 1].end > region.end) {
        pieces[count] = regions->items[last - 1];
        pieces[count++].start = region.end;
    }
    memmove(regions->items + first + count, regions->items + last,
            (regions->count - last) * sizeof region);
    memcpy(regions->items + first, pieces, count * sizeof region);
    regions->count += count - (last - first);
    return 0;
}

const struct rt_region *rt_address_space_find(const struct rt_address_space *space,
                                              uint64_t address)
{
    size_t count = space ? rt_vector_count_up_to(&space->regions, start, address) : 0;
    const struct rt_region *region = count ? &space->regions.items[count - 1] : NULL;
    return region && address < region->end ? region : NULL;
}

struct rt_region rt_region_of(const struct ringtail_mapping *mapping, struct rt_module *module)
{
    struct rt_region region = {mapping->address, mapping->address + mapping->length, 0, module};
    if (module->kind == RT_MODULE_FILE)
        region.bias = mapping->address - mapping->offset;
    if (module->object)
        region.bias -=
            rt_object_offset_to_address(module->object, mapping->offset, mapping->length);
    return region;
}
