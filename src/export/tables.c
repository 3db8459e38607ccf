#include "export/tables.h"

#include <string.h>
#include <xxhash.h>

bool rt_numbering_add(struct rt_numbering *numbering, uint64_t a, uint64_t b, uint32_t *number)
{
    const uint64_t known = rt_map_get(&numbering->numbers, a, b);
    *number = (uint32_t)(known ? known - 1 : numbering->numbers.count);
    if (!known)
        numbering->failed |= rt_map_put(&numbering->numbers, a, b, (uint64_t)*number + 1) < 0;
    return !known;
}

bool rt_numbering_add_text(struct rt_numbering *numbering, const char *text, uint64_t kind,
                           uint32_t *number)
{
    const XXH128_hash_t hash = XXH3_128bits_withSeed(text, strlen(text), kind);
    return rt_numbering_add(numbering, hash.low64, hash.high64, number);
}

void rt_numbering_free(struct rt_numbering *numbering)
{
    rt_map_free(&numbering->numbers);
}

uint32_t rt_strings_add(struct rt_strings *strings, const char *text)
{
    uint32_t number;
    if (rt_numbering_add_text(&strings->numbering, text, 0, &number))
        strings->numbering.failed |= rt_bytes_append(&strings->text, text, strlen(text) + 1) < 0;
    return number;
}

const char *rt_strings_next(const struct rt_strings *strings, const char *previous)
{
    const char *text = (const char *)strings->text.items;
    const size_t at = previous ? (size_t)(previous - text) + strlen(previous) + 1 : 0;
    return at < strings->text.count ? text + at : NULL;
}

void rt_strings_free(struct rt_strings *strings)
{
    rt_numbering_free(&strings->numbering);
    rt_vector_free(&strings->text);
}
