/* A profile's stacks merged into a call tree, from which reports and pictures are made. */
#pragma once

#include "profile/view.h"

/* What a tree shows as one name. Overloads and copies of a function share an entry. */
struct rt_entry {
    /* Lent by the profile. The module is empty for a thread's name and for "[truncated]". */
    const char *name;
    const char *module;
    bool kernel;
    bool is_function;
    uint64_t self;
    /* A recursive function counts once in each stack. */
    uint64_t total;
};

struct rt_branch {
    uint32_t entry;
    uint32_t parent;
    /* 0 for none. Children are in falling order of total weight. */
    uint32_t first_child;
    uint32_t next_sibling;
    uint64_t self;
    uint64_t total;
    uint64_t self_samples;
};

struct rt_tree {
    /* The entries of functions are the same, in the same order, for every event of a profile. */
    RT_VECTOR(struct rt_entry) entries;
    /* Branch 0 is the root, and stands for no frame. */
    RT_VECTOR(struct rt_branch) branches;
    /* For each pick of the selection, in order: the branch that its stack ends in. */
    RT_VECTOR(uint32_t) leaves;
    /* By function of the profile. */
    RT_VECTOR(uint32_t) entry_of_function;
};

#define RT_TREE_TOO_LARGE "the stacks make a tree far larger than a recording of this size does"

/* `tree` must be freed even on failure. -E2BIG for RT_TREE_TOO_LARGE. */
int rt_tree_build(struct rt_tree *tree, const struct rt_profile *profile,
                  const struct rt_selection *selection);
/* It also serves as a scope guard. */
void rt_tree_free(struct rt_tree *tree);

/* A depth-first walk, without recursion. All zeros is at the root. */
struct rt_tree_walk {
    uint32_t branch;
    /* Each branch is met twice: on the way down, and again after its children. */
    bool leaving;
};

/* Moves on, into the children of a branch just entered if `descend`. False at the end. */
bool rt_tree_next(const struct rt_tree *tree, struct rt_tree_walk *walk, bool descend);
