/* Everything that holds code, once each, however many processes map it. */
#pragma once

#include <ringtail/record.h>

#include "base/map.h"
#include "object/debug_file.h"
#include "process/recorded.h"

enum rt_module_kind {
    RT_MODULE_FILE, /* the vdso too */
    /* Code without a file. Its addresses are absolute. */
    RT_MODULE_ANONYMOUS,
    RT_MODULE_KERNEL,
};

struct rt_module {
    /* Its index in rt_modules, by which later layers keep their own tables. */
    uint32_t index;
    enum rt_module_kind kind;
    char *path;
    struct rt_build_id build_id;
    /* NULL unless it is a file that was read and is known to be the one mapped. */
    struct rt_object *object;
    /* Why a file has no object, as a negative errno. -ESTALE: the file there is another one. */
    int failure;
    /* The first process seen to map it, whose root may have its debug file, or 0. */
    int pid;
    /* May be NULL. */
    struct rt_debug_search *debug_search;
};

/* For the calls in object/debug_file.h. */
static inline struct rt_debug_origin rt_module_origin(const struct rt_module *module)
{
    return (struct rt_debug_origin){module->path, module->pid, module->debug_search};
}

/* An address in a module's own terms. It has no padding, so arrays of it can be hashed. */
struct rt_code_address {
    struct rt_module *module;
    uint64_t address;
    /* Tells apart the code that has had this address at different times. 0 where code stays put. */
    uint32_t generation;
    /* 1 if no unwind table led to this frame. */
    uint32_t guessed;
};

struct rt_modules {
    RT_VECTOR(struct rt_module *) all;
    /* From a hash of a path and an identity to the module. */
    struct rt_map known;
    struct rt_module *kernel;
    struct rt_module *anonymous;
    /* Stands for addresses in no mapping. */
    struct rt_module *unknown;
    struct rt_debug_search debug_search;
    /* Set if the mappings come from a file, and so say nothing of this machine's processes. */
    const struct rt_recorded *recorded;
};

/* `modules` must be freed even on failure. */
int rt_modules_init(struct rt_modules *modules);
void rt_modules_free(struct rt_modules *modules);

/*
 * Frees the modules that are not `needed`, which is by index, and renumbers the rest in their
 * order. Tables by index must be thinned likewise, first.
 */
int rt_modules_keep(struct rt_modules *modules, const bool *needed);

/* The module of this name that has no file, which is made if it is new. NULL for lack of memory. */
struct rt_module *rt_modules_named(struct rt_modules *modules, enum rt_module_kind kind,
                                   const char *name);

/*
 * The module that a mapping shows. Its file is opened and pinned now, while it is likeliest still
 * to be there. `wall_time` is when it was mapped, in nanoseconds on CLOCK_REALTIME, or for a file's
 * mapping, on that file's clock. Fails only for lack of memory.
 */
int rt_modules_resolve(struct rt_modules *modules, int pid, const struct ringtail_mapping *mapping,
                       uint64_t wall_time, struct rt_module **module);
