/* Which changes fail the threshold, which are worth a row, and in what order and words. */
#include <math.h>

#include "diff.h"
#include "profile/calls.h"

/* A change is another's doing if that has this much of its size, and is about as steep. */
#define EXPLAINING_SIZE 0.7
#define EXPLAINING_STEEPNESS 0.9

uint64_t side_weight(const struct diff_side *side)
{
    return side->outcome.kept.weight / side->files.count;
}

bool has_interference(const struct diff *diff)
{
    return diff->sides[BEFORE].outcome.interference || diff->sides[AFTER].outcome.interference;
}

struct figure as_interference(const struct diff *diff, unsigned index)
{
    const struct diff_side *side = &diff->sides[index];
    return as_mean(diff, (double)side->outcome.interference / (double)side->files.count);
}

double change_percent(const struct change *change)
{
    const double before = change->recorded[BEFORE];
    return before > 0 ? 100 * change->size / before : change->size > 0 ? INFINITY : 0;
}

struct figure as_change(const struct change *change)
{
    if (change->recorded[BEFORE] == 0 || change->recorded[AFTER] == 0)
        return change->recorded[BEFORE] == 0 ? (struct figure){"new"} : (struct figure){"gone"};
    struct figure figure;
    const double percent = change_percent(change);
    if (fabs(percent) < 0.05)
        return (struct figure){"0.0%"};
    snprintf(figure.text, sizeof figure.text, "%+.*f%%", fabs(percent) < 99.95, percent);
    return figure;
}

const char *verdict_word(const struct diff *diff, enum verdict verdict)
{
    static const char *const words[][3] = {{"noise", "more", "less"},
                                           {"noise", "slower", "faster"}};
    const enum rt_unit unit = rt_selection_unit(&diff->recording->profile, &diff->selection);
    return words[unit == RT_UNIT_NANOSECONDS][verdict];
}

static void apply_threshold(const struct diff *diff, struct change *change)
{
    const double least = (double)side_weight(&diff->sides[AFTER]) * diff->least_percent / 100;
    change->fails = diff->has_threshold && change->verdict == VERDICT_MORE &&
                    change_percent(change) > diff->threshold_percent &&
                    change->recorded[AFTER] >= least;
}

static bool explains(const struct change *part, const struct change *whole)
{
    return part->verdict == whole->verdict && part->fails >= whole->fails &&
           fabs(part->size) >= EXPLAINING_SIZE * fabs(whole->size) &&
           fabs(change_percent(part)) >= EXPLAINING_STEEPNESS * fabs(change_percent(whole));
}

/* An order without cycles, so that two functions that call each other do not both go unlisted. */
static bool is_below(const struct rt_tree *tree, const uint32_t *firsts, const struct rt_edge *call)
{
    const uint64_t caller = tree->entries.items[call->caller].total;
    const uint64_t callee = tree->entries.items[call->callee].total;
    return callee != caller ? callee < caller : firsts[call->callee] > firsts[call->caller];
}

int diff_conclude(struct diff *diff)
{
    const struct rt_tree *tree = &diff->tree;
    for (size_t i = 0; i < tree->entries.count; i++) {
        if (!tree->entries.items[i].is_function)
            continue;
        apply_threshold(diff, &diff->selves[i]);
        apply_threshold(diff, &diff->totals[i]);
        diff->totals[i].explained = explains(&diff->selves[i], &diff->totals[i]);
    }
    /* By entry: its first branch, which comes after those of that branch's callers. */
    RT_SCOPED_FREE uint32_t *firsts = calloc(tree->entries.count + 1, sizeof *firsts);
    if (!firsts)
        return -ENOMEM;
    for (uint32_t i = (uint32_t)tree->branches.count - 1; i > 0; i--)
        firsts[tree->branches.items[i].entry] = i;
    RT_SCOPED_VECTOR rt_edges calls = {0};
    RT_TRY(rt_tree_calls(tree, &calls));
    rt_vector_each(call, &calls) {
        struct change *caller = &diff->totals[call->caller];
        caller->explained |= is_below(tree, firsts, call) &&
                             (double)call->total >= EXPLAINING_SIZE * fabs(caller->size) &&
                             explains(&diff->totals[call->callee], caller);
    }
    for (size_t i = 0; i < tree->entries.count; i++)
        diff->failures += is_failure(diff, i);
    return 0;
}

struct ranking {
    const struct rt_entry *entries;
    const struct change *changes;
};

static int compare_changes(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    const uint32_t first = *(const uint32_t *)left;
    const uint32_t second = *(const uint32_t *)right;
    const struct change *a = &ranking->changes[first];
    const struct change *b = &ranking->changes[second];
    const int orders[] = {
        RT_COMPARE(b->fails, a->fails),
        RT_COMPARE(b->verdict != VERDICT_NOISE, a->verdict != VERDICT_NOISE),
        RT_COMPARE(fabs(b->size), fabs(a->size)),
        RT_COMPARE(ranking->entries[second].total, ranking->entries[first].total),
    };
    for (size_t i = 0; i < RT_COUNT(orders); i++)
        if (orders[i])
            return orders[i];
    return strcmp(ranking->entries[first].name, ranking->entries[second].name);
}

int diff_rank(const struct diff *diff, const struct change *changes, diff_order *order)
{
    const struct rt_entry *entries = diff->tree.entries.items;
    for (uint32_t i = 0; i < diff->tree.entries.count; i++)
        if (entries[i].is_function && entries[i].total)
            RT_TRY(rt_vector_push(order, i));
    if (order->count)
        qsort_r(order->items, order->count, sizeof *order->items, compare_changes,
                &(struct ranking){entries, changes});
    return 0;
}
