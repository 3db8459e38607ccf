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

/*
 * Folded text's one event, or NULL. Its period is the scale: the weight that a count of 1 has,
 * which is more than 1 if some counts have decimals.
 */
struct rt_event_row *rt_folded_event(const struct rt_profile *profile);
/* 1 if the profile has no folded text. */
uint64_t rt_folded_scale(const struct rt_profile *profile);

#define RT_FOLDED_SCALE_NOTE "counts-scaled"
/* Adds that note, unless the scale is 1. */
int rt_folded_note_scale(struct rt_profile *profile);
