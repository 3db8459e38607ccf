/* A growing array of any type. All zeros is an empty one. */
#pragma once

#include <errno.h>
#include <stdint.h>
#include <stdlib.h>

#define RT_VECTOR(type)  \
    struct {             \
        type *items;     \
        size_t count;    \
        size_t capacity; \
    }

/* Makes room for `more` items past the count. Gives 0 or -ENOMEM. */
#define rt_vector_reserve(vector, more)                                              \
    ({                                                                               \
        __auto_type grown_ = (vector);                                               \
        size_t more_ = (more);                                                       \
        void *items_ = grown_->items;                                                \
        if (!items_ || more_ > grown_->capacity - grown_->count)                     \
            items_ = rt_vector_grow(items_, &grown_->capacity, grown_->count, more_, \
                                    sizeof *grown_->items);                          \
        if (items_)                                                                  \
            grown_->items = items_;                                                  \
        items_ ? 0 : -ENOMEM;                                                        \
    })

/* Appends an item, which must not lie in the vector itself. Gives 0 or -ENOMEM. */
#define rt_vector_push(vector, ...)                         \
    ({                                                      \
        __auto_type pushed_ = (vector);                     \
        int room_ = rt_vector_reserve(pushed_, 1);          \
        if (room_ == 0) {                                   \
            pushed_->items[pushed_->count] = (__VA_ARGS__); \
            pushed_->count++;                               \
        }                                                   \
        room_;                                              \
    })

/* The loop's body must not grow the vector. */
#define rt_vector_each(item, vector)                           \
    for (__typeof__(*(vector)->items) *item = (vector)->items; \
         item && item != (vector)->items + (vector)->count; item++)

#define rt_vector_sort(vector, compare)                                                \
    do {                                                                               \
        if ((vector)->count > 1)                                                       \
            qsort((vector)->items, (vector)->count, sizeof *(vector)->items, compare); \
    } while (0)

/* In a vector sorted by `field`, how many items have one that is at most `limit`. */
#define rt_vector_count_up_to(vector, field, limit)                                   \
    ({                                                                                \
        const __auto_type items_ = (vector)->items;                                   \
        const __auto_type limit_ = (limit);                                           \
        size_t low_ = 0;                                                              \
        size_t left_ = (vector)->count;                                               \
        /* With no branch to mispredict, and both of the next probes on their way. */ \
        for (size_t half_; (half_ = left_ / 2); left_ -= half_) {                     \
            __builtin_prefetch(&items_[low_ + half_ / 2]);                            \
            __builtin_prefetch(&items_[low_ + half_ + half_ / 2]);                    \
            low_ += items_[low_ + half_].field <= limit_ ? half_ : 0;                 \
        }                                                                             \
        low_ + (left_ && items_[low_].field <= limit_);                               \
    })

/* Frees any vector and leaves it empty. It also serves as a scope guard. */
void rt_vector_free(void *vector);
#define RT_SCOPED_VECTOR __attribute__((cleanup(rt_vector_free)))

/* Gives the larger array, or NULL with the old one untouched. */
void *rt_vector_grow(void *items, size_t *capacity, size_t count, size_t more, size_t item_size);

typedef RT_VECTOR(int) rt_ints;
typedef RT_VECTOR(uint8_t) rt_bytes;

int rt_bytes_append(rt_bytes *bytes, const void *more, size_t size);
/* Appends an unsigned LEB128 number. */
int rt_bytes_append_varint(rt_bytes *bytes, uint64_t value);

/* The index of the first `value`, or -1. */
long rt_ints_find(const rt_ints *ints, int value);

#define RT_LONGEST_VARINT 10

/* Writes an unsigned LEB128 number where there is room for the longest, and gives its end. */
static inline uint8_t *rt_varint_put(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)(value | 0x80);
    *at++ = (uint8_t)value;
    return at;
}
