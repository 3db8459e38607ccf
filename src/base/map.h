/* A hash table from a pair of words to a non-zero word. All zeros is an empty one. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct rt_map_entry {
    uint64_t a;
    uint64_t b;
    /* 0 marks a free slot. */
    uint64_t value;
};

struct rt_map {
    struct rt_map_entry *entries;
    size_t count;
    /* 0 or a power of two. */
    size_t capacity;
};

static inline size_t rt_map_home(const struct rt_map *map, uint64_t a, uint64_t b)
{
    uint64_t hash = (a ^ (b * UINT64_C(0xc2b2ae3d27d4eb4f))) * UINT64_C(0x9e3779b97f4a7c15);
    return (size_t)(hash >> (64 - __builtin_ctzll(map->capacity)));
}

/* The key's slot, or the free one where it would go. The table must have slots. */
static inline struct rt_map_entry *rt_map_slot(const struct rt_map *map, uint64_t a, uint64_t b)
{
    for (size_t i = rt_map_home(map, a, b);; i = (i + 1) & (map->capacity - 1)) {
        struct rt_map_entry *entry = &map->entries[i];
        if (!entry->value || (entry->a == a && entry->b == b))
            return entry;
    }
}

/* Starts to fetch a key's slot, so that several lookups wait for memory at the same time. */
static inline void rt_map_prefetch(const struct rt_map *map, uint64_t a, uint64_t b)
{
    if (map->count)
        __builtin_prefetch(&map->entries[rt_map_home(map, a, b)]);
}

/* 0 if the key is absent. */
static inline uint64_t rt_map_get(const struct rt_map *map, uint64_t a, uint64_t b)
{
    return map->count ? rt_map_slot(map, a, b)->value : 0;
}

static inline void *rt_map_get_pointer(const struct rt_map *map, uint64_t a, uint64_t b)
{
    return (void *)(uintptr_t)rt_map_get(map, a, b);
}

/* Adds or replaces. Gives 0 or -ENOMEM; replacing never fails. */
int rt_map_put(struct rt_map *map, uint64_t a, uint64_t b, uint64_t value);
void rt_map_remove(struct rt_map *map, uint64_t a, uint64_t b);
/* Leaves the table empty. It also serves as a scope guard. */
void rt_map_free(struct rt_map *map);

/* The first entry in use after `entry`, or from the start if that is NULL. */
struct rt_map_entry *rt_map_next(const struct rt_map *map, const struct rt_map_entry *entry);

/* The loop's body must not add or remove entries. */
#define rt_map_each(entry, map)                                      \
    for (struct rt_map_entry *entry = rt_map_next(map, NULL); entry; \
         entry = rt_map_next(map, entry))
