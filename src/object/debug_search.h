/* Where debug files are looked for, beyond the usual places. */
#pragma once

#include "base/file.h"
#include "object/debuginfod.h"

struct rt_listed_file {
    struct rt_build_id build_id;
    char *path;
};

/* All zeros has no folders and asks no server. */
struct rt_debug_search {
    rt_names folders;
    /* The ELF files below the folders. See rt_debug_search_list(). */
    RT_VECTOR(struct rt_listed_file) files;
    bool listed;
    struct rt_debuginfod *servers;
    /* The first download to fail other than for lack of the file, as a negative errno. */
    int download_failure;
    /* Likewise if a file was passed over for lack of memory or descriptors. */
    int shortage;
};

/* `folders` is NULL or ends in NULL, and is copied. `search` must be freed even on failure. */
int rt_debug_search_init(struct rt_debug_search *search, const char *const *folders,
                         bool debuginfod, struct ringtail_error *error);
/* It also serves as a scope guard. */
void rt_debug_search_free(struct rt_debug_search *search);

/* Fills `files`, the first time. It opens every file, so it is for when no name has led to one. */
void rt_debug_search_list(struct rt_debug_search *search);

/* The ELF file at a path, with `found_at` set, or NULL. Free it. `search` may be NULL. */
struct rt_object *rt_debug_search_try(struct rt_debug_search *search, const char *path);
