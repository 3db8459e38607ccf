/* Finding the binaries of a recording that was made at another time, and perhaps elsewhere. */
#pragma once

#include <ringtail/record.h>

#include "object/debug_search.h"

/* The kernel's path among build ids. In its mapping, the name of the symbol at `offset` follows. */
#define RT_RECORDED_KERNEL "[kernel.kallsyms]"

/* The build ids that a recording lists by path. All zeros is an empty list. */
struct rt_build_ids {
    RT_VECTOR(struct rt_build_id) all;
    /* From a hash of a path to the index + 1. */
    struct rt_map by_path;
};

/* A path that is listed with two ids has neither. */
int rt_build_ids_add(struct rt_build_ids *ids, const char *path, const struct rt_build_id *id);
/* Its size is 0 if there is none. */
struct rt_build_id rt_build_ids_find(const struct rt_build_ids *ids, const char *path);
void rt_build_ids_free(struct rt_build_ids *ids);

/* Older recordings pad a short id with zeros. */
bool rt_build_id_is_recorded(const struct rt_build_id *id, const struct rt_build_id *recorded);

enum rt_likeness {
    RT_NOT_TOLD,
    RT_SAME,
    RT_OTHER
};

/* What is known of where and when it was made. All is lent. */
struct rt_recorded {
    const struct rt_build_ids *build_ids;
    /* A copy of the root of that machine, or NULL. */
    const char *symfs;
    /* The kernel's release there, or NULL. */
    const char *release;
    /* That kernel was a 32-bit one. */
    bool narrow;
    /* Compared with this machine. */
    enum rt_likeness host;
    /* It is known to be of the kernel that runs here, and so of this vdso. */
    bool of_this_kernel;
    /* On CLOCK_REALTIME, or 0 if unknown: when it was last written, and the records' time 0. */
    uint64_t written;
    uint64_t wall_offset;
    /* Of the first sample, or 0. */
    uint64_t first_time;
};

/* Why a file was not used, beside the errno of opening it. */
#define RT_RECORDED_DIFFERS (-ESTALE)
/* It changed after this mapping, but may be what a later one shows. */
#define RT_RECORDED_TOO_NEW (-ETIME)
#define RT_RECORDED_UNPROVEN (-ENOKEY)

struct rt_recorded_file {
    const struct ringtail_mapping *mapping;
    /* Without " (deleted)". */
    const char *path;
    /* The mapping's own, or else the listed one. */
    const struct rt_build_id *build_id;
    /* The record's. */
    uint64_t time;
};

/* Opens a file only if it is known to be the mapped one, and tells `search` of its debug file. */
int rt_recorded_open(const struct rt_recorded *recorded, const struct rt_recorded_file *file,
                     struct rt_debug_search *search, struct rt_object **object);

#define RT_RECORDED_CACHES 2
/* Writes to PATH_MAX bytes the place of `name` in one of perf's caches. False if there is none. */
bool rt_recorded_cache_path(const struct rt_recorded *recorded, size_t cache,
                            const struct rt_build_id *id, const char *name, char *path);
