#include "profile/calls.h"

#include "base/error.h"
#include "base/macros.h"

int rt_tree_calls(const struct rt_tree *tree, rt_edges *calls)
{
    RT_SCOPED(rt_map_free) struct rt_map known = {0};
    /* How often each call is on the path from the root. No two first appear at one branch. */
    RT_SCOPED_FREE uint32_t *open = calloc(tree->branches.count, sizeof *open);
    if (!open)
        return -ENOMEM;
    for (struct rt_tree_walk walk = {0}; rt_tree_next(tree, &walk, true);) {
        const struct rt_branch *branch = &tree->branches.items[walk.branch];
        if (branch->parent == 0)
            continue;
        const struct rt_edge call = {tree->branches.items[branch->parent].entry, branch->entry};
        uint64_t number = rt_map_get(&known, call.caller, call.callee);
        if (!number) {
            RT_TRY(rt_vector_push(calls, call));
            number = calls->count;
            RT_TRY(rt_map_put(&known, call.caller, call.callee, number));
        }
        if (walk.leaving)
            open[number - 1]--;
        else if (open[number - 1]++ == 0)
            calls->items[number - 1].total += branch->total;
    }
    return 0;
}
