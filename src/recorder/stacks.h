/* Turns frames into a profile's nodes, locations and functions, naming each address once. */
#pragma once

#include "recorder/locations.h"
#include "symbol/kernel.h"
#include "symbol/namer.h"
#include "unwind/unwind.h"

#define RT_RECENT_STACKS 64

struct rt_recent_stack {
    rt_frames frames;
    uint32_t node;
};

/*
 * A table with an entry for every frame of every stack grows to millions of entries and is most of
 * a recorder's cost. So only whole stacks are looked up, by their hash, and a new one reuses the
 * nodes that it shares with the last new stack of its thread.
 */
struct rt_stacks {
    struct rt_locations locations;
    struct rt_namer namer;
    struct rt_kernel_names kernel;
    struct rt_naming naming;
    /* The last that rt_stacks_place() gave out. */
    uint32_t generation;
    /* From a stack's hash to its node. */
    struct rt_map nodes;
    /* Each gives a row's index + 1. */
    struct rt_map located;
    struct rt_map modules;
    /* By a hash of the tid. Threads that collide only share less. */
    struct rt_recent_stack recent[RT_RECENT_STACKS];
};

int rt_stacks_intern(struct rt_stacks *stacks, int tid, const rt_frames *frames, uint32_t *node);

/*
 * Adds a location for code that the caller has named itself, and gives `code` a new generation,
 * under which frames find that location.
 */
int rt_stacks_place(struct rt_stacks *stacks, struct rt_code_address *code,
                    const struct rt_naming *naming, uint32_t *location);

/* Whether any stack so far has had a frame in this module. */
bool rt_stacks_use_module(const struct rt_stacks *stacks, const struct rt_module *module);

/* Forgets the profile's rows, and keeps what has been read of files and of the kernel. */
void rt_stacks_end_profile(struct rt_stacks *stacks);

void rt_stacks_free(struct rt_stacks *stacks);
