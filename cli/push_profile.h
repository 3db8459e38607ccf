/*
 * A recording as the requests that Pyroscope takes: one for each event, one more for the wall view
 * if there are waits, and several in place of one that would be over the server's default limits.
 */
#pragma once

#include "keep_mark.h"
#include "push_labels.h"

struct push_profile {
    struct rt_profile profile;
    struct push_labels labels;
    RT_VECTOR(struct rt_selection) series;
};

struct push_request {
    /* Lent by the profile. */
    const char *name;
    /* Seconds since 1970. */
    uint64_t from;
    uint64_t until;
    /* Samples a second; 0 if it is no such event. */
    uint64_t rate;
    char *body;
    size_t size;
    struct push_position next;
};

/* Reads an interval. `pushed` starts as all zeros, must not move, and is freed even on failure. */
int push_profile_open(struct push_profile *pushed, int folder_fd, const char *name,
                      const struct mark *mark, struct ringtail_error *error);

/* Makes the first request from `position` on. Gives 1, 0 if none is left, or a negative errno. */
int push_profile_request(struct push_profile *pushed, struct push_position position,
                         struct push_request *request);

/* Scope guards. */
void push_profile_free(struct push_profile *pushed);
void push_request_free(struct push_request *request);
