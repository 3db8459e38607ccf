#include "recorder/stacks.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"

static int intern_module(struct rt_stacks *stacks, const struct rt_module *module, uint32_t *index)
{
    struct rt_profile *profile = stacks->locations.profile;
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

static uint64_t key_of(struct rt_code_address code)
{
    return (uint64_t)code.generation << 32 | code.module->index << 1 | code.guessed;
}

static int add_location(struct rt_stacks *stacks, struct rt_code_address code,
                        const struct rt_naming *naming, uint32_t *index)
{
    uint32_t module;
    RT_TRY(intern_module(stacks, code.module, &module));
    RT_TRY(rt_locations_add(&stacks->locations, module, code.address, naming,
                            code.guessed ? RT_LOCATION_GUESSED : 0, index));
    return rt_map_put(&stacks->located, code.address, key_of(code), *index + UINT64_C(1));
}

int rt_stacks_place(struct rt_stacks *stacks, struct rt_code_address *code,
                    const struct rt_naming *naming, uint32_t *location)
{
    code->generation = ++stacks->generation;
    return add_location(stacks, *code, naming, location);
}

static int find_name(struct rt_stacks *stacks, struct rt_code_address code)
{
    if (code.module->kind != RT_MODULE_KERNEL)
        return rt_namer_find(&stacks->namer, code, &stacks->naming);
    const struct rt_loaded_symbol symbol = rt_kernel_names_find(&stacks->kernel, code.address);
    return rt_naming_reset(
        &stacks->naming, symbol.start,
        (struct rt_source_frame){symbol.name, symbol.name ? strlen(symbol.name) : 0});
}

static int intern_location(struct rt_stacks *stacks, struct rt_code_address code, uint32_t *index)
{
    const uint64_t known = rt_map_get(&stacks->located, code.address, key_of(code));
    if (known) {
        *index = (uint32_t)known - 1;
        return 0;
    }
    RT_TRY(find_name(stacks, code));
    return add_location(stacks, code, &stacks->naming, index);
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
                     const rt_frames *frames, size_t shared)
{
    struct rt_profile *profile = stacks->locations.profile;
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
    /* What a new stack needs is fetched while we wait to learn whether this one is new. */
    rt_map_prefetch(&stacks->nodes, hash.low64, hash.high64);
    struct rt_recent_stack *recent = &stacks->recent[(unsigned)tid % RT_RECENT_STACKS];
    const size_t shared = shared_frames(&recent->frames, frames);
    for (size_t i = 0; i < frames->count - shared; i++)
        rt_map_prefetch(&stacks->located, frames->items[i].address, key_of(frames->items[i]));
    *node = (uint32_t)rt_map_get(&stacks->nodes, hash.low64, hash.high64);
    if (*node)
        return 0;
    RT_TRY(add_stack(stacks, recent, frames, shared));
    *node = recent->node;
    return rt_map_put(&stacks->nodes, hash.low64, hash.high64, *node);
}

bool rt_stacks_use_module(const struct rt_stacks *stacks, const struct rt_module *module)
{
    return rt_map_get(&stacks->modules, module->index, 0);
}

void rt_stacks_end_profile(struct rt_stacks *stacks)
{
    rt_map_free(&stacks->nodes);
    rt_map_free(&stacks->located);
    rt_locations_free(&stacks->locations);
    rt_map_free(&stacks->modules);
    if (!rt_kernel_names_are_overdue(&stacks->kernel))
        stacks->kernel.shortage = 0;
    for (size_t i = 0; i < RT_RECENT_STACKS; i++) {
        rt_vector_free(&stacks->recent[i].frames);
        stacks->recent[i].node = 0;
    }
}

void rt_stacks_free(struct rt_stacks *stacks)
{
    rt_stacks_end_profile(stacks);
    rt_namer_free(&stacks->namer);
    rt_kernel_names_free(&stacks->kernel);
    rt_naming_free(&stacks->naming);
}
