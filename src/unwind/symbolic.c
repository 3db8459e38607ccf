#include "unwind/symbolic.h"

struct rt_symbolic rt_symbolic_plus(struct rt_symbolic value, int32_t offset)
{
    if (value.kind != RT_SYMBOLIC_SUM ||
        __builtin_add_overflow(value.offset, offset, &value.offset))
        return RT_SYMBOLIC_UNKNOWN;
    return value;
}

static size_t index_of(const struct rt_symbolic_memory *memory, struct rt_symbolic address)
{
    size_t i = 0;
    while (i < memory->count && !rt_symbolic_same(memory->stores[i].address, address))
        i++;
    return i;
}

struct rt_symbolic rt_symbolic_load(const struct rt_symbolic_memory *memory,
                                    struct rt_symbolic address)
{
    if (address.kind != RT_SYMBOLIC_SUM)
        return RT_SYMBOLIC_UNKNOWN;
    const size_t i = index_of(memory, address);
    address.kind = RT_SYMBOLIC_LOADED;
    return i < memory->count ? memory->stores[i].value : address;
}

bool rt_symbolic_store(struct rt_symbolic_memory *memory, struct rt_symbolic address,
                       struct rt_symbolic value)
{
    if (address.kind != RT_SYMBOLIC_SUM)
        return true;
    const size_t i = index_of(memory, address);
    if (i == RT_SYMBOLIC_STORES)
        return false;
    memory->count += i == memory->count;
    memory->stores[i].address = address;
    memory->stores[i].value = value;
    return true;
}

bool rt_symbolic_source(struct rt_symbolic value, struct rt_symbolic cfa,
                        struct rt_value_source *source)
{
    source->kind = RT_REGISTER_PLUS_VALUE;
    source->detail = value.kind == RT_SYMBOLIC_SUM ? value.base : RT_REGISTER_LIMIT;
    source->value = value.offset;
    if (value.kind != RT_SYMBOLIC_LOADED || value.base != cfa.base ||
        __builtin_sub_overflow(value.offset, cfa.offset, &source->value))
        return value.kind == RT_SYMBOLIC_SUM;
    source->kind = RT_SAVED_AT_OFFSET;
    return true;
}
