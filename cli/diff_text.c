/* diff, for people. */
#include <math.h>

#include "diff.h"
#include "quality.h"
#include "table.h"

static void print_side(const struct diff *diff, unsigned index)
{
    const struct diff_side *side = &diff->sides[index];
    const uint64_t samples = side->outcome.kept.samples;
    print_label(stdout, index == BEFORE ? "before" : "after");
    print_name(stdout, side->path);
    printf(": %s", as_mean(diff, (double)side_weight(side)).text);
    if (side->files.count > 1)
        printf(", the mean of %zu runs", side->files.count);
    if (diff->selection.view == RT_VIEW_CPU)
        printf(" (%s sample%s)", grouped(samples).text, plural(samples));
    if (side->lost)
        printf("; %s record%s lost", grouped(side->lost).text, plural(side->lost));
    putchar('\n');
}

static struct figure as_left_out(const struct diff_side *side)
{
    const struct selection_outcome *outcome = &side->outcome;
    return as_share(outcome->whole.weight - outcome->kept.weight - outcome->interference,
                    outcome->whole.weight);
}

static void print_heading(const struct diff *diff)
{
    const struct rt_profile *profile = &diff->recording->profile;
    const struct style style = style_of(stdout);
    fputs(style.bold, stdout);
    print_name(stdout, rt_selection_name(profile, &diff->selection));
    printf("%s, before and after%s\n", diff->selection.view == RT_VIEW_CPU ? "" : " time",
           style.plain);
    print_side(diff, BEFORE);
    print_side(diff, AFTER);
    if (diff->filter) {
        print_label(stdout, "selected");
        print_name(stdout, diff->filter);
        printf("; leaves out %s before, %s after\n", as_left_out(&diff->sides[BEFORE]).text,
               as_left_out(&diff->sides[AFTER]).text);
    }
    if (has_interference(diff)) {
        print_label(stdout, "set aside");
        printf("%s before, %s after: page faults, interrupts%s\n",
               as_interference(diff, BEFORE).text, as_interference(diff, AFTER).text,
               diff->selection.view == RT_VIEW_CPU ? "" : ", being preempted");
    }
    print_label(stdout, "drift");
    if (diff->absolute)
        puts("not allowed for (--absolute)");
    else if (fabs(diff->scale - 1) < 0.0005)
        puts("none");
    else
        printf("%+.1f%% in the typical function; changes are beyond that\n",
               100 * (diff->scale - 1));
    print_quality(stdout, profile);
}

static void add_row(struct table *table, const struct diff *diff, const struct change *change,
                    const struct rt_entry *entry)
{
    char text[64];
    table_add_cell(table, as_mean(diff, change->recorded[BEFORE]).text);
    table_add_cell(table, as_mean(diff, change->recorded[AFTER]).text);
    table_add_cell(table, as_change(change).text);
    if (change->recorded[BEFORE] > 0)
        snprintf(text, sizeof text, "%.0f%%", ceil(100 * change->noise / change->recorded[BEFORE]));
    table_add_cell(table, change->recorded[BEFORE] > 0 ? text : as_mean(diff, change->noise).text);
    snprintf(text, sizeof text, "%s%s", verdict_word(diff, change->verdict),
             change->fails ? ", FAILS" : "");
    table_add_cell(table, text);
    table_add_cell(table, entry->name);
    table_add_cell(table, entry->module);
}

/* Every function with a self has a row; a total has one only if it adds to what those tell. */
static int print_changes(const struct diff *diff, const struct change *changes, size_t limit)
{
    const bool selves = changes == diff->selves;
    RT_SCOPED_VECTOR diff_order order = {0};
    RT_TRY(diff_rank(diff, changes, &order));
    RT_SCOPED(table_free) struct table table = {0};
    table_add_figures(&table, selves ? "Self before" : "Total before", strlen("Total before"));
    table_add_figures(&table, "After", 8);
    table_add_figures(&table, "Change", 7);
    table_add_figures(&table, "Noise", 7);
    table_add_column(&table, (struct table_column){"Verdict", .is_name = true});
    table_add_function_columns(&table, "Function");
    size_t rows = 0;
    size_t hidden = 0;
    size_t hidden_changes = 0;
    rt_vector_each(index, &order) {
        const struct change *change = &changes[*index];
        const struct rt_entry *entry = &diff->tree.entries.items[*index];
        if (selves ? !entry->self : change->verdict == VERDICT_NOISE || change->explained)
            continue;
        if (rows++ < limit || change->fails) {
            add_row(&table, diff, change, entry);
            continue;
        }
        hidden++;
        hidden_changes += change->verdict != VERDICT_NOISE;
    }
    if (rows)
        table_print(&table);
    if (hidden)
        printf("  and %s more, %s of them beyond noise; -n 0 lists all\n", grouped(hidden).text,
               hidden_changes ? grouped(hidden_changes).text : "none");
    return 0;
}

/* A pass means little if the noise is above the threshold, so that is said too. */
static void print_pass(const struct diff *diff)
{
    double covered = 0;
    for (size_t i = 0; i < diff->tree.entries.count; i++) {
        const struct change *self = &diff->selves[i];
        if (100 * self->noise <= diff->threshold_percent * self->recorded[BEFORE])
            covered += self->recorded[BEFORE];
    }
    const uint64_t whole = side_weight(&diff->sides[BEFORE]);
    const uint64_t blind = rt_subtract_or_zero(whole, whole_weight(covered));
    printf("Passed: no function grew by more than %g%% and more than its noise.\n",
           diff->threshold_percent);
    if (blind > whole / 2)
        printf("For %s of the profile the noise is above %g%%. Longer or more runs lower it.\n",
               as_share(blind, whole).text, diff->threshold_percent);
    if (100 * (diff->scale - 1) > diff->threshold_percent)
        puts(
            "The drift is above the threshold. If machine and work were the same, use --absolute.");
}

static void print_conclusion(const struct diff *diff)
{
    size_t counts[3] = {0};
    for (size_t i = 0; i < diff->tree.entries.count; i++) {
        const struct change *total = &diff->totals[i];
        const bool by_total = diff->selves[i].verdict == VERDICT_NOISE && !total->explained;
        if (diff->tree.entries.items[i].is_function)
            counts[by_total ? total->verdict : diff->selves[i].verdict]++;
    }
    if (counts[VERDICT_MORE] || counts[VERDICT_LESS])
        printf("\nBeyond noise: %zu function%s %s, %zu %s.\n", counts[VERDICT_MORE],
               plural(counts[VERDICT_MORE]), verdict_word(diff, VERDICT_MORE), counts[VERDICT_LESS],
               verdict_word(diff, VERDICT_LESS));
    else
        puts("\nNo function changed by more than its noise.");
    if (diff->has_threshold && diff->failures == 0)
        print_pass(diff);
}

int print_diff(const struct diff *diff, size_t limit)
{
    print_heading(diff);
    RT_TRY(print_changes(diff, diff->selves, limit));
    RT_TRY(print_changes(diff, diff->totals, limit));
    print_conclusion(diff);
    return 0;
}
