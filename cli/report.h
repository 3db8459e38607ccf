/* What the parts of `ringtail report` share. */
#pragma once

#include "export/json.h"
#include "profile/breakdown.h"
#include "selection.h"

struct report {
    const struct rt_profile *profile;
    struct rt_selection selection;
    struct selection_outcome outcome;
    /* The filter's options, or NULL. */
    const char *filter;
    struct rt_tree tree;
    enum rt_grain grain;
    /* With --calls or --source, only those of the functions that were asked for. */
    rt_shares shares;
    /* How many rows of a list to show; never 0. */
    size_t limit;
};

static inline uint64_t report_weight(const struct report *report)
{
    return report->tree.branches.items[0].total;
}

/* As --by has it, and in the plural. */
extern const char *const grain_names[RT_GRAIN_COUNT][2];

void print_report_heading(const struct report *report);
/* Before each of the functions that match a name, and after the last that is shown. */
void print_function_title(const struct report *report, uint32_t index);
void print_more_functions(size_t count);

/* The shares, with a column for each follower of the event if they are functions. */
int print_shares(const struct report *report);
/* The branches that have at least `least_percent` of the weight. */
int print_tree(const struct rt_tree *tree, double least_percent);

/* Each function's callers and callees: as text, or as members of `json` if there is one. */
int print_calls(const struct report *report, struct rt_json *json);
/* The shares, which are lines, beside their source. `folder` may be NULL. */
int print_source(struct report *report, const char *folder);

int print_report_json(const struct report *report, bool calls);
/* The members of one row. */
void put_share(struct rt_json *json, const struct report *report, const struct rt_share *share);
