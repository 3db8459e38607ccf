/*
 * A few bytes of zstd can stand for millions of rows. So what a file may cost its reader grows with
 * the bytes that it really has. Samples' times do not compress, which keeps real ones far below.
 */
#pragma once

#include "profile/schema.h"

#define RT_BUDGET_BASE (UINT64_C(320) << 20)
#define RT_BUDGET_PER_BYTE 160

/* In bytes of memory. All zeros is that of a file of which nothing has been read. */
struct rt_budget {
    uint64_t file_bytes;
    uint64_t spent;
};

/* Gives 0, or -EFBIG once more has been spent than the file allows. */
int rt_budget_spend(struct rt_budget *budget, uint64_t bytes);

/* Whether a tree may have this many branches, and have taken this many frames to build. */
static inline bool rt_budget_allows_tree(const struct rt_profile *profile, uint64_t branches,
                                         uint64_t frames)
{
    const uint64_t size = profile->file_bytes;
    return size == 0 || (branches <= (4 << 20) + 16 * size && frames <= (64 << 20) + 4096 * size);
}

/* For `count` rows that lie after those in `rows`, and whose references have been checked. */
int rt_budget_spend_on_rows(struct rt_budget *budget, const struct rt_profile *profile,
                            enum rt_table_index table, rt_rows rows, size_t count);
