/* What a perf.data file's events mean, in a profile's terms. */
#pragma once

#include "perfdata/metadata.h"
#include "profile/profile.h"

/* The weight of a sample that has no period of its own. */
uint64_t rt_perf_usual_period(const struct perf_event_attr *attr);

/* Whether that many events after `event` take no samples, and are read with those of `event`. */
bool rt_perf_leads(const struct rt_perf_metadata *metadata, size_t event, size_t followers);

/* Gives the profile a row for each event, under the best name that is known so far. */
int rt_perf_describe_events(const struct rt_perf_metadata *metadata, struct rt_profile *profile);
