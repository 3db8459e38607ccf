/* Finding things in a profile by the names that a user gives. */
#pragma once

#include "profile/profile.h"

/* In a pattern, "*" is any text and "\*" a star. Nothing else is special: names have brackets. */
bool rt_name_matches(const char *pattern, const char *name);

/* By its name as reports show it, or as the linker has it. */
bool rt_function_matches(const struct rt_profile *profile, uint32_t function, const char *pattern);

/*
 * For each thread row, the row whose name its process goes by: that of the main thread at the time,
 * or, if that has no samples, the process's first. NULL for lack of memory. The caller frees it.
 */
uint32_t *rt_profile_main_threads(const struct rt_profile *profile);
