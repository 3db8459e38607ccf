/*
 * A short cut into a large array that is sorted by address. A binary search of all of it waits for
 * memory at most of its steps. This tells which few items can be the answer.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* All zeros is none, and searches then take the whole array. */
struct rt_buckets {
    /* For each bucket and one more: how many items have a key before its start. */
    uint32_t *before;
    size_t count;
    uint64_t start;
    unsigned shift;
};

/* For a vector sorted by the uint64_t `field`. It must not change afterwards. 0 or -ENOMEM. */
#define rt_buckets_fill(buckets, vector, field)                                                \
    ((vector)->count ? rt_buckets_fill_from(buckets, &(vector)->items->field, (vector)->count, \
                                            sizeof *(vector)->items)                           \
                     : 0)

/* As rt_vector_count_up_to(). */
#define rt_buckets_count_up_to(buckets, vector, field, limit)                    \
    ({                                                                           \
        __auto_type part_ = *(vector);                                           \
        const size_t skipped_ = rt_buckets_narrow(buckets, limit, &part_.count); \
        if (skipped_)                                                            \
            part_.items += skipped_;                                             \
        skipped_ + rt_vector_count_up_to(&part_, field, limit);                  \
    })

int rt_buckets_fill_from(struct rt_buckets *buckets, const uint64_t *first_key, size_t count,
                         size_t item_size);

/* Gives how many items are surely at most `limit`, and sets `*count` to how many more may be. */
static inline size_t rt_buckets_narrow(const struct rt_buckets *buckets, uint64_t limit,
                                       size_t *count)
{
    const uint64_t bucket = (limit - buckets->start) >> buckets->shift;
    if (limit < buckets->start || bucket >= buckets->count)
        return 0;
    *count = buckets->before[bucket + 1] - buckets->before[bucket];
    return buckets->before[bucket];
}

void rt_buckets_free(struct rt_buckets *buckets);
