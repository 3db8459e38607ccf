/* Folded stacks, as flame graph tools read them: "thread;root;...;leaf COUNT". */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/* COUNT is the number of samples, or with `weights` their weight. The caller checks the file. */
int rt_export_folded(const struct rt_profile *profile, uint32_t event, bool weights, FILE *file);
