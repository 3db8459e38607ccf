/* What is known of one address, from any source of names. */
#pragma once

#include "base/vector.h"

struct rt_source_frame {
    /* The linker's name, or a runtime's; not NUL-terminated. NULL for code without a name. */
    const char *symbol;
    size_t symbol_length;
    /* What to show, if that is not the symbol demangled. */
    const char *name;
    /* NULL and 0 where unknown. Where a function is inlined into this one, it is that call's line.
     */
    const char *file;
    uint32_t line;
};

/* All zeros is a new one. */
struct rt_naming {
    /* Where the function starts. If nothing tells, the address that was asked about. */
    uint64_t start;
    /* The function, then those inlined into it, innermost last. There is at least one. */
    RT_VECTOR(struct rt_source_frame) frames;
};

/* Makes it one function, with nothing inlined. */
static inline int rt_naming_reset(struct rt_naming *naming, uint64_t start,
                                  struct rt_source_frame function)
{
    naming->start = start;
    naming->frames.count = 0;
    return rt_vector_push(&naming->frames, function);
}

/* It also serves as a scope guard. */
static inline void rt_naming_free(struct rt_naming *naming)
{
    rt_vector_free(&naming->frames);
}
