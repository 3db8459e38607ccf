/* What a profile holds and what it could not see, in the same words wherever it is shown. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"
#include "text.h"

/* Starts a row of the table that the functions below write. */
void print_label(FILE *file, const char *label);

/* Writes a name from the profile, whatever it holds. */
void print_name(FILE *file, const char *name);

/* "999 samples of cpu-clock at 999 Hz" */
void print_event(FILE *file, const struct rt_profile *profile, uint32_t event);

/* A weight in its event's unit. */
struct figure as_weight(const struct rt_profile *profile, uint32_t event, uint64_t weight);

/* Rows for whole stacks, losses, unsampled time, fallbacks and warnings. */
void print_quality(FILE *file, const struct rt_profile *profile);

/* Says on standard error what a reader of an export would otherwise not learn. */
void say_losses(const struct rt_profile *profile);
