#include "unwind/spans.h"

#include "base/error.h"
#include "base/macros.h"

/* A malformed file can claim any length. Code beyond this has no spans. */
#define MOST_BLOCKS ((UINT64_C(1) << 30) / RT_SPAN_BLOCK)

static int cover_code(struct rt_spans *spans, const struct rt_object *object)
{
    struct rt_range code = {UINT64_MAX, 0};
    rt_vector_each(segment, &object->segments) {
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X))
            continue;
        code.start = RT_MIN(code.start, segment->p_vaddr);
        code.end = RT_MAX(code.end, segment->p_vaddr + segment->p_filesz);
    }
    const uint64_t size = RT_MIN(rt_subtract_or_zero(code.end, code.start), object->image.size);
    const size_t count = RT_MIN(size / RT_SPAN_BLOCK + 2, MOST_BLOCKS);
    struct rt_span *blocks = calloc(count, sizeof *blocks);
    if (!blocks)
        return -ENOMEM;
    *spans = (struct rt_spans){blocks, code.start / RT_SPAN_BLOCK, count};
    return 0;
}

int rt_spans_add(struct rt_spans *spans, const struct rt_object *object, uint64_t address,
                 struct rt_range run, uint16_t answer)
{
    if (!spans->blocks)
        RT_TRY(cover_code(spans, object));
    const uint64_t block = address / RT_SPAN_BLOCK - spans->first_block;
    if (block >= spans->count || address < run.start || address >= run.end)
        return 0;
    const uint64_t start = address - address % RT_SPAN_BLOCK;
    const struct rt_span offered = {(uint8_t)rt_subtract_or_zero(run.start, start),
                                    (uint8_t)RT_MIN(run.end - 1 - start, RT_SPAN_BLOCK - 1),
                                    answer};
    struct rt_span *kept = &spans->blocks[block];
    if (!kept->answer || offered.last - offered.first > kept->last - kept->first)
        *kept = offered;
    return 0;
}

void rt_spans_free(struct rt_spans *spans)
{
    free(spans->blocks);
    *spans = (struct rt_spans){0};
}
