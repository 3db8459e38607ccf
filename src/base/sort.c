#include "base/sort.h"

#include <errno.h>

#include "base/macros.h"
#include "base/pages.h"

#define DIGIT_BITS 11
#define DIGITS (1 << DIGIT_BITS)

struct layout {
    size_t count;
    size_t item_size;
    size_t key_offset;
};

static uint64_t key_at(const uint8_t *items, struct layout layout, size_t index)
{
    uint64_t key;
    memcpy(&key, items + index * layout.item_size + layout.key_offset, sizeof key);
    return key;
}

static void spread(const uint8_t *from, uint8_t *to, struct layout layout, unsigned shift)
{
    size_t places[DIGITS] = {0};
    for (size_t i = 0; i < layout.count; i++)
        places[(key_at(from, layout, i) >> shift) % DIGITS]++;
    for (size_t digit = 0, sum = 0; digit < DIGITS; digit++) {
        sum += places[digit];
        places[digit] = sum - places[digit];
    }
    for (size_t i = 0; i < layout.count; i++)
        memcpy(to + places[(key_at(from, layout, i) >> shift) % DIGITS]++ * layout.item_size,
               from + i * layout.item_size, layout.item_size);
}

int rt_sort_by_key(void *items, size_t count, size_t item_size, size_t key_offset)
{
    const struct layout layout = {count, item_size, key_offset};
    uint64_t varying = 0;
    bool sorted = true;
    for (size_t i = 1; i < count; i++) {
        varying |= key_at(items, layout, i) ^ key_at(items, layout, 0);
        sorted &= key_at(items, layout, i - 1) <= key_at(items, layout, i);
    }
    if (sorted)
        return 0;
    RT_SCOPED_FREE uint8_t *spare = malloc(count * item_size);
    if (!spare)
        return -ENOMEM;
    rt_pages_prepare(spare, count * item_size);
    uint8_t *from = items;
    for (unsigned shift = 0; shift < 64 && varying >> shift; shift += DIGIT_BITS) {
        shift += (unsigned)__builtin_ctzll(varying >> shift);
        uint8_t *to = from == spare ? items : spare;
        spread(from, to, layout, shift);
        from = to;
    }
    if (from == spare)
        memcpy(items, spare, count * item_size);
    return 0;
}
