#include "base/buckets.h"

#include <errno.h>
#include <stdlib.h>

/* On average. They then lie in a cache line or three. */
#define ITEMS_PER_BUCKET 4

static uint64_t key_at(const uint64_t *first_key, size_t item_size, size_t index)
{
    return *(const uint64_t *)((const char *)first_key + index * item_size);
}

int rt_buckets_fill_from(struct rt_buckets *buckets, const uint64_t *first_key, size_t count,
                         size_t item_size)
{
    if (count < ITEMS_PER_BUCKET || count > UINT32_MAX)
        return 0;
    struct rt_buckets made = {.start = *first_key};
    const uint64_t reach = key_at(first_key, item_size, count - 1) - made.start;
    while (reach >> made.shift > count / ITEMS_PER_BUCKET)
        made.shift++;
    made.count = (size_t)(reach >> made.shift) + 1;
    made.before = calloc(made.count + 1, sizeof *made.before);
    if (!made.before)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++)
        made.before[((key_at(first_key, item_size, i) - made.start) >> made.shift) + 1]++;
    for (size_t i = 0; i < made.count; i++)
        made.before[i + 1] += made.before[i];
    *buckets = made;
    return 0;
}

void rt_buckets_free(struct rt_buckets *buckets)
{
    free(buckets->before);
    *buckets = (struct rt_buckets){0};
}
