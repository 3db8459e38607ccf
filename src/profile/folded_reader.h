/* Reading folded text, "root;...;leaf COUNT" a line, into a profile. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

/*
 * Passes over a few lines that are no stacks, and notes them. -EBADMSG if most are none, or if a
 * count is ambiguous. `name` is for messages. `profile` is new, and must be freed even on failure.
 */
int rt_folded_read(struct rt_profile *profile, FILE *file, const char *name,
                   struct ringtail_error *error);
