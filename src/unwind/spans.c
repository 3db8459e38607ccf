#include "unwind/spans.h"

#include "base/error.h"
#include "base/macros.h"

int rt_spans_add(struct rt_map *spans, struct rt_code_address code, struct rt_range run,
                 uint64_t answer)
{
    if (code.address < run.start || code.address >= run.end)
        return 0;
    const uint64_t block = code.address / RT_SPAN_BLOCK;
    const uint64_t first = rt_subtract_or_zero(run.start, block * RT_SPAN_BLOCK);
    const uint64_t last = RT_MIN(run.end - 1 - block * RT_SPAN_BLOCK, RT_SPAN_BLOCK - 1);
    const uint64_t old = rt_map_get(spans, block, (uintptr_t)code.module);
    if (old && last - first <= (uint8_t)(old - (old >> 8)))
        return 0;
    return rt_map_put(spans, block, (uintptr_t)code.module, answer << 16 | first << 8 | last);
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
