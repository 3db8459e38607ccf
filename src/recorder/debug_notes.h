/* Warnings about debug information that was there, or was asked for, and did not serve. */
#pragma once

#include "profile/profile.h"
#include "symbol/namer.h"

/* It may be called again; a note is added only once. */
int rt_debug_notes_add(struct rt_profile *profile, const struct rt_namer *namer,
                       const struct rt_modules *modules);
