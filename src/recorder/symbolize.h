/* Names for a recording that was made without its debug files. */
#pragma once

#include "object/debug_search.h"
#include "profile/profile.h"

/* What came of one module. Counts are of distinct addresses. */
struct rt_symbolized {
    uint64_t addresses;
    /* Those that gained a function's name, inlined frames, and a line. */
    uint64_t named;
    uint64_t inlined;
    uint64_t lined;
    /* Those that are left without a name, and without a line. */
    uint64_t unnamed;
    uint64_t unlined;
    /* The file that had the most to tell, or NULL if none was found. */
    char *source;
    /* Why that told less than it should have, as a clause, or NULL. */
    char *trouble;
};

/*
 * Looks for the files of row `module` by its build id, and renames each location of which they
 * tell more than the profile has. `result` must be freed even on failure.
 */
int rt_symbolize_module(struct rt_profile *profile, uint32_t module, struct rt_debug_search *search,
                        struct rt_symbolized *result);

/* It also serves as a scope guard. */
void rt_symbolized_free(struct rt_symbolized *result);
