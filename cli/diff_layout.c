/* Which amounts a comparison measures. */
#include "diff_tally.h"

/* A region has at least this many samples in a run. */
#define REGION_SAMPLES 60
#define MOST_REGIONS 64

/* From the leaves up, a branch closes a region once enough has gathered under it. */
static int cut_regions(const struct diff *diff, uint32_t *region_of, uint32_t *count)
{
    const struct rt_tree *tree = &diff->tree;
    RT_SCOPED_FREE uint64_t *gathered = calloc(tree->branches.count, sizeof *gathered);
    if (!gathered)
        return -ENOMEM;
    uint64_t samples = 0;
    for (size_t i = 0; i < tree->branches.count; i++)
        samples += gathered[i] = tree->branches.items[i].self_samples;
    const uint64_t enough = RT_MAX(samples / MOST_REGIONS, REGION_SAMPLES * diff->runs.count);
    *count = 1;
    for (size_t i = tree->branches.count - 1; i > 0; i--) {
        if (gathered[i] >= enough)
            region_of[i] = (*count)++;
        else
            gathered[tree->branches.items[i].parent] += gathered[i];
    }
    for (size_t i = 1; i < tree->branches.count; i++)
        if (!region_of[i])
            region_of[i] = region_of[tree->branches.items[i].parent];
    return 0;
}

int layout_make(const struct diff *diff, struct layout *layout)
{
    const size_t entries = diff->tree.entries.count;
    const size_t bodies = 2 * entries + (diff->wants_branches ? diff->tree.branches.count : 0);
    RT_SCOPED_FREE uint32_t *region_of = calloc(diff->tree.branches.count, sizeof *region_of);
    uint32_t regions;
    RT_TRY(region_of ? cut_regions(diff, region_of, &regions) : -ENOMEM);
    *layout = (struct layout){
        entries,           2 * entries, bodies, bodies + entries, bodies + entries + regions,
        RT_TAKE(region_of)};
    return 0;
}
