/*
 * The places in one process's generated code that samples have hit.
 *
 * A runtime may announce code long after it ran, and may have reused its address by then. So a
 * site stands for an address during a span of time, and is renamed when more is known of that span.
 */
#pragma once

#include "recorder/stacks.h"
#include "symbol/jit_process.h"

struct rt_jit_site {
    struct rt_code_address code;
    /* The times of its first and last sample. */
    uint64_t first;
    uint64_t last;
    /* The piece that it is named after. No table means no name. */
    const struct rt_jit_code *table;
    size_t piece;
    uint32_t location;
    /* Nothing that is still to be read can change its name. */
    bool settled;
};

/* All zeros is a new one. */
struct rt_jit_sites {
    RT_VECTOR(struct rt_jit_site) all;
    /* From a hash of an address, its piece and its span, to a site's index + 1. */
    struct rt_map known;
    uint64_t span_end;
    /* Some code has no name because several may be right. */
    bool in_doubt;
};

/* Gives the frame its site's generation, so that `stacks` finds it under the right name. */
int rt_jit_sites_visit(struct rt_jit_sites *sites, const struct rt_jit_process *process,
                       struct rt_stacks *stacks, struct rt_code_address *frame, uint64_t time);

/* Renames the sites of which more is known by now. */
int rt_jit_sites_review(struct rt_jit_sites *sites, const struct rt_jit_process *process,
                        struct rt_stacks *stacks);

void rt_jit_sites_free(struct rt_jit_sites *sites);
