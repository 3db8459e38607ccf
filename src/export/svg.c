#include "export/svg.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "export/caveats.h"
#include "export/facts.h"
#include "export/figure.h"

/* Each kind of frame has a range, in which a name always has the same place. */
static const uint32_t user_colours[] = {0xfb9f6b, 0xfbd96b};
static const uint32_t kernel_colours[] = {0x8fd3a0, 0xc6e59a};
static const uint32_t blocked_colours[] = {0x8fb8f5, 0xb5dcf7};
#define LABEL_COLOUR 0xdedbd8
#define TRUNCATED_COLOUR 0xf5a3b0

struct picture {
    const struct rt_export *export;
    struct rt_tree tree;
    /* By branch: how many samples are in its total, and how much of that total is blocked. */
    uint64_t *samples;
    uint64_t *blocked;
    bool has_kernel;
};

static void picture_free(struct picture *picture)
{
    rt_tree_free(&picture->tree);
    free(picture->samples);
    free(picture->blocked);
}

static uint64_t hash_of(const struct rt_tree *tree, uint32_t branch)
{
    const struct rt_entry *entry = &tree->entries.items[tree->branches.items[branch].entry];
    return XXH3_64bits_withSeed(entry->name, strlen(entry->name),
                                entry->kernel + 2 * (uint64_t)entry->is_function);
}

/* The tree of the selection's event alone is a part of the picture's. */
static int measure_blocked(struct picture *picture, struct rt_selection selection)
{
    const struct rt_tree *tree = &picture->tree;
    RT_SCOPED(rt_tree_free) struct rt_tree waits = {0};
    selection.view = RT_VIEW_CPU;
    RT_TRY(rt_tree_build(&waits, picture->export->profile, &selection));
    RT_SCOPED(rt_map_free) struct rt_map children = {0};
    for (uint32_t i = 1; i < tree->branches.count; i++)
        RT_TRY(rt_map_put(&children, tree->branches.items[i].parent, hash_of(tree, i), i));
    RT_SCOPED_FREE uint32_t *twins = calloc(waits.branches.count, sizeof *twins);
    if (!twins)
        return -ENOMEM;
    for (uint32_t i = 1; i < waits.branches.count; i++) {
        const struct rt_branch *wait = &waits.branches.items[i];
        twins[i] = (uint32_t)rt_map_get(&children, twins[wait->parent], hash_of(&waits, i));
        picture->blocked[twins[i]] = wait->total;
    }
    picture->blocked[0] = waits.branches.items[0].total;
    return 0;
}

static int measure(struct picture *picture)
{
    struct rt_selection selection = picture->export->selection;
    selection.by_thread_name = true;
    RT_TRY(rt_tree_build(&picture->tree, picture->export->profile, &selection));
    const struct rt_tree *tree = &picture->tree;
    picture->samples = calloc(tree->branches.count, sizeof *picture->samples);
    picture->blocked = calloc(tree->branches.count, sizeof *picture->blocked);
    if (!picture->samples || !picture->blocked)
        return -ENOMEM;
    /* A child comes after its parent. */
    for (size_t i = tree->branches.count - 1; i > 0; i--) {
        const struct rt_branch *branch = &tree->branches.items[i];
        picture->samples[i] += branch->self_samples;
        picture->samples[branch->parent] += picture->samples[i];
        picture->has_kernel |= tree->entries.items[branch->entry].kernel;
    }
    picture->samples[0] += tree->branches.items[0].self_samples;
    const struct rt_profile *profile = picture->export->profile;
    for (selection.event = 0; selection.event < profile->events.count; selection.event++)
        if (selection.view != RT_VIEW_CPU &&
            profile->events.items[selection.event].role == RT_EVENT_BLOCKED)
            return measure_blocked(picture, selection);
    return 0;
}

static uint32_t shade(const uint32_t range[2], uint64_t hash)
{
    return rt_colour_between(range[0], range[1], (double)(hash & 0xff) / 0xff);
}

static uint32_t colour_of(const struct picture *picture, uint32_t index)
{
    const struct rt_branch *branch = &picture->tree.branches.items[index];
    if (index == 0)
        return LABEL_COLOUR;
    const struct rt_entry *entry = &picture->tree.entries.items[branch->entry];
    if (!entry->is_function)
        return rt_equal(entry->name, RT_TRUNCATED_NAME) ? TRUNCATED_COLOUR : LABEL_COLOUR;
    const bool waits = picture->blocked[index] > branch->total / 2;
    return shade(waits           ? blocked_colours
                 : entry->kernel ? kernel_colours
                                 : user_colours,
                 hash_of(&picture->tree, index));
}

/* "12 samples, 12.0 ms". Waits come in pieces, so their views leave the count out. */
static void describe_amount(const struct picture *picture, uint32_t branch, char *text, size_t size)
{
    const struct rt_export *export = picture->export;
    const uint64_t weight = picture->tree.branches.items[branch].total;
    const uint64_t samples = picture->samples[branch];
    const bool is_time =
        rt_selection_unit(export->profile, &export->selection) == RT_UNIT_NANOSECONDS;
    const struct figure amount = is_time ? rt_figure_duration(weight) : rt_figure_grouped(weight);
    const struct figure count = rt_figure_grouped(samples);
    const char *plural = samples == 1 ? "" : "s";
    if (rt_selection_has_waits(export->profile, &export->selection))
        snprintf(text, size, "%s", amount.text);
    else if (!is_time && weight == samples)
        snprintf(text, size, "%s sample%s", count.text, plural);
    else
        snprintf(text, size, "%s sample%s, %s%s", count.text, plural, amount.text,
                 is_time ? "" : " counted");
}

static void describe(void *context, uint32_t branch, struct rt_flame_look *look)
{
    const struct picture *picture = context;
    const struct rt_branch *branches = picture->tree.branches.items;
    const char *module = branch ? picture->tree.entries.items[branches[branch].entry].module : "";
    char amount[96];
    char blocked[48] = "";
    describe_amount(picture, branch, amount, sizeof amount);
    if (picture->blocked[branch])
        snprintf(blocked, sizeof blocked, ", blocked %s",
                 rt_figure_duration(picture->blocked[branch]).text);
    look->colour = colour_of(picture, branch);
    const int length =
        snprintf(look->detail, sizeof look->detail, "%s, %s%s", amount,
                 rt_figure_share(branches[branch].total, branches[0].total).text, blocked);
    if (*module)
        snprintf(look->detail + length, sizeof look->detail - (size_t)length, ", in %s", module);
}

int rt_export_svg(const struct rt_export *export, FILE *file)
{
    const struct rt_profile *profile = export->profile;
    RT_SCOPED(picture_free) struct picture picture = {.export = export};
    RT_TRY(measure(&picture));

    RT_SCOPED(rt_strings_free) struct rt_strings caveats = {0};
    RT_SCOPED_VECTOR RT_VECTOR(const char *) remarks = {0};
    RT_TRY(rt_caveats_list(&caveats, profile));
    for (const char *text = NULL; (text = rt_strings_next(&caveats, text));)
        RT_TRY(rt_vector_push(&remarks, text));
    RT_TRY(rt_vector_push(&remarks, NULL));

    struct rt_flame_key legend[5] = {{shade(user_colours, 0x80), "user"}};
    size_t keys = 1;
    if (picture.has_kernel)
        legend[keys++] = (struct rt_flame_key){shade(kernel_colours, 0x80), "kernel"};
    if (rt_profile_truncated(profile))
        legend[keys++] = (struct rt_flame_key){TRUNCATED_COLOUR, "truncated"};
    if (picture.blocked[0])
        legend[keys] = (struct rt_flame_key){shade(blocked_colours, 0x80), "mostly blocked"};

    char amount[96];
    char subtitle[256];
    describe_amount(&picture, 0, amount, sizeof amount);
    snprintf(subtitle, sizeof subtitle, "%.128s: %s",
             rt_selection_name(profile, &export->selection), amount);
    const struct rt_flame_graph graph = {
        .tree = &picture.tree,
        .title = rt_title_of(profile),
        .subtitle = subtitle,
        .legend = legend,
        .remarks = remarks.items,
        .describe = describe,
        .context = &picture,
    };
    return rt_svg_draw(&graph, file);
}
