/* What every format is given. */
#pragma once

#include <stdio.h>

#include "profile/view.h"

/* A list of these ends with a NULL key. */
struct rt_label {
    const char *key;
    const char *value;
};

struct rt_export {
    const struct rt_profile *profile;
    /* The event and the view. A format that can hold several shows this one first. */
    struct rt_selection selection;
    /* For a format with one number to a stack: the weight, rather than how many samples. */
    bool weights;
    /* For a format whose samples have labels: more for every sample, or NULL. */
    const struct rt_label *labels;
    /*
     * If set, gives the labels of a thread row's samples, in place of its name, pid and tid. The
     * list may be NULL, and is lent until the next call.
     */
    const struct rt_label *(*thread_labels)(void *context, uint32_t thread);
    void *context;
};

/* Streams to `file`, which the caller checks for errors. Gives 0 or a negative errno. */
typedef int rt_exporter(const struct rt_export *export, FILE *file);
