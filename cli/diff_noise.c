#include "diff_noise.h"

#include <math.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/vector.h"

/* A function votes on the scale from this many samples, and with full weight from this many. */
#define LEAST_SAMPLES 8
#define FULL_SAMPLES 100
/* With fewer voters, their scatter cannot be told from real changes. */
#define LEAST_VOTERS_FOR_SCATTER 8
/* In standard deviations. It lets about a third of the profile change and not count as scatter. */
#define CUT_OFF 1.5
/* A voter agrees with a scale that is within this many of its standard deviations. */
#define AGREEMENT 2.0
/* The weight of the vote for no drift. */
#define FOR_NONE 0.5
/* A drift that only one function shows more precisely than this must be plain in the others. */
#define VAGUE_ERROR 0.05
/* What is allowed for a drift that could not be measured. */
#define UNMEASURED_ERROR 0.025

struct vote {
    /* The logarithm of a ratio, and its variance from sampling. */
    double ratio;
    double variance;
    double weight;
};

typedef RT_VECTOR(struct vote) vote_list;

static int compare_votes(const void *left, const void *right)
{
    return RT_COMPARE(((const struct vote *)left)->ratio, ((const struct vote *)right)->ratio);
}

static int collect_votes(const struct pairs *pairs, vote_list *votes)
{
    for (const struct pair *pair = pairs->items; pair < pairs->items + pairs->count; pair++) {
        const double before = pair->value[0];
        const double after = pair->value[1];
        const double samples = sqrt(before * after) / pairs->quantum;
        if (samples < LEAST_SAMPLES)
            continue;
        const struct vote vote = {
            .ratio = log(after / before),
            .variance = pair->variance[0] / (before * before) + pair->variance[1] / (after * after),
            .weight = RT_MIN(samples / FULL_SAMPLES, 1),
        };
        RT_TRY(rt_vector_push(votes, vote));
    }
    rt_vector_sort(votes, compare_votes);
    return 0;
}

/* The weighted median, with one more vote for no drift, which breaks ties. */
static double median_ratio(const vote_list *votes)
{
    double sum = 0;
    rt_vector_each(vote, votes)
        sum += vote->weight;
    const double half = (sum + FOR_NONE) / 2;
    double below = 0;
    rt_vector_each(vote, votes) {
        if (vote->ratio > 0 && below + FOR_NONE >= half)
            return 0;
        below += vote->weight;
        if (below + (vote->ratio > 0 ? FOR_NONE : 0) >= half)
            return vote->ratio;
    }
    return 0;
}

/*
 * Positive if the votes lie further from the centre than this scatter explains. It is the slope of
 * their likelihood, with each deviation cut off so that real changes count for little (Huber's
 * second proposal), and without the one that counts most.
 */
static double excess_of(const vote_list *votes, double centre, double scatter)
{
    const double cut_square = CUT_OFF * CUT_OFF;
    const double tail = erfc(CUT_OFF / M_SQRT2);
    const double expected =
        1 - tail + cut_square * tail - CUT_OFF * M_2_SQRTPI / M_SQRT2 * exp(-cut_square / 2);
    double sum = 0;
    double most = 0;
    rt_vector_each(vote, votes) {
        const double variance = vote->variance + scatter * scatter;
        const double square = (vote->ratio - centre) * (vote->ratio - centre) / variance;
        const double term = (fmin(square, cut_square) - expected) / (variance * variance);
        sum += term;
        most = fmax(most, term);
    }
    return sum - most;
}

int fit_scatter(const struct pairs *pairs, double *scatter)
{
    RT_SCOPED_VECTOR vote_list votes = {0};
    RT_TRY(collect_votes(pairs, &votes));
    const double centre = median_ratio(&votes);
    while (votes.count >= LEAST_VOTERS_FOR_SCATTER && excess_of(&votes, centre, *scatter) > 0)
        *scatter *= 1.05;
    return 0;
}

/* The voters that agree with a ratio. */
struct party {
    size_t count;
    double weight;
    /* Their mean, each by its precision, and the sum of those. */
    double ratio;
    double precision;
};

static struct party gather(const vote_list *votes, double ratio, double scatter,
                           const struct vote *except)
{
    struct party party = {0};
    double sum = 0;
    rt_vector_each(vote, votes) {
        const double variance = vote->variance + scatter * scatter;
        if (vote == except || fabs(vote->ratio - ratio) > AGREEMENT * sqrt(variance))
            continue;
        party.count++;
        party.weight += vote->weight;
        party.precision += 1 / variance;
        sum += vote->ratio / variance;
    }
    party.ratio = party.count ? sum / party.precision : 0;
    return party;
}

/* If one function is nearly all of the program, the rest may not tell its change from a drift. */
static bool is_vague(const vote_list *votes, const struct party *party, double scatter)
{
    const struct vote *surest = votes->items;
    rt_vector_each(vote, votes)
        surest = vote->variance < surest->variance ? vote : surest;
    const struct party rest = gather(votes, party->ratio, scatter, surest);
    const bool dominates = rest.precision * (surest->variance + scatter * scatter) < 0.5;
    return dominates && rest.precision * VAGUE_ERROR * VAGUE_ERROR < 1 &&
           fabs(rest.ratio) * sqrt(rest.precision) < AGREEMENT;
}

/* The median only finds those that did not change. Their mean is much the more precise. */
int fit_drift(const struct pairs *pairs, double scatter, struct drift *drift)
{
    RT_SCOPED_VECTOR vote_list votes = {0};
    RT_TRY(collect_votes(pairs, &votes));
    const struct party still = gather(&votes, 0, scatter, NULL);
    struct party party = gather(&votes, median_ratio(&votes), scatter, NULL);
    if (still.weight + FOR_NONE >= party.weight)
        party = still;
    for (int round = 0; round < 3 && party.count > 1; round++)
        party = gather(&votes, party.ratio, scatter, NULL);
    if (party.count < 2 || is_vague(&votes, &party, scatter))
        *drift = (struct drift){1, UNMEASURED_ERROR};
    else
        *drift = (struct drift){exp(party.ratio), 1 / sqrt(party.precision)};
    return 0;
}

double normal_bound(double probability)
{
    /* Newton's method on the logarithm of the tail, which is concave, from above. */
    const double goal = log(RT_MAX(probability, 1e-100));
    double z = sqrt(-2 * goal);
    for (int i = 0; i < 6; i++) {
        const double tail = erfc(z / M_SQRT2);
        z += (log(tail) - goal) * tail / (M_2_SQRTPI / M_SQRT2 * exp(-z * z / 2));
    }
    return z;
}

double student_bound(double z, double degrees_of_freedom)
{
    /* Wallace's approximation of z from t, turned round. */
    const double plain = z * (8 * degrees_of_freedom + 3) / (8 * degrees_of_freedom + 1);
    return sqrt(degrees_of_freedom * expm1(plain * plain / degrees_of_freedom));
}
