#include "symbol/kernel_text.h"

#include "base/error.h"
#include "base/macros.h"

static struct rt_symbol symbol_at(const struct rt_kernel_text *text, size_t index)
{
    const struct rt_kernel_mark *mark = &text->marks.items[index];
    return (struct rt_symbol){text->start + mark[0].offset, text->start + mark[1].offset,
                              mark->name ? (const char *)text->names.items + mark->name - 1 : NULL};
}

/* Makes way for a function at `offset`. False if it is out of order, or the worse alias. */
static bool end_last(struct rt_kernel_text *text, uint64_t offset, const struct rt_symbol *symbol)
{
    __auto_type marks = &text->marks;
    struct rt_symbol last = symbol_at(text, marks->count - 2);
    last.global = text->last_is_global;
    last.unsized = symbol->unsized;
    if (symbol->start < last.start ||
        (symbol->start == last.start && !rt_symbol_is_better(symbol, &last)))
        return false;
    if (symbol->start == last.start)
        marks->count -= 2;
    else if (offset <= marks->items[marks->count - 1].offset)
        marks->count--;
    return true;
}

int rt_kernel_text_add(struct rt_kernel_text *text, const struct rt_symbol *symbol)
{
    __auto_type marks = &text->marks;
    if (marks->count == 0 || rt_subtract_or_zero(symbol->start, text->start) > UINT32_MAX) {
        marks->count = 0;
        text->start = symbol->start;
    }
    const uint64_t offset = symbol->start - text->start;
    const size_t size = strlen(symbol->name) + 1;
    RT_TRY(text->names.count + size < UINT32_MAX ? rt_vector_reserve(&text->names, size) : -ENOMEM);
    RT_TRY(rt_vector_reserve(marks, 2));
    if (marks->count && !end_last(text, offset, symbol))
        return 0;
    const uint64_t length = RT_MIN(symbol->end - symbol->start, UINT32_MAX - offset);
    marks->items[marks->count++] =
        (struct rt_kernel_mark){(uint32_t)offset, (uint32_t)text->names.count + 1};
    marks->items[marks->count++] = (struct rt_kernel_mark){(uint32_t)(offset + length)};
    text->last_is_global = symbol->global;
    return rt_bytes_append(&text->names, symbol->name, size);
}

struct rt_symbol rt_kernel_text_find(const struct rt_kernel_text *text, uint64_t address)
{
    if (!rt_kernel_text_has(text, address))
        return (struct rt_symbol){0};
    return symbol_at(text, rt_vector_count_up_to(&text->marks, offset, address - text->start) - 1);
}

void rt_kernel_text_free(struct rt_kernel_text *text)
{
    rt_vector_free(&text->marks);
    rt_vector_free(&text->names);
}
