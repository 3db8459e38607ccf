/*
 * An interval's labels. They are gathered while it is recorded, when its processes still exist, and
 * wait with it as text: Pyroscope's "name" on the first line, and then "PID\tNAME\tCGROUP" for each
 * process. PID 0 has the cgroup of those that were gone too soon.
 */
#pragma once

#include "base/map.h"
#include "export/export.h"
#include "shipping.h"

/* All zeros is an empty one. */
struct label_gatherer {
    /* The first two lines. */
    rt_bytes start;
    /* From a pid to its line. */
    struct rt_map processes;
};

int label_gatherer_init(struct label_gatherer *gatherer, const struct shipping_options *options,
                        const struct ringtail_session_options *target);
/* A process that cannot be read is left out. */
void label_gatherer_add(struct label_gatherer *gatherer, int pid);
/* Gives the text, which the caller frees, or NULL for lack of memory. Forgets the processes. */
char *label_gatherer_take(struct label_gatherer *gatherer);
void label_gatherer_free(struct label_gatherer *gatherer);

/* The text, read back for a profile. */
struct push_labels {
    const struct rt_profile *profile;
    /* SERVICE{NAME=VALUE,...}, and behind it the strings that `processes` points to. */
    char *name;
    struct rt_map processes;
    /* From a pid to its main thread's last row + 1. */
    struct rt_map main_threads;
    bool adds_process;
    bool adds_cgroup;
    rt_bytes process;
    struct rt_label lent[3];
};

/* `labels` must be freed even on failure. */
int push_labels_read(struct push_labels *labels, const char *text,
                     const struct rt_profile *profile);
/* An export's thread_labels. */
const struct rt_label *push_labels_of_thread(void *context, uint32_t thread);
void push_labels_free(struct push_labels *labels);
