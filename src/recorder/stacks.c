#include "recorder/stacks.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "symbol/demangle.h"

static int intern_module(struct rt_stacks *stacks, const struct rt_module *module, uint32_t *index)
{
    struct rt_profile *profile = stacks->profile;
    uint64_t known = rt_map_get(&stacks->modules, module->index, 0);
    if (!known) {
        char build_id[2 * RT_BUILD_ID_LIMIT + 1];
        rt_build_id_format(&module->build_id, build_id);
        struct rt_module_row row = {
            .flags = (module->kind == RT_MODULE_KERNEL ? RT_MODULE_IS_KERNEL : 0) |
                     (module->failure ? RT_MODULE_HAS_OFFSETS : 0),
        };
        RT_TRY(rt_profile_intern(profile, module->path, &row.path));
        RT_TRY(rt_profile_intern(profile, build_id, &row.build_id));
        RT_TRY(rt_vector_push(&profile->modules, row));
        known = profile->modules.count;
        RT_TRY(rt_map_put(&stacks->modules, module->index, 0, known));
    }
    *index = (uint32_t)known - 1;
    return 0;
}

static int intern_names(struct rt_profile *profile, const struct rt_function_name *name,
                        struct rt_function_row *row)
{
    RT_SCOPED_FREE char *symbol = strndup(name->symbol, name->symbol_length);
    if (!symbol)
        return -ENOMEM;
    RT_SCOPED_FREE char *demangled = rt_demangle(symbol);
    RT_TRY(rt_profile_intern(profile, symbol, &row->symbol));
    return rt_profile_intern(profile, demangled ? demangled : symbol, &row->name);
}

static int intern_function(struct rt_stacks *stacks, const struct rt_module *module,
                           const struct rt_function_name *name, uint32_t *index)
{
    struct rt_profile *profile = stacks->profile;
    /* Named and unnamed code can claim one start, where a symbol is shorter than its function. */
    const uint64_t key = 2 * (uint64_t)module->index + !name->symbol;
    uint64_t known = rt_map_get(&stacks->functions, name->start, key);
    if (!known) {
        struct rt_function_row row = {.address = name->start};
        RT_TRY(intern_module(stacks, module, &row.module));
        if (name->symbol)
            RT_TRY(intern_names(profile, name, &row));
        RT_TRY(rt_vector_push(&profile->functions, row));
        known = profile->functions.count;
        RT_TRY(rt_map_put(&stacks->functions, name->start, key, known));
    }
    *index = (uint32_t)known - 1;
    return 0;
}

static int intern_location(struct rt_stacks *stacks, struct rt_code_address code, uint32_t *index)
{
    uint64_t known = rt_map_get(&stacks->locations, code.address, (uintptr_t)code.module);
    if (!known) {
        struct rt_function_name name;
        RT_TRY(rt_namer_find(&stacks->namer, code, &name));
        struct rt_location_row row = {.offset = code.address - name.start};
        RT_TRY(intern_function(stacks, code.module, &name, &row.function));
        RT_TRY(rt_vector_push(&stacks->profile->locations, row));
        known = stacks->profile->locations.count;
        RT_TRY(rt_map_put(&stacks->locations, code.address, (uintptr_t)code.module, known));
    }
    *index = (uint32_t)known - 1;
    return 0;
}

/* How many frames two stacks have in common, from the root. */
static size_t shared_frames(const rt_frames *a, const rt_frames *b)
{
    size_t shared = 0;
    while (shared < a->count && shared < b->count &&
           memcmp(&a->items[a->count - 1 - shared], &b->items[b->count - 1 - shared],
                  sizeof *a->items) == 0)
        shared++;
    return shared;
}

static int add_stack(struct rt_stacks *stacks, struct rt_recent_stack *recent,
                     const rt_frames *frames)
{
    struct rt_profile *profile = stacks->profile;
    const size_t shared = shared_frames(&recent->frames, frames);
    struct rt_node_row row = {.parent = recent->node};
    for (size_t depth = recent->frames.count; depth > shared; depth--)
        row.parent = profile->nodes.items[row.parent].parent;
    for (size_t i = frames->count - shared; i > 0; i--) {
        RT_TRY(intern_location(stacks, frames->items[i - 1], &row.location));
        RT_TRY(profile->nodes.count < UINT32_MAX ? rt_vector_push(&profile->nodes, row) : -ENOMEM);
        row.parent = (uint32_t)profile->nodes.count - 1;
    }
    RT_TRY(rt_vector_reserve(&recent->frames, frames->count - shared));
    memcpy(recent->frames.items, frames->items, frames->count * sizeof *frames->items);
    recent->frames.count = frames->count;
    recent->node = row.parent;
    return 0;
}

int rt_stacks_intern(struct rt_stacks *stacks, int tid, const rt_frames *frames, uint32_t *node)
{
    *node = 0;
    if (frames->count == 0)
        return 0;
    XXH128_hash_t hash = XXH3_128bits(frames->items, frames->count * sizeof *frames->items);
    *node = (uint32_t)rt_map_get(&stacks->nodes, hash.low64, hash.high64);
    if (*node)
        return 0;
    struct rt_recent_stack *recent = &stacks->recent[(unsigned)tid % RT_RECENT_STACKS];
    RT_TRY(add_stack(stacks, recent, frames));
    *node = recent->node;
    return rt_map_put(&stacks->nodes, hash.low64, hash.high64, *node);
}

bool rt_stacks_use_module(const struct rt_stacks *stacks, const struct rt_module *module)
{
    return rt_map_get(&stacks->modules, module->index, 0);
}

void rt_stacks_free(struct rt_stacks *stacks)
{
    rt_namer_free(&stacks->namer);
    rt_map_free(&stacks->nodes);
    rt_map_free(&stacks->locations);
    rt_map_free(&stacks->functions);
    rt_map_free(&stacks->modules);
    for (size_t i = 0; i < RT_RECENT_STACKS; i++)
        rt_vector_free(&stacks->recent[i].frames);
}
