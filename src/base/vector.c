#include "base/vector.h"

#include <string.h>

#include "base/macros.h"

void *rt_vector_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size)
{
    size_t needed;
    if (__builtin_add_overflow(count, more, &needed) || needed > SIZE_MAX / 2 / item_size)
        return NULL;
    size_t larger = RT_MAX(RT_MAX(needed, 8), *capacity * 2);
    void *grown = realloc(items, larger * item_size);
    if (grown)
        *capacity = larger;
    return grown;
}

void rt_vector_free(void *vector)
{
    /* Every vector has this layout; copying it avoids reading one type as another. */
    RT_VECTOR(void) any;
    memcpy(&any, vector, sizeof any);
    free(any.items);
    memset(vector, 0, sizeof any);
}

int rt_bytes_append(rt_bytes *bytes, const void *more, size_t size)
{
    if (size == 0)
        return 0;
    if (rt_vector_reserve(bytes, size) < 0)
        return -ENOMEM;
    memcpy(bytes->items + bytes->count, more, size);
    bytes->count += size;
    return 0;
}

int rt_bytes_append_varint(rt_bytes *bytes, uint64_t value)
{
    if (rt_vector_reserve(bytes, RT_LONGEST_VARINT) < 0)
        return -ENOMEM;
    bytes->count = (size_t)(rt_varint_put(bytes->items + bytes->count, value) - bytes->items);
    return 0;
}

long rt_ints_find(const rt_ints *ints, int value)
{
    for (size_t i = 0; i < ints->count; i++)
        if (ints->items[i] == value)
            return (long)i;
    return -1;
}
