/* Values while code is followed without being run, in terms of the registers where that began. */
#pragma once

#include "unwind/rules.h"

#define RT_SYMBOLIC_STORES 24

enum rt_symbolic_kind {
    RT_SYMBOLIC_OTHER,
    RT_SYMBOLIC_SUM,    /* register `base` at the start, plus `offset` */
    RT_SYMBOLIC_LOADED, /* what memory held at the start, at that sum */
};

struct rt_symbolic {
    uint8_t kind;
    uint8_t base;
    int32_t offset;
};

#define RT_SYMBOLIC_UNKNOWN ((struct rt_symbolic){RT_SYMBOLIC_OTHER})

/* What has been stored on the way. */
struct rt_symbolic_memory {
    struct {
        struct rt_symbolic address;
        struct rt_symbolic value;
    } stores[RT_SYMBOLIC_STORES];
    size_t count;
};

static inline struct rt_symbolic rt_symbolic_register(unsigned number)
{
    return (struct rt_symbolic){RT_SYMBOLIC_SUM, (uint8_t)number, 0};
}

static inline bool rt_symbolic_same(struct rt_symbolic a, struct rt_symbolic b)
{
    return a.kind == b.kind && a.base == b.base && a.offset == b.offset;
}

struct rt_symbolic rt_symbolic_plus(struct rt_symbolic value, int32_t offset);

struct rt_symbolic rt_symbolic_load(const struct rt_symbolic_memory *memory,
                                    struct rt_symbolic address);
/* False if there is no room to remember it, so that a later load from there would be wrong. */
bool rt_symbolic_store(struct rt_symbolic_memory *memory, struct rt_symbolic address,
                       struct rt_symbolic value);

/*
 * Says where `value` is to be found, and leaves the target alone. If the registers and the stack at
 * the start do not tell, it gives false and a source that cannot be fetched.
 */
bool rt_symbolic_source(struct rt_symbolic value, struct rt_symbolic cfa,
                        struct rt_value_source *source);
