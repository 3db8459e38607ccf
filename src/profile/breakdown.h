/* A profile's weight, divided among its functions, modules, source lines, threads or processes. */
#pragma once

#include "profile/tree.h"

enum rt_grain {
    RT_GRAIN_FUNCTION,
    RT_GRAIN_MODULE,
    RT_GRAIN_LINE,
    RT_GRAIN_THREAD,
    RT_GRAIN_PROCESS,
    RT_GRAIN_COUNT
};

#define RT_ROLE_COUNT (RT_EVENT_UNSAMPLED + 1)

/* What does not apply to the grain is empty or 0. The profile lends the strings. */
struct rt_share {
    /* For a line, its function's. */
    const char *name;
    const char *module;
    const char *file;
    uint32_t line;
    /* For a function or a line: the function's entry in the tree. */
    uint32_t entry;
    int32_t pid;
    int32_t tid;
    uint64_t self;
    /* Each stack counts once. */
    uint64_t total;
    /* For a thread or a process: its weight, by the role of the event. */
    uint64_t by_role[RT_ROLE_COUNT];
};

typedef RT_VECTOR(struct rt_share) rt_shares;

/* Fills an empty `shares` with those that have weight, hottest first. `tree` is the selection's. */
int rt_breakdown(const struct rt_profile *profile, const struct rt_selection *selection,
                 const struct rt_tree *tree, enum rt_grain grain, rt_shares *shares);
