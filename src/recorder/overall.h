/* What all the files of a rotating recording add up to: a profile with counts and notes alone. */
#pragma once

#include "profile/profile.h"

/* `overall` starts as rt_profile_init() leaves it. */
int rt_overall_add(struct rt_profile *overall, const struct rt_profile *interval);
