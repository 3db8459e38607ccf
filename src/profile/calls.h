/* Who calls whom in a tree, wherever in it they are. */
#pragma once

#include "profile/tree.h"

struct rt_edge {
    /* Entries of the tree. The caller may be "[truncated]". */
    uint32_t caller;
    uint32_t callee;
    /* The weight of the stacks that have this call, however often. */
    uint64_t total;
};

typedef RT_VECTOR(struct rt_edge) rt_edges;

/* Fills an empty `calls`, in the order of their first appearance. */
int rt_tree_calls(const struct rt_tree *tree, rt_edges *calls);
