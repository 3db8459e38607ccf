/* From a sample's registers and stack bytes to the addresses of its user frames. */
#pragma once

#include <ringtail/profile.h>

#include "process/address_space.h"
#include "unwind/rules.h"

/* More frames than the largest stack copy has words. */
#define RT_UNWIND_DEPTH_LIMIT 8192

/* Leaf first. */
typedef RT_VECTOR(struct rt_code_address) rt_frames;

/*
 * Appends the user frames of a sample that has user registers, and gives an enum
 * ringtail_stack_end, or -ENOMEM. It appends nothing if the leaf is in no mapping.
 */
int rt_unwind(struct rt_rules *rules, const struct rt_address_space *space,
              const struct ringtail_sample *sample, rt_frames *frames);

/* The same for the user part of the kernel's callchain, which follows frame pointers. */
int rt_unwind_chain(struct rt_rules *rules, const struct rt_address_space *space,
                    const struct ringtail_sample *sample,
                    const struct ringtail_callchain_run *chain, rt_frames *frames);
