#include "profile/breakdown.h"

#include "base/error.h"
#include "base/macros.h"
#include "profile/names.h"

struct divider {
    const struct rt_profile *profile;
    const struct rt_selection *selection;
    const struct rt_tree *tree;
    enum rt_grain grain;
    rt_shares *shares;
    /* From a key to its share's index + 1. */
    struct rt_map known;
    /* By location or by thread: its share. */
    RT_VECTOR(uint32_t) share_of;
};

static void divider_free(struct divider *divider)
{
    rt_map_free(&divider->known);
    rt_vector_free(&divider->share_of);
}

/* The next location or thread belongs to the share with this key. */
static int assign(struct divider *divider, uint64_t a, uint64_t b, struct rt_share share)
{
    uint64_t number = rt_map_get(&divider->known, a, b);
    if (!number) {
        RT_TRY(rt_vector_push(divider->shares, share));
        number = divider->shares->count;
        RT_TRY(rt_map_put(&divider->known, a, b, number));
    }
    return rt_vector_push(&divider->share_of, (uint32_t)number - 1);
}

static int list_functions(const struct rt_tree *tree, rt_shares *shares)
{
    for (uint32_t i = 0; i < tree->entries.count; i++) {
        const struct rt_entry *entry = &tree->entries.items[i];
        if (entry->is_function)
            RT_TRY(rt_vector_push(shares,
                                  (struct rt_share){entry->name, entry->module, "", .entry = i,
                                                    .self = entry->self, .total = entry->total}));
    }
    return 0;
}

static int assign_location(struct divider *divider, const struct rt_location_row *location)
{
    const struct rt_profile *profile = divider->profile;
    const uint32_t index = divider->tree->entry_of_function.items[location->function];
    const struct rt_entry *entry = &divider->tree->entries.items[index];
    if (divider->grain == RT_GRAIN_MODULE) {
        const uint32_t module = profile->functions.items[location->function].module;
        const rt_string path = profile->modules.items[module].path;
        return assign(divider, path, 0,
                      (struct rt_share){entry->module, "", rt_profile_text(profile, path)});
    }
    const uint32_t line = location->file ? location->line : 0;
    const rt_string file = line ? location->file : 0;
    return assign(
        divider, (uint64_t)file << 32 | line, index,
        (struct rt_share){entry->name, entry->module, rt_profile_text(profile, file), line, index});
}

/* `last_stacks` has, for each share, the stack that last added to its total. */
static void add_stack(struct divider *divider, uint32_t leaf, uint64_t weight,
                      uint32_t *last_stacks)
{
    const struct rt_profile *profile = divider->profile;
    struct rt_share *shares = divider->shares->items;
    shares[divider->share_of.items[rt_profile_innermost(profile, leaf)]].self += weight;
    for (uint32_t node = leaf; node; node = profile->nodes.items[node].parent) {
        const uint32_t innermost = rt_profile_innermost(profile, node);
        for (uint32_t at = rt_profile_outermost(profile, innermost); at <= innermost; at++) {
            const uint32_t share = divider->share_of.items[at];
            shares[share].total += last_stacks[share] == leaf ? 0 : weight;
            last_stacks[share] = leaf;
        }
    }
}

static int divide_by_code(struct divider *divider)
{
    const struct rt_profile *profile = divider->profile;
    rt_vector_each(location, &profile->locations)
        RT_TRY(assign_location(divider, location));
    RT_SCOPED_FREE uint64_t *weights = calloc(profile->nodes.count, sizeof *weights);
    RT_SCOPED_FREE uint32_t *last_stacks = calloc(divider->shares->count + 1, sizeof *last_stacks);
    if (!weights || !last_stacks)
        return -ENOMEM;
    for (struct rt_pick pick = {0}; rt_selection_next(profile, divider->selection, &pick);)
        weights[pick.sample->node] += pick.weight;
    for (uint32_t node = 1; divider->share_of.count && node < profile->nodes.count; node++)
        if (weights[node])
            add_stack(divider, node, weights[node], last_stacks);
    return 0;
}

static int divide_by_task(struct divider *divider)
{
    const struct rt_profile *profile = divider->profile;
    RT_SCOPED_FREE uint32_t *mains = rt_profile_main_threads(profile);
    if (!mains)
        return -ENOMEM;
    for (uint32_t i = 0; i < profile->threads.count; i++) {
        const bool whole_process = divider->grain == RT_GRAIN_PROCESS;
        const uint32_t named = whole_process ? mains[i] : i;
        const struct rt_thread_row *thread = &profile->threads.items[named];
        const struct rt_share share = {rt_profile_thread_name(profile, named), "", "",
                                       .pid = thread->pid, .tid = whole_process ? 0 : thread->tid};
        RT_TRY(assign(divider, (uint64_t)(uint32_t)share.pid << 32 | (uint32_t)share.tid,
                      thread->name, share));
    }
    for (struct rt_pick pick = {0};
         divider->share_of.count && rt_selection_next(profile, divider->selection, &pick);) {
        struct rt_share *share =
            &divider->shares->items[divider->share_of.items[pick.sample->thread]];
        const uint32_t role = profile->events.items[pick.sample->event].role;
        share->total = share->self += pick.weight;
        share->by_role[RT_MIN(role, RT_EVENT_UNSAMPLED)] += pick.weight;
    }
    return 0;
}

static int compare_shares(const void *left, const void *right)
{
    const struct rt_share *a = left;
    const struct rt_share *b = right;
    const int orders[] = {
        RT_COMPARE(b->self, a->self), RT_COMPARE(b->total, a->total), strcmp(a->name, b->name),
        strcmp(a->module, b->module), strcmp(a->file, b->file),       RT_COMPARE(a->line, b->line),
        RT_COMPARE(a->pid, b->pid),   RT_COMPARE(a->tid, b->tid),
    };
    for (size_t i = 0; i < RT_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return 0;
}

int rt_breakdown(const struct rt_profile *profile, const struct rt_selection *selection,
                 const struct rt_tree *tree, enum rt_grain grain, rt_shares *shares)
{
    RT_SCOPED(divider_free) struct divider divider = {profile, selection, tree, grain, shares};
    if (grain == RT_GRAIN_FUNCTION)
        RT_TRY(list_functions(tree, shares));
    else
        RT_TRY(grain < RT_GRAIN_THREAD ? divide_by_code(&divider) : divide_by_task(&divider));
    size_t kept = 0;
    rt_vector_each(share, shares)
        if (share->total)
            shares->items[kept++] = *share;
    shares->count = kept;
    rt_vector_sort(shares, compare_shares);
    return 0;
}
