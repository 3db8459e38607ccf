/* What every format is given. */
#pragma once

#include <stdio.h>

#include "profile/view.h"

struct rt_export {
    const struct rt_profile *profile;
    /* The event and the view. A format that can hold several shows this one first. */
    struct rt_selection selection;
    /* For a format with one number to a stack: the weight, rather than how many samples. */
    bool weights;
};

/* Streams the profile to `file`, which the caller checks for errors. Fails for lack of memory. */
typedef int rt_exporter(const struct rt_export *export, FILE *file);
