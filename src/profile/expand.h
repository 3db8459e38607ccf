/* A sample row in its public form, with named frames. */
#pragma once

#include "profile/profile.h"

/* Storage that is reused from one sample to the next. All zeros is a new one. */
struct rt_expansion {
    struct ringtail_stack stack;
    RT_VECTOR(struct ringtail_frame) frames;
    RT_VECTOR(const struct ringtail_frame *) pointers;
};

/* Fills `expansion->stack`, which is good until the profile or the expansion changes. */
int rt_expand(struct rt_expansion *expansion, const struct rt_profile *profile,
              const struct rt_sample_row *sample);

/* It also serves as a scope guard. */
void rt_expansion_free(struct rt_expansion *expansion);
