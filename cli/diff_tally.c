/*
 * A clock does not draw samples at random but at even steps, so a function that runs for a second
 * at a stretch is measured to within a sample or two, and one that comes and goes far less well.
 * Half the sum of the squared differences between a thread's successive samples estimates the
 * variance in both cases. For samples that are independent, it comes to the binomial variance.
 */
#include "diff_tally.h"

/* Up to this many samples may be one burst, so they are no surer than independent ones. */
#define BURST_SAMPLES 30

struct stack {
    uint32_t branch;
    /* The entry of the function whose code it was in, + 1. */
    uint32_t body;
    double weight;
};

/* The samples of one stack that came after one other. Summing them first saves walking each. */
struct step {
    struct stack stack;
    struct stack last;
    struct amount amount;
    /* Of each sample's weight and that of the one before. */
    double products;
};

struct thread {
    struct stack last_sample;
    /* The pieces so far of its latest wait, and when they end. */
    struct stack wait;
    uint64_t wait_end;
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
    struct thread *threads;
    /* By branch: the length of its last wait. */
    double *last_waits;
    RT_VECTOR(struct step) steps;
    struct rt_map known_steps;
};

static void tally_free(struct tally *tally)
{
    free(tally->listed);
    free(tally->listings);
    free(tally->shared);
    free(tally->threads);
    free(tally->last_waits);
    rt_vector_free(&tally->steps);
    rt_map_free(&tally->known_steps);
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

/* (a - b)^2 / 2, summed, is each square once, less the product wherever both samples count. */
static void apply_step(struct tally *tally, const struct step *step)
{
    list_stack(tally, step->last);
    const uint64_t of_last = tally->listing;
    for (size_t i = 0; i < tally->listed_count; i++)
        tally->shared[tally->listed[i]] = of_last;
    list_stack(tally, step->stack);
    for (size_t i = 0; i < tally->listed_count; i++) {
        struct amount *amount = &tally->amounts[tally->listed[i]];
        amount->running += step->amount.running;
        amount->waiting += step->amount.waiting;
        amount->variance += step->amount.variance;
        amount->variance -= tally->shared[tally->listed[i]] == of_last ? step->products : 0;
    }
}

static int add_step(struct tally *tally, struct stack stack, struct stack last, struct amount more)
{
    const uint64_t a = (uint64_t)stack.branch << 32 | stack.body;
    const uint64_t b = (uint64_t)last.branch << 32 | last.body;
    uint64_t number = rt_map_get(&tally->known_steps, a, b);
    if (!number || !tally->steps.items) {
        RT_TRY(rt_vector_push(&tally->steps, (struct step){stack, last}));
        number = tally->steps.count;
        RT_TRY(rt_map_put(&tally->known_steps, a, b, number));
    }
    struct step *step = &tally->steps.items[number - 1];
    step->amount.running += more.running;
    step->amount.waiting += more.waiting;
    step->amount.variance += more.variance;
    step->products += stack.weight * last.weight;
    return 0;
}

static int add_in_sequence(struct tally *tally, struct stack stack, struct thread *thread)
{
    const struct stack last = thread->last_sample;
    thread->last_sample = stack;
    return add_step(tally, stack, last,
                    (struct amount){stack.weight, 0, stack.weight * stack.weight});
}

/* A wait is timed, not sampled. What is uncertain is how much such waits differ. */
static int end_wait(struct tally *tally, struct stack stack)
{
    if (stack.weight == 0)
        return 0;
    double *last = &tally->last_waits[stack.branch];
    const double difference = *last > 0 ? stack.weight - *last : 0;
    *last = stack.weight;
    return add_step(tally, stack, (struct stack){0},
                    (struct amount){0, stack.weight, difference * difference / 2});
}

static int add_piece(struct tally *tally, struct stack stack, const struct rt_sample_row *piece)
{
    struct thread *thread = &tally->threads[piece->thread];
    if (stack.branch == thread->wait.branch && piece->time - piece->weight == thread->wait_end)
        stack.weight += thread->wait.weight;
    else
        RT_TRY(end_wait(tally, thread->wait));
    thread->wait = stack;
    thread->wait_end = piece->time;
    return 0;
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

static int add_samples(struct tally *tally, const struct rt_part *run, double quantum)
{
    const struct diff *diff = tally->diff;
    const struct rt_profile *profile = &diff->recording->profile;
    const uint32_t *leaf = diff->tree.leaves.items;
    for (struct rt_pick pick = {0}; rt_selection_next(profile, &diff->selection, &pick); leaf++) {
        if (!is_in_run(profile, run, &pick))
            continue;
        const struct stack stack = {*leaf, body_of(diff, pick.sample->node), (double)pick.weight};
        if (profile->events.items[pick.sample->event].role != RT_EVENT_SAMPLED)
            RT_TRY(add_piece(tally, stack, pick.sample));
        else if (run->span.timed && rt_sample_count(pick.sample) == 1)
            RT_TRY(add_in_sequence(tally, stack, &tally->threads[pick.sample->thread]));
        else
            RT_TRY(add_step(tally, stack, (struct stack){0},
                            (struct amount){stack.weight, 0, stack.weight * quantum}));
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        RT_TRY(end_wait(tally, tally->threads[i].wait));
    rt_vector_each(step, &tally->steps)
        apply_step(tally, step);
    return 0;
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
        .threads = calloc(diff->recording->profile.threads.count + 1, sizeof(struct thread)),
        .last_waits = calloc(diff->tree.branches.count, sizeof(double)),
    };
    if (!tally.listed || !tally.listings || !tally.shared || !tally.threads || !tally.last_waits)
        return -ENOMEM;
    memset(amounts, 0, layout->count * sizeof *amounts);
    *quantum = find_quantum(diff, run);
    RT_TRY(add_samples(&tally, run, *quantum));
    for (struct amount *amount = amounts; amount < amounts + layout->count; amount++) {
        const double burst = RT_MIN(amount->running + amount->waiting, BURST_SAMPLES * *quantum);
        amount->variance = RT_MAX(amount->variance, burst * *quantum);
    }
    return 0;
}
