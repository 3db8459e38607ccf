#include "unwind/spans.h"

#include "base/error.h"
#include "base/macros.h"

/* A malformed table can claim any length. */
#define MOST_BLOCKS 8

int rt_spans_add(struct rt_map *spans, struct rt_code_address code, uint64_t end, uint64_t answer)
{
    uint64_t address = code.address;
    for (int i = 0; i < MOST_BLOCKS && address < end && address >= code.address; i++) {
        const uint64_t block = address / RT_SPAN_BLOCK;
        const uint64_t first = address % RT_SPAN_BLOCK;
        const uint64_t last = RT_MIN(first + (end - 1 - address), RT_SPAN_BLOCK - 1);
        const uint64_t old = rt_map_get(spans, block, (uintptr_t)code.module);
        if (!old || last - first > (uint8_t)(old - (old >> 8)))
            RT_TRY(
                rt_map_put(spans, block, (uintptr_t)code.module, answer << 16 | first << 8 | last));
        address = (block + 1) * RT_SPAN_BLOCK;
    }
    return 0;
}

int rt_spans_keep(struct rt_map *spans, const bool *needed)
{
    RT_SCOPED_VECTOR RT_VECTOR(struct rt_map_entry) unneeded = {0};
    rt_map_each(entry, spans)
        if (!needed[((const struct rt_module *)(uintptr_t)entry->b)->index])
            RT_TRY(rt_vector_push(&unneeded, *entry));
    rt_vector_each(entry, &unneeded)
        rt_map_remove(spans, entry->a, entry->b);
    return 0;
}
