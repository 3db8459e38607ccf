/* From a sample's registers and stack bytes to the addresses of its user frames. */
#pragma once

#include <ringtail/profile.h>

#include "process/address_space.h"
#include "unwind/rules.h"

/* As many frames as the largest stack copy has 64-bit words. */
#define RT_UNWIND_DEPTH_LIMIT 8192

/* Leaf first. */
typedef RT_VECTOR(struct rt_code_address) rt_frames;

struct rt_unwind_input {
    const struct rt_address_space *space;
    const struct ringtail_sample *sample;
    /* The user part of the kernel's callchain, which follows frame pointers. It may be empty. */
    struct ringtail_callchain_run chain;
    /* The kernel stopped because the callchain had no more room. */
    bool chain_is_full;
};

/*
 * Appends the user frames of a sample that has user registers and a stack, and gives an enum
 * ringtail_stack_end, or -ENOMEM. It appends nothing if the leaf is in no mapping.
 */
int rt_unwind(struct rt_rules *rules, const struct rt_unwind_input *input, rt_frames *frames);

/* The same from the chain alone, which must not be empty. */
int rt_unwind_chain(struct rt_rules *rules, const struct rt_unwind_input *input, rt_frames *frames);
