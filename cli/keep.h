/* The finished intervals of one -o, from this run and earlier ones, and the bound on them. */
#pragma once

#include <ringtail/common.h>

#include "base/vector.h"
#include "keep_mark.h"

struct interval {
    /* In the folder. */
    char *name;
    struct mark mark;
    /* The rest is for this run alone. A refused one gets another try in the next. */
    unsigned failures;
    bool refused;
    bool in_flight;
};

void interval_free(struct interval *interval);

struct keep {
    /* Without --rotate it is the working folder and has no stem, and nothing is marked. */
    struct keep_folder folder;
    /* 0 for no bound. */
    uint64_t bound;
    /* Oldest first. */
    RT_VECTOR(struct interval *) intervals;
    uint64_t removed;
    /* Of those, the ones that the server had not accepted. */
    uint64_t dropped;
    bool marking_failed;
};

/* Claims the files of -o `path` for this recorder, and finds those of earlier runs. */
int keep_open(struct keep *keep, const char *path, struct ringtail_error *error);

/* Stores the interval's mark. The first failure is said. */
void keep_note(struct keep *keep, const struct interval *interval);

/*
 * Removes the oldest files beyond the bound, but for one: that in flight, or with `sending`, the
 * newest of them if it is about to be. Two can finish at once, as the last and the one before do.
 */
void keep_trim(struct keep *keep, bool sending);

void keep_free(struct keep *keep);
