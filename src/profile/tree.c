#include "profile/tree.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/pages.h"
#include "base/sort.h"
#include "profile/budget.h"

/* The branch that a node last led to, and the branch that its stack hung under then, + 1. */
struct memo {
    uint32_t branch;
    uint32_t base;
};

struct builder {
    struct rt_tree *tree;
    const struct rt_profile *profile;
    const struct rt_selection *selection;
    /* From a hash of an entry to its index + 1. */
    struct rt_map entries;
    /* From a parent and an entry to the branch. Most have one child, so the first is not here. */
    struct rt_map children;
    /* By thread row: the branch of its name, or 0. */
    uint32_t *thread_branches;
    /* By node. */
    struct memo *memos;
    RT_VECTOR(uint32_t) path;
    uint64_t frames_placed;
};

static void builder_free(struct builder *builder)
{
    rt_map_free(&builder->entries);
    rt_map_free(&builder->children);
    free(builder->thread_branches);
    free(builder->memos);
    rt_vector_free(&builder->path);
}

static int find_entry(struct builder *builder, struct rt_entry entry, uint32_t *index)
{
    const char *module = builder->selection->by_module ? entry.module : "";
    uint64_t seed =
        XXH3_64bits(module, strlen(module)) + entry.kernel + 2 * (uint64_t)entry.is_function;
    XXH128_hash_t key = XXH3_128bits_withSeed(entry.name, strlen(entry.name), seed);
    uint64_t known = rt_map_get(&builder->entries, key.low64, key.high64);
    if (!known) {
        RT_TRY(rt_vector_push(&builder->tree->entries, entry));
        known = builder->tree->entries.count;
        RT_TRY(rt_map_put(&builder->entries, key.low64, key.high64, known));
    }
    *index = (uint32_t)known - 1;
    return 0;
}

/* A module goes by the last part of its path, unless that of another path is the same. */
static int name_modules(const struct rt_profile *profile, const char **names)
{
    RT_SCOPED(rt_map_free) struct rt_map first_named = {0};
    const struct rt_module_row *modules = profile->modules.items;
    RT_SCOPED_FREE uint32_t *firsts = calloc(profile->modules.count + 1, sizeof *firsts);
    RT_SCOPED_FREE bool *shared = calloc(profile->modules.count + 1, sizeof *shared);
    if (!firsts || !shared)
        return -ENOMEM;
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        names[i] = rt_profile_module_name(profile, i);
        const XXH128_hash_t key = XXH3_128bits(names[i], strlen(names[i]));
        const uint64_t known = rt_map_get(&first_named, key.low64, key.high64);
        firsts[i] = known ? (uint32_t)known - 1 : i;
        shared[firsts[i]] |= modules[firsts[i]].path != modules[i].path;
        RT_TRY(rt_map_put(&first_named, key.low64, key.high64, (uint64_t)firsts[i] + 1));
    }
    for (uint32_t i = 0; i < profile->modules.count; i++)
        if (shared[firsts[i]])
            names[i] = rt_profile_text(profile, modules[i].path);
    return 0;
}

static int list_functions(struct builder *builder)
{
    const struct rt_profile *profile = builder->profile;
    RT_SCOPED_FREE const char **module_names = calloc(profile->modules.count + 1, sizeof(char *));
    if (!module_names)
        return -ENOMEM;
    RT_TRY(name_modules(profile, module_names));
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        uint32_t module = profile->functions.items[i].module;
        const struct rt_entry entry = {
            .name = rt_profile_label(profile, i),
            .module = module_names[module],
            .kernel = profile->modules.items[module].flags & RT_MODULE_IS_KERNEL,
            .is_function = true,
        };
        uint32_t index;
        RT_TRY(find_entry(builder, entry, &index));
        RT_TRY(rt_vector_push(&builder->tree->entry_of_function, index));
    }
    return 0;
}

/* Moves `*branch` to its child for `entry`. */
static int descend(struct builder *builder, uint32_t *branch, uint32_t entry)
{
    if (!rt_budget_allows_tree(builder->profile, builder->tree->branches.count,
                               ++builder->frames_placed))
        return -E2BIG;
    __auto_type branches = &builder->tree->branches;
    const uint32_t first = branches->items[*branch].first_child;
    uint32_t child = first;
    if (first && branches->items[first].entry != entry)
        child = (uint32_t)rt_map_get(&builder->children, *branch, entry);
    if (!child) {
        child = (uint32_t)branches->count;
        RT_TRY(rt_vector_push(branches, (struct rt_branch){.entry = entry, .parent = *branch}));
        if (first)
            RT_TRY(rt_map_put(&builder->children, *branch, entry, child));
        else
            branches->items[*branch].first_child = child;
    }
    *branch = child;
    return 0;
}

static int descend_by_name(struct builder *builder, uint32_t *branch, const char *name)
{
    uint32_t entry;
    RT_TRY(find_entry(builder, (struct rt_entry){.name = name, .module = ""}, &entry));
    return descend(builder, branch, entry);
}

static int find_base(struct builder *builder, const struct rt_sample_row *sample, uint32_t *branch)
{
    const struct rt_profile *profile = builder->profile;
    /* Folded text has no threads, and must come out as it went in. */
    const bool has_thread = rt_profile_has_threads(profile) || !sample->node;
    uint32_t *of_thread = &builder->thread_branches[sample->thread];
    if (builder->selection->by_thread_name && has_thread && !*of_thread)
        RT_TRY(
            descend_by_name(builder, of_thread, rt_profile_thread_name(profile, sample->thread)));
    *branch = has_thread ? *of_thread : 0;
    return rt_stack_is_truncated(sample->end) ? descend_by_name(builder, branch, "[truncated]") : 0;
}

static int add_sample(struct builder *builder, const struct rt_sample_row *sample, uint64_t weight)
{
    const struct rt_profile *profile = builder->profile;
    uint32_t branch;
    RT_TRY(find_base(builder, sample, &branch));
    const uint32_t base = branch + 1;

    /* Only the frames below the deepest node that has been placed before need looking up. */
    uint32_t node = sample->node;
    for (; node && builder->memos[node].base != base; node = profile->nodes.items[node].parent)
        RT_TRY(rt_vector_push(&builder->path, node));
    if (node)
        branch = builder->memos[node].branch;
    while (builder->path.count) {
        node = builder->path.items[--builder->path.count];
        const uint32_t innermost = rt_profile_innermost(profile, node);
        for (uint32_t at = rt_profile_outermost(profile, innermost); at <= innermost; at++)
            RT_TRY(descend(
                builder, &branch,
                builder->tree->entry_of_function.items[profile->locations.items[at].function]));
        builder->memos[node] = (struct memo){branch, base};
    }
    builder->tree->branches.items[branch].self += weight;
    builder->tree->branches.items[branch].self_samples += rt_sample_count(sample);
    return rt_vector_push(&builder->tree->leaves, branch);
}

static int add_samples(struct builder *builder)
{
    for (struct rt_pick pick = {0}; rt_selection_next(builder->profile, builder->selection, &pick);)
        RT_TRY(add_sample(builder, pick.sample, pick.weight));
    return 0;
}

struct ranked {
    uint64_t total;
    uint32_t branch;
};

static int link_branches(struct rt_tree *tree)
{
    struct rt_branch *branches = tree->branches.items;
    RT_SCOPED_VECTOR RT_VECTOR(struct ranked) order = {0};
    /* A child always comes after its parent. */
    for (uint32_t i = (uint32_t)tree->branches.count - 1; i > 0; i--) {
        branches[i].total += branches[i].self;
        branches[branches[i].parent].total += branches[i].total;
        branches[branches[i].parent].first_child = 0;
        RT_TRY(rt_vector_push(&order, (struct ranked){branches[i].total, i}));
    }
    branches[0].total += branches[0].self;
    RT_TRY(rt_vector_sort_by(&order, total));
    rt_vector_each(ranked, &order) {
        struct rt_branch *parent = &branches[branches[ranked->branch].parent];
        branches[ranked->branch].next_sibling = parent->first_child;
        parent->first_child = ranked->branch;
    }
    return 0;
}

static int total_entries(struct rt_tree *tree)
{
    /* How often each entry is on the path from the root. */
    RT_SCOPED_FREE uint32_t *open = calloc(tree->entries.count + 1, sizeof *open);
    if (!open)
        return -ENOMEM;
    for (struct rt_tree_walk walk = {0}; rt_tree_next(tree, &walk, true);) {
        const struct rt_branch *branch = &tree->branches.items[walk.branch];
        struct rt_entry *entry = &tree->entries.items[branch->entry];
        if (walk.leaving) {
            open[branch->entry]--;
            continue;
        }
        entry->self += branch->self;
        if (open[branch->entry]++ == 0)
            entry->total += branch->total;
    }
    return 0;
}

int rt_tree_build(struct rt_tree *tree, const struct rt_profile *profile,
                  const struct rt_selection *selection)
{
    *tree = (struct rt_tree){0};
    RT_SCOPED(builder_free)
    struct builder builder = {
        .tree = tree,
        .profile = profile,
        .selection = selection,
        .thread_branches = calloc(profile->threads.count + 1, sizeof(uint32_t)),
        .memos = calloc(profile->nodes.count, sizeof(struct memo)),
    };
    if (!builder.thread_branches || !builder.memos)
        return -ENOMEM;
    rt_pages_prepare(builder.memos, profile->nodes.count * sizeof *builder.memos);
    RT_TRY(rt_vector_push(&tree->branches, (struct rt_branch){0}));
    RT_TRY(list_functions(&builder));
    RT_TRY(add_samples(&builder));
    RT_TRY(link_branches(tree));
    return total_entries(tree);
}

void rt_tree_free(struct rt_tree *tree)
{
    rt_vector_free(&tree->entries);
    rt_vector_free(&tree->branches);
    rt_vector_free(&tree->leaves);
    rt_vector_free(&tree->entry_of_function);
}

bool rt_tree_next(const struct rt_tree *tree, struct rt_tree_walk *walk, bool descend)
{
    const struct rt_branch *at = &tree->branches.items[walk->branch];
    if (!walk->leaving && descend && at->first_child)
        walk->branch = at->first_child;
    else if (!walk->leaving)
        walk->leaving = true;
    else if (at->next_sibling)
        *walk = (struct rt_tree_walk){.branch = at->next_sibling};
    else
        walk->branch = at->parent;
    return walk->branch != 0;
}
