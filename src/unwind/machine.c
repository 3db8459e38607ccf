#include "unwind/machine.h"

const struct rt_architecture *rt_architecture_native(void)
{
#if defined(__x86_64__)
    return &rt_x86_64;
#elif defined(__aarch64__)
    return &rt_aarch64;
#else
    return NULL;
#endif
}

uint64_t rt_architecture_mask(const struct rt_architecture *architecture)
{
    uint64_t mask = UINT64_C(1) << architecture->perf_instruction_pointer;
    for (unsigned i = 0; i < architecture->register_count; i++)
        mask |= UINT64_C(1) << architecture->perf_numbers[i];
    return mask;
}

uint64_t rt_architecture_chain_mask(const struct rt_architecture *architecture)
{
    return architecture ? UINT64_C(1) << architecture->perf_numbers[architecture->return_register]
                        : 0;
}
