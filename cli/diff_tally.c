/*
 * A clock does not draw samples at random but at even steps, so a function that runs for a second
 * at a stretch is measured to within a sample or two, and one that comes and goes far less well.
 * Half the sum of the squared differences between a thread's successive samples estimates the
 * variance in both cases. For samples that are independent, it comes to the binomial variance.
 */
#include "diff_tally.h"

#define rt_sample_count(sample) 1
/* Up to this many samples may be one burst, so they are no surer than independent ones. */
#define BURST_SAMPLES 30
/* A region has at least this many samples in a run. */
#define REGION_SAMPLES 60
#define MOST_REGIONS 64

struct stack {
    uint32_t branch;
    /* The entry of the function whose code it was in, + 1. */
    uint32_t body;
    double weight;
};

struct tally {
    const struct diff *diff;
    const struct layout *layout;
    struct amount *amounts;
    /* The indexes of the stack last listed, and for each index, the last listing that had it. */
    uint32_t *listed;
    size_t listed_count;
    uint64_t *listings;
    uint64_t listing;
    /* By index: the listing of the last predecessor that had it. */
    uint64_t *shared;
    /* By thread: its last sample. By branch: the length of its last wait. */
    struct stack *last_samples;
    double *last_waits;
};

static void tally_free(struct tally *tally)
{
    free(tally->listed);
    free(tally->listings);
    free(tally->shared);
    free(tally->last_samples);
    free(tally->last_waits);
}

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

static void list_index(struct tally *tally, size_t index)
{
    if (tally->listings[index] != tally->listing)
        tally->listed[tally->listed_count++] = (uint32_t)index;
    tally->listings[index] = tally->listing;
}

/* Lists what the stack counts towards, each once. */
static void list_stack(struct tally *tally, struct stack stack)
{
    const struct rt_branch *branches = tally->diff->tree.branches.items;
    tally->listing++;
    tally->listed_count = 0;
    if (stack.branch) {
        list_index(tally, branches[stack.branch].entry);
        list_index(tally, tally->layout->regions + tally->layout->region_of[stack.branch]);
    }
    if (stack.body)
        list_index(tally, tally->layout->bodies + stack.body - 1);
    for (uint32_t at = stack.branch; at; at = branches[at].parent) {
        list_index(tally, tally->layout->totals + branches[at].entry);
        if (tally->diff->wants_branches)
            list_index(tally, tally->layout->branches + at);
    }
}

static void add_stack(struct tally *tally, struct stack stack, struct amount more)
{
    list_stack(tally, stack);
    for (size_t i = 0; i < tally->listed_count; i++) {
        struct amount *amount = &tally->amounts[tally->listed[i]];
        amount->running += more.running;
        amount->waiting += more.waiting;
        amount->variance += more.variance;
    }
}

/* (a - b)^2 / 2, summed, is each square once, less the product wherever both samples count. */
static void add_in_sequence(struct tally *tally, struct stack stack, struct stack *last)
{
    list_stack(tally, *last);
    const uint64_t of_last = tally->listing;
    for (size_t i = 0; i < tally->listed_count; i++)
        tally->shared[tally->listed[i]] = of_last;
    add_stack(tally, stack, (struct amount){stack.weight, 0, stack.weight * stack.weight});
    for (size_t i = 0; i < tally->listed_count; i++)
        if (tally->shared[tally->listed[i]] == of_last)
            tally->amounts[tally->listed[i]].variance -= stack.weight * last->weight;
    *last = stack;
}

/* A wait is timed, not sampled. What is uncertain is how much such waits differ. */
static void add_wait(struct tally *tally, struct stack stack)
{
    double *last = &tally->last_waits[stack.branch];
    const double step = *last > 0 ? stack.weight - *last : 0;
    add_stack(tally, stack, (struct amount){0, stack.weight, step * step / 2});
    *last = stack.weight;
}

static uint32_t body_of(const struct diff *diff, uint32_t node)
{
    const struct rt_profile *profile = &diff->recording->profile;
    if (!node)
        return 0;
    const uint32_t location = rt_profile_outermost(profile, rt_profile_innermost(profile, node));
    return diff->tree.entry_of_function.items[profile->locations.items[location].function] + 1;
}

static bool is_in_run(const struct rt_profile *profile, const struct rt_part *run,
                      const struct rt_pick *pick)
{
    return (size_t)(pick->sample - profile->samples.items) - run->first_sample < run->sample_count;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
    while (b) {
        const uint64_t rest = a % b;
        a = b;
        b = rest;
    }
    return a;
}

/* Folded text may count nanoseconds, but then they are multiples of the period. */
static double find_quantum(const struct diff *diff, const struct rt_part *run)
{
    const struct rt_profile *profile = &diff->recording->profile;
    double weight = 0;
    double samples = 0;
    uint64_t divisor = 0;
    for (struct rt_pick pick = {0}; rt_selection_next(profile, &diff->selection, &pick);) {
        if (!is_in_run(profile, run, &pick) || pick.weight == 0 ||
            profile->events.items[pick.sample->event].role != RT_EVENT_SAMPLED)
            continue;
        weight += (double)pick.weight;
        samples += (double)rt_sample_count(pick.sample);
        divisor = run->span.timed ? 0 : common_divisor(pick.weight, divisor);
    }
    return divisor ? (double)divisor : samples > 0 ? weight / samples : (double)RT_MILLISECOND;
}

static void add_samples(struct tally *tally, const struct rt_part *run, double quantum)
{
    const struct diff *diff = tally->diff;
    const struct rt_profile *profile = &diff->recording->profile;
    const uint32_t *leaf = diff->tree.leaves.items;
    for (struct rt_pick pick = {0}; rt_selection_next(profile, &diff->selection, &pick); leaf++) {
        if (!is_in_run(profile, run, &pick))
            continue;
        const struct stack stack = {*leaf, body_of(diff, pick.sample->node), (double)pick.weight};
        if (profile->events.items[pick.sample->event].role != RT_EVENT_SAMPLED)
            add_wait(tally, stack);
        else if (run->span.timed && rt_sample_count(pick.sample) == 1)
            add_in_sequence(tally, stack, &tally->last_samples[pick.sample->thread]);
        else
            add_stack(tally, stack, (struct amount){stack.weight, 0, stack.weight * quantum});
    }
}

int tally_run(const struct diff *diff, const struct layout *layout, const struct rt_part *run,
              struct amount *amounts, double *quantum)
{
    RT_SCOPED(tally_free)
    struct tally tally = {
        .diff = diff,
        .layout = layout,
        .amounts = amounts,
        .listed = calloc(layout->count + 1, sizeof(uint32_t)),
        .listings = calloc(layout->count + 1, sizeof(uint64_t)),
        .shared = calloc(layout->count + 1, sizeof(uint64_t)),
        .last_samples = calloc(diff->recording->profile.threads.count + 1, sizeof(struct stack)),
        .last_waits = calloc(diff->tree.branches.count, sizeof(double)),
    };
    if (!tally.listed || !tally.listings || !tally.shared || !tally.last_samples ||
        !tally.last_waits)
        return -ENOMEM;
    memset(amounts, 0, layout->count * sizeof *amounts);
    *quantum = find_quantum(diff, run);
    add_samples(&tally, run, *quantum);
    for (struct amount *amount = amounts; amount < amounts + layout->count; amount++) {
        const double burst = RT_MIN(amount->running + amount->waiting, BURST_SAMPLES * *quantum);
        amount->variance = RT_MAX(amount->variance, burst * *quantum);
    }
    return 0;
}
