/*
 * The functions of the kernel proper. They are over 100,000 and few are ever asked for, so each
 * takes only its name and 8 bytes. Touching fresh memory is a good part of a short run's cost.
 */
#pragma once

#include "symbol/table.h"

/* From this offset up to the next mark's. */
struct rt_kernel_mark {
    uint32_t offset;
    /* Where it is in `names`, + 1. 0 for a gap. */
    uint32_t name;
};

/* All zeros is an empty one. */
struct rt_kernel_text {
    /* The first function's address. Changing it moves them all. */
    uint64_t start;
    /* The last is a gap. */
    RT_VECTOR(struct rt_kernel_mark) marks;
    rt_bytes names;
    bool last_is_global;
};

/*
 * Copies a function that starts no earlier than the last, which then ends there at the latest. Of
 * aliases, the best is kept. What lies over 4 GiB before it is dropped: that is code for booting,
 * which is linked at a physical address.
 */
int rt_kernel_text_add(struct rt_kernel_text *text, const struct rt_symbol *symbol);

/* Up to the last function's end. */
static inline uint64_t rt_kernel_text_size(const struct rt_kernel_text *text)
{
    return text->marks.count ? text->marks.items[text->marks.count - 1].offset : 0;
}

static inline bool rt_kernel_text_has(const struct rt_kernel_text *text, uint64_t address)
{
    return address - text->start < rt_kernel_text_size(text);
}

/* The name is NULL in a gap, and is otherwise lent until the next change. */
struct rt_symbol rt_kernel_text_find(const struct rt_kernel_text *text, uint64_t address);

void rt_kernel_text_free(struct rt_kernel_text *text);
