/*
 * What the parts of `ringtail diff` share. The runs of both sides go into one profile and one tree
 * (diff_runs.c), each is measured (diff_tally.c), and the changes are judged (diff_judge.c) against
 * their noise (diff_noise.c). docs/reports.md has the method.
 */
#pragma once

#include "base/file.h"
#include "profile/tree.h"
#include "selection.h"

enum diff_side_index {
    BEFORE,
    AFTER
};

struct diff_side {
    /* As it was given: a recording, or a folder of them. */
    const char *path;
    rt_names files;
    /* Sums over its runs. */
    struct selection_outcome outcome;
    uint64_t lost;
};

enum verdict {
    VERDICT_NOISE,
    VERDICT_MORE,
    VERDICT_LESS
};

/* All in the unit of the weights, and for one run. */
struct change {
    /* The means as they were recorded. */
    double recorded[2];
    /* From before to after, once after has been divided by the scale. */
    double size;
    /* The largest size that chance explains. */
    double noise;
    enum verdict verdict;
    /* It is over the threshold. */
    bool fails;
    /* For a total: the function's self, or one callee, tells the same. */
    bool explained;
};

struct diff {
    struct diff_side sides[2];
    /* The filter's options, or NULL. */
    const char *filter;
    bool absolute;
    bool has_threshold;
    double threshold_percent;
    double least_percent;
    /* The tree's branches are judged only for a graph. */
    bool wants_branches;

    struct ringtail_recording *recording;
    struct rt_selection selection;
    /* The runs of before, then those of after. */
    RT_VECTOR(struct rt_part) runs;
    struct rt_tree tree;

    /* How much more the typical function takes after: 1 is the same. */
    double scale;
    /* One allocation: selves and totals by entry, then the totals by branch. */
    struct change *selves;
    struct change *totals;
    struct change *branches;
    /* How many functions are over the threshold. */
    size_t failures;
};

/* These two say why not, and give false. */
bool diff_list_files(struct diff_side *side);
bool diff_open_runs(struct diff *diff, const struct selection_options *options);

int diff_judge(struct diff *diff);
/* Applies the threshold, and finds the totals that are explained. */
int diff_conclude(struct diff *diff);

/* A caller is not blamed for what one of its callees is. */
static inline bool is_failure(const struct diff *diff, size_t entry)
{
    return diff->selves[entry].fails ||
           (diff->totals[entry].fails && !diff->totals[entry].explained);
}

/* A mean or a size, which the sums of a damaged file could put out of range. */
static inline uint64_t whole_weight(double weight)
{
    return weight < 0x1p63 ? (uint64_t)(weight + 0.5) : INT64_MAX;
}

static inline struct figure as_mean(const struct diff *diff, double weight)
{
    return as_selected(&diff->recording->profile, &diff->selection, whole_weight(weight));
}

/* The size as a percentage of before. Infinite for what is new. */
double change_percent(const struct change *change);
/* "+20.1%", "new" or "gone". */
struct figure as_change(const struct change *change);
/* "slower" and "faster" for time, else "more" and "less"; or "noise". */
const char *verdict_word(const struct diff *diff, enum verdict verdict);
/* The mean weight of one of its runs. */
uint64_t side_weight(const struct diff_side *side);
/* Whether anything was set aside, and how much in a run of one side. */
bool has_interference(const struct diff *diff);
struct figure as_interference(const struct diff *diff, unsigned index);

typedef RT_VECTOR(uint32_t) diff_order;
/* The functions' entries: failures, then other changes beyond noise, then the rest; each by size.
 */
int diff_rank(const struct diff *diff, const struct change *changes, diff_order *order);

int print_diff(const struct diff *diff, size_t limit);
int print_diff_json(const struct diff *diff, size_t limit);
int draw_diff(const struct diff *diff, FILE *file);
