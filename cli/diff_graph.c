/* The differential flame graph. Its widths are of both sides together, so what is gone is seen. */
#include <math.h>

#include "diff.h"
#include "export/caveats.h"
#include "export/svg.h"

#define NOISE_COLOUR 0xe2e2e2
/* A change of this many percent gets the full colour. */
#define STEEPEST 50

/* From the faintest to the fullest. Red against blue can be told apart by the colour-blind. */
static const uint32_t colours[][2] = {
    [VERDICT_NOISE] = {NOISE_COLOUR, NOISE_COLOUR},
    [VERDICT_MORE] = {0xfbd0c4, 0xf0705a},
    [VERDICT_LESS] = {0xc9def7, 0x62a2ec},
};

static void describe(void *context, uint32_t branch, struct rt_flame_look *look)
{
    const struct diff *diff = context;
    if (branch == 0) {
        look->colour = NOISE_COLOUR;
        snprintf(look->detail, sizeof look->detail, "%s before, %s after",
                 as_mean(diff, (double)side_weight(&diff->sides[BEFORE])).text,
                 as_mean(diff, (double)side_weight(&diff->sides[AFTER])).text);
        return;
    }
    const struct change *change = &diff->branches[branch];
    const uint32_t *range = colours[change->verdict];
    look->colour =
        rt_colour_between(range[0], range[1], fmin(fabs(change_percent(change)) / STEEPEST, 1));
    snprintf(look->detail, sizeof look->detail, "%s before, %s after: %s, %s",
             as_mean(diff, change->recorded[BEFORE]).text,
             as_mean(diff, change->recorded[AFTER]).text, as_change(change).text,
             verdict_word(diff, change->verdict));
}

static int list_caveats(const struct diff *diff, struct rt_strings *caveats)
{
    char text[1024];
    if (diff->filter) {
        snprintf(text, sizeof text, "This is a selection (%s).", diff->filter);
        rt_strings_add(caveats, text);
    }
    if (has_interference(diff)) {
        snprintf(text, sizeof text,
                 "Page faults, interrupts and being preempted are set aside: %s before, %s after.",
                 as_interference(diff, BEFORE).text, as_interference(diff, AFTER).text);
        rt_strings_add(caveats, text);
    }
    return rt_caveats_list(caveats, &diff->recording->profile);
}

int draw_diff(const struct diff *diff, FILE *file)
{
    const struct rt_profile *profile = &diff->recording->profile;
    char title[512];
    char subtitle[256];
    snprintf(title, sizeof title, "%s against %s", diff->sides[AFTER].path,
             diff->sides[BEFORE].path);
    snprintf(subtitle, sizeof subtitle,
             "%s. Widths are of both together; changes are beyond a drift of %+.1f%%",
             rt_selection_name(profile, &diff->selection), 100 * (diff->scale - 1));
    RT_SCOPED(rt_strings_free) struct rt_strings caveats = {0};
    RT_SCOPED_VECTOR RT_VECTOR(const char *) remarks = {0};
    RT_TRY(list_caveats(diff, &caveats));
    for (const char *text = NULL; (text = rt_strings_next(&caveats, text));)
        RT_TRY(rt_vector_push(&remarks, text));
    RT_TRY(rt_vector_push(&remarks, NULL));
    const struct rt_flame_key legend[] = {
        {colours[VERDICT_MORE][1], verdict_word(diff, VERDICT_MORE)},
        {colours[VERDICT_LESS][1], verdict_word(diff, VERDICT_LESS)},
        {NOISE_COLOUR, "within noise"},
        {0},
    };
    return rt_svg_draw(&(struct rt_flame_graph){.tree = &diff->tree,
                                                .title = title,
                                                .subtitle = subtitle,
                                                .legend = legend,
                                                .remarks = remarks.items,
                                                .describe = describe,
                                                .context = (void *)diff},
                       file);
}
