/* Sorting by a number, in time that grows only with the count. Equal keys keep their order. */
#pragma once

#include <stddef.h>

/* `field` is a uint64_t. Gives 0, or -ENOMEM with the items in some order. */
#define rt_vector_sort_by(vector, field)                                      \
    rt_sort_by_key((vector)->items, (vector)->count, sizeof *(vector)->items, \
                   offsetof(__typeof__(*(vector)->items), field))

int rt_sort_by_key(void *items, size_t count, size_t item_size, size_t key_offset);
