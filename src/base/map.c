#include "base/map.h"

#include <errno.h>
#include <stdlib.h>

#include "base/pages.h"

static int grow(struct rt_map *map)
{
    struct rt_map larger = {.count = map->count,
                            .capacity = map->capacity ? map->capacity * 2 : 16};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return -ENOMEM;
    /* A fresh page that is read before it is written would fault twice. */
    rt_pages_prepare(larger.entries, larger.capacity * sizeof *larger.entries);
    rt_map_each(entry, map)
        *rt_map_slot(&larger, entry->a, entry->b) = *entry;
    free(map->entries);
    *map = larger;
    return 0;
}

int rt_map_put(struct rt_map *map, uint64_t a, uint64_t b, uint64_t value)
{
    if (map->count * 3 >= map->capacity * 2 && !rt_map_get(map, a, b) && grow(map) < 0)
        return -ENOMEM;
    struct rt_map_entry *entry = rt_map_slot(map, a, b);
    map->count += !entry->value;
    *entry = (struct rt_map_entry){a, b, value};
    return 0;
}

void rt_map_remove(struct rt_map *map, uint64_t a, uint64_t b)
{
    if (!rt_map_get(map, a, b))
        return;
    size_t mask = map->capacity - 1;
    size_t hole = (size_t)(rt_map_slot(map, a, b) - map->entries);
    /* Later entries of the cluster move back, so that no search stops short at the hole. */
    for (size_t i = (hole + 1) & mask; map->entries[i].value; i = (i + 1) & mask) {
        size_t home = rt_map_home(map, map->entries[i].a, map->entries[i].b);
        if (((i - home) & mask) >= ((i - hole) & mask)) {
            map->entries[hole] = map->entries[i];
            hole = i;
        }
    }
    map->entries[hole].value = 0;
    map->count--;
}

void rt_map_free(struct rt_map *map)
{
    free(map->entries);
    *map = (struct rt_map){0};
}

struct rt_map_entry *rt_map_next(const struct rt_map *map, const struct rt_map_entry *entry)
{
    for (size_t i = entry ? (size_t)(entry - map->entries) + 1 : 0; i < map->capacity; i++)
        if (map->entries[i].value)
            return &map->entries[i];
    return NULL;
}
