/*
 * Half of a main thread's stack is often its arguments and environment, which lie above the entry
 * point's frame and play no part in unwinding. The worker notes where that frame is, and the
 * draining thread then copies no further.
 *
 * A note is the return address into the entry point, and its place. It counts only for a sample
 * that has that very word there, so one that is stale, torn or another thread's does no harm.
 */
#pragma once

#include "unwind/unwind.h"

/* Both are atomic. */
struct rt_stack_root {
    uint64_t place;
    uint64_t return_address;
};

/* All zeros is a new one. */
struct rt_stack_roots {
    /* By a hash of the tid. */
    struct rt_stack_root slots[256];
};

/* On the worker's thread, for a sample that has been unwound to `root` without a guess. */
void rt_stack_roots_note(struct rt_stack_roots *roots, const struct ringtail_record *record,
                         const struct rt_address_space *space, struct rt_code_address root);

/* On any thread: how many bytes of a sample's stack can matter. */
uint64_t rt_stack_roots_needed(const struct rt_stack_roots *roots,
                               const struct ringtail_record *record);
