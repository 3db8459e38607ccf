/* The statistics of a comparison, apart from what is compared. */
#pragma once

#include <stddef.h>

/* One part's running time in two profiles. */
struct pair {
    double value[2];
    double variance[2];
};

/* Parts of the profiles that do not overlap. */
struct pairs {
    const struct pair *items;
    size_t count;
    /* The weight of one sample. */
    double quantum;
};

/*
 * Raises `*scatter`, which is above 0, to how much the pairs' ratios differ beyond their sampling
 * noise: a standard deviation, as a fraction. It stays if there are too few pairs to tell.
 */
int fit_scatter(const struct pairs *pairs, double *scatter);

/* The ratio that the pairs agree on, which is put down to the machine or the amount of work. */
struct drift {
    /* The second profile over the first. */
    double scale;
    /* Its standard deviation, as a fraction. */
    double error;
};

int fit_drift(const struct pairs *pairs, double scatter, struct drift *drift);

/* How many standard deviations a normal variable exceeds, up or down, with this probability. */
double normal_bound(double probability);
/* The bound of Student's t that is as likely as the normal bound `z`. */
double student_bound(double z, double degrees_of_freedom);
