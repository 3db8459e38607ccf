/* From the runs' amounts to changes, each with its noise. */
#include <math.h>

#include "diff_noise.h"
#include "diff_tally.h"

/* The chance that any function at all is called changed when none is. */
#define FALSE_ALARM 0.05
/* Even on a quiet machine, a function's time differs by about this much between two runs. */
#define LEAST_SCATTER 0.025
/* Added to the scatter above that: it is itself an estimate, and its tails are long. */
#define SCATTER_ALLOWANCE 0.5
/* With this many runs a side, each function's own spread says more than the others' scatter. */
#define RUNS_FOR_SPREAD 4
/* Functions take a slower machine differently: by this part of the drift, up to the limit. */
#define SCATTER_OF_DRIFT 0.4
#define SCATTER_OF_DRIFT_LIMIT 0.12
/* The spread of the runs only ever adds to the noise, so it need not be feared as if alone. */
#define EXTRA_DEGREES_OF_FREEDOM 2

/* Over one side's runs, each divided by its scale. */
struct moments {
    double mean;
    double mean_square;
    double running;
    /* Of the mean. */
    double variance;
};

struct judge {
    struct diff *diff;
    struct layout layout;
    /* For the run at hand. */
    struct amount *amounts;
    /* The bodies and the regions: `width` of them for each run, and as many pairs. */
    size_t width;
    struct amount *parts;
    struct pair *pairs;
    /* By run: its scale against the others of its side. */
    double *scales;
    double quantum;
    struct drift drift;
    double scatter;
    struct moments (*moments)[2];
};

static void judge_free(struct judge *judge)
{
    free(judge->amounts);
    free(judge->parts);
    free(judge->layout.region_of);
    free(judge->pairs);
    free(judge->scales);
    free(judge->moments);
}

static unsigned side_of(const struct diff *diff, size_t run)
{
    return run < diff->sides[BEFORE].files.count ? BEFORE : AFTER;
}

static double runs_of(const struct diff *diff, unsigned side)
{
    return (double)diff->sides[side].files.count;
}

/* Adds the run's parts, times `factor`, to one half of the pairs. */
static void add_to_pairs(struct judge *judge, size_t run, unsigned half, double factor)
{
    for (size_t i = 0; i < judge->width; i++) {
        const struct amount *part = &judge->parts[run * judge->width + i];
        judge->pairs[i].value[half] += part->running * factor;
        judge->pairs[i].variance[half] += part->variance * factor * factor;
    }
}

/* The pairs are each a mean of `runs` runs. */
static int fit_pairs(const struct judge *judge, double runs, struct drift *drift, double *scatter)
{
    const size_t entries = judge->diff->tree.entries.count;
    const struct pairs bodies = {judge->pairs, entries, judge->quantum / runs};
    const struct pairs regions = {judge->pairs + entries, judge->width - entries, bodies.quantum};
    const double least = LEAST_SCATTER / sqrt(runs);
    *scatter = least;
    RT_TRY(fit_scatter(&bodies, scatter));
    RT_TRY(fit_scatter(&regions, scatter));
    *drift = (struct drift){.scale = 1};
    if (!judge->diff->absolute)
        RT_TRY(fit_drift(&bodies, *scatter, drift));
    const double of_drift = SCATTER_OF_DRIFT * fabs(log(drift->scale));
    *scatter = runs >= RUNS_FOR_SPREAD ? least : *scatter + (*scatter - least) * SCATTER_ALLOWANCE;
    *scatter = fmax(*scatter, fmin(of_drift, SCATTER_OF_DRIFT_LIMIT));
    return 0;
}

static int scale_runs_of_side(struct judge *judge, unsigned side)
{
    const struct diff *diff = judge->diff;
    memset(judge->pairs, 0, judge->width * sizeof *judge->pairs);
    for (size_t run = 0; run < diff->runs.count; run++)
        if (side_of(diff, run) == side)
            add_to_pairs(judge, run, 0, 1 / runs_of(diff, side));
    for (size_t run = 0; run < diff->runs.count; run++) {
        if (side_of(diff, run) != side)
            continue;
        for (size_t i = 0; i < judge->width; i++)
            judge->pairs[i].value[1] = judge->pairs[i].variance[1] = 0;
        add_to_pairs(judge, run, 1, 1);
        struct drift drift;
        double scatter;
        RT_TRY(fit_pairs(judge, 1, &drift, &scatter));
        judge->scales[run] = drift.scale;
    }
    return 0;
}

static int find_drift(struct judge *judge)
{
    const struct diff *diff = judge->diff;
    for (size_t run = 0; run < diff->runs.count; run++) {
        double quantum;
        RT_TRY(tally_run(diff, &judge->layout, &diff->runs.items[run], judge->amounts, &quantum));
        memcpy(&judge->parts[run * judge->width], &judge->amounts[judge->layout.bodies],
               judge->width * sizeof *judge->parts);
        judge->quantum += quantum / (double)diff->runs.count;
    }
    RT_TRY(scale_runs_of_side(judge, BEFORE));
    RT_TRY(scale_runs_of_side(judge, AFTER));
    memset(judge->pairs, 0, judge->width * sizeof *judge->pairs);
    for (size_t run = 0; run < diff->runs.count; run++) {
        const unsigned side = side_of(diff, run);
        add_to_pairs(judge, run, side, 1 / (judge->scales[run] * runs_of(diff, side)));
    }
    const double before = runs_of(diff, BEFORE);
    const double after = runs_of(diff, AFTER);
    const double runs = 2 * before * after / (before + after);
    return fit_pairs(judge, runs, &judge->drift, &judge->scatter);
}

static int add_run(struct judge *judge, size_t run)
{
    struct diff *diff = judge->diff;
    const unsigned side = side_of(diff, run);
    const double runs = runs_of(diff, side);
    const double scale = judge->scales[run] * (side == AFTER ? judge->drift.scale : 1);
    double quantum;
    RT_TRY(tally_run(diff, &judge->layout, &diff->runs.items[run], judge->amounts, &quantum));
    for (size_t i = 0; i < judge->layout.bodies; i++) {
        const struct amount *amount = &judge->amounts[i];
        const double recorded = amount->running + amount->waiting;
        const double value = amount->running / scale + amount->waiting;
        const double factor = recorded > 0 ? value / recorded / runs : 0;
        struct moments *moments = &judge->moments[i][side];
        moments->mean += value / runs;
        moments->mean_square += value * value / runs;
        moments->running += amount->running / scale / runs;
        moments->variance += amount->variance * factor * factor;
        diff->selves[i].recorded[side] += recorded / runs;
    }
    return 0;
}

/* Welch's bound, from how much the runs of each side differ among themselves. */
static double noise_between_runs(const struct diff *diff, const struct moments *moments, double z)
{
    double variance = 0;
    double spread = 0;
    for (unsigned side = BEFORE; side <= AFTER; side++) {
        /* A side with one run is taken to vary as the other does. */
        const unsigned known = runs_of(diff, side) > 1 ? side : !side;
        const double runs = runs_of(diff, known);
        const double square =
            moments[known].mean_square - moments[known].mean * moments[known].mean;
        if (runs < 2 || square <= 0)
            continue;
        const double of_mean = square * runs / (runs - 1) / runs_of(diff, side);
        variance += of_mean;
        spread += of_mean * of_mean / (runs - 1);
    }
    if (variance <= 0)
        return 0;
    const double degrees = variance * variance / spread + EXTRA_DEGREES_OF_FREEDOM;
    return student_bound(z, degrees) * sqrt(variance);
}

/* Scatter is in ratios. With this mean, a bound on the difference is one on the ratio's logarithm.
 */
static double logarithmic_mean(double a, double b)
{
    const double most = fmax(a, b);
    /* So that what is new or gone still has some. */
    const double least = fmax(fmin(a, b), most / 100);
    return most > least * 1.001 ? (most - least) / log(most / least) : most;
}

static void judge_change(struct judge *judge, size_t index, double false_alarm)
{
    const struct moments *moments = judge->moments[index];
    struct change *change = &judge->diff->selves[index];
    const double scatter =
        judge->scatter * logarithmic_mean(moments[BEFORE].mean, moments[AFTER].mean);
    const double of_scale =
        judge->drift.error * (moments[BEFORE].running + moments[AFTER].running) / 2;
    const double variance = moments[BEFORE].variance + moments[AFTER].variance + scatter * scatter +
                            of_scale * of_scale;
    const double z = normal_bound(false_alarm);
    change->size = moments[AFTER].mean - moments[BEFORE].mean;
    change->noise = fmax(z * sqrt(variance), noise_between_runs(judge->diff, moments, z));
    if (fabs(change->size) > change->noise)
        change->verdict = change->size > 0 ? VERDICT_MORE : VERDICT_LESS;
}

/*
 * What a test gets of the chance of a false alarm, which all must share (Bonferroni's rule, with
 * weights). Large functions get more, but not main() and the like, whose totals are all one test.
 */
static double stake_of(const struct judge *judge, size_t index)
{
    const struct diff *diff = judge->diff;
    const double *recorded = diff->selves[index].recorded;
    const double whole =
        (double)side_weight(&diff->sides[BEFORE]) + (double)side_weight(&diff->sides[AFTER]);
    const double share = fmin((recorded[BEFORE] + recorded[AFTER]) / fmax(whole, 1), 1);
    return index < judge->layout.totals ? share : share * (1.02 - share);
}

static void judge_family(struct judge *judge, size_t first, size_t end, double false_alarm)
{
    double stakes = 0;
    for (size_t i = first; i < end; i++)
        stakes += stake_of(judge, i);
    for (size_t i = first; i < end; i++)
        if (stake_of(judge, i) > 0)
            judge_change(judge, i, false_alarm * stake_of(judge, i) / stakes);
}

int diff_judge(struct diff *diff)
{
    struct layout layout;
    RT_TRY(layout_make(diff, &layout));
    const size_t width = layout.count - layout.bodies;
    RT_SCOPED(judge_free)
    struct judge judge = {
        .diff = diff,
        .layout = layout,
        .amounts = calloc(layout.count + 1, sizeof *judge.amounts),
        .width = width,
        .parts = calloc(diff->runs.count * width + 1, sizeof *judge.parts),
        .pairs = calloc(width + 1, sizeof *judge.pairs),
        .scales = calloc(diff->runs.count + 1, sizeof *judge.scales),
        .moments = calloc(layout.bodies + 1, sizeof *judge.moments),
    };
    diff->selves = calloc(layout.bodies + 1, sizeof *diff->selves);
    if (!judge.amounts || !judge.parts || !judge.pairs || !judge.scales || !judge.moments ||
        !diff->selves)
        return -ENOMEM;
    diff->totals = diff->selves + layout.totals;
    diff->branches = diff->selves + layout.branches;
    RT_TRY(find_drift(&judge));
    diff->scale = judge.drift.scale;
    for (size_t run = 0; run < diff->runs.count; run++)
        RT_TRY(add_run(&judge, run));
    judge_family(&judge, 0, layout.totals, FALSE_ALARM / 2);
    judge_family(&judge, layout.totals, layout.branches, FALSE_ALARM / 2);
    judge_family(&judge, layout.branches, layout.bodies, FALSE_ALARM);
    return 0;
}
