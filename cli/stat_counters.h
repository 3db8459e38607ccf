/* What stat counts, what it cannot, and the figures so far. */
#pragma once

#include "collection.h"
#include "record/abi.h"

/* The mean and the spread of one figure over the runs. All zeros is no run. */
struct series {
    uint64_t count;
    /* Wide enough to keep a mean of one run, or of equal runs, exact. */
    unsigned __int128 sum;
    /* Welford's running mean, and the sum of the squared distances from it. */
    double mean;
    double squares;
};

void series_add(struct series *series, uint64_t value);
uint64_t series_mean(const struct series *series);
/* The sample standard deviation; 0 for fewer than two runs. */
double series_deviation(const struct series *series);

enum counter_status {
    COUNTER_COUNTED,
    /* It opened, but never got a turn on the PMU. */
    COUNTER_NOT_COUNTED,
    COUNTER_NOT_SUPPORTED,
    COUNTER_NOT_PERMITTED,
};

struct reading {
    uint64_t count;
    uint64_t scaled;
    uint64_t enabled_ns;
    uint64_t running_ns;
};

struct counter {
    char *name;
    uint32_t type;
    uint64_t config;
    /* Its index in the session, or -1 if it cannot be opened, and then why not. */
    int event;
    enum counter_status refusal;
    bool user_only;
    /* The totals of this run as last read, and what they grew by. */
    struct reading total;
    struct reading growth;
    struct series counts;
    struct series scaled;
    struct series enabled_ns;
    struct series running_ns;
};

/* A lasting name for scripts, and a sentence for people. */
struct stat_note {
    const char *name;
    char *text;
};

struct counters {
    RT_VECTOR(struct counter) all;
    struct ringtail_config *config;
    RT_VECTOR(struct stat_note) notes;
    uint64_t fallbacks;
    struct series elapsed_ns;
    /* Only of a command that has been waited for. */
    struct series user_ns;
    struct series system_ns;
};

/* Sorts the chosen events into those of `config` and those that this machine or user lacks. */
int counters_plan(struct counters *counters, struct collection *collection,
                  struct ringtail_error *error);

/* Adds a note, unless one has the same text. */
void counters_note(struct counters *counters, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Updates each total and growth, and the fallbacks. */
int counters_read(struct counters *counters, struct ringtail_session *session,
                  struct ringtail_error *error);
/* Adds the totals to the series, and starts again from 0. */
void counters_end_run(struct counters *counters);

/* The mean of the runs. */
struct reading counter_mean(const struct counter *counter);
enum counter_status counter_status(const struct counter *counter, const struct reading *reading);
bool counter_is_clock(const struct counter *counter);

void counters_free(struct counters *counters);
