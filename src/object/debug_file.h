/*
 * Files that say more about an object than it does itself. Each call gives NULL unless it finds one
 * that provably belongs, and the caller frees the result.
 */
#pragma once

#include "object/debug_search.h"

/* Where an object came from, and so where to look. */
struct rt_debug_origin {
    /* As its process saw it. */
    const char *path;
    /* A process that may have another root than ours, or 0. */
    int pid;
    /* May be NULL. */
    struct rt_debug_search *search;
};

bool rt_object_has_dwarf(struct rt_object *object);

/* By build id or debug link. One with DWARF is preferred to one with only symbols. */
struct rt_object *rt_debug_file_find(struct rt_object *object, struct rt_debug_origin origin);

/* For an object that is not at hand: its debug file, or a copy of the binary itself. */
struct rt_object *rt_debug_file_by_id(const struct rt_build_id *id, struct rt_debug_origin origin);
struct rt_object *rt_binary_by_id(const struct rt_build_id *id, struct rt_debug_origin origin);

/* The file to which dwz has moved what `object` has in common with others. */
struct rt_object *rt_debug_file_shared(struct rt_object *object, struct rt_debug_origin origin);
