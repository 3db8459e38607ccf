/* Reading a recording into a profile. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/*
 * Reads up to the last whole, sound chunk, and notes why if that is not the end of a finished
 * recording. `name` is for messages. `profile` is new, and must be freed even on failure.
 */
int rt_profile_read(struct rt_profile *profile, FILE *file, const char *name,
                    struct ringtail_error *error);
