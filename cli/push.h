/* Sending intervals to Pyroscope's POST /ingest: which is next, when, and what a reply means. */
#pragma once

#include "keep.h"
#include "push_credentials.h"
#include "push_http.h"
#include "shipping.h"

/* Times are on CLOCK_MONOTONIC. */
struct pusher {
    const struct shipping_options *options;
    struct keep *keep;
    struct http *http;
    struct credentials credentials;
    /* As in struct http_post. */
    int wake_fd;
    bool (*wake)(void *context);
    void *context;

    /* Attempts that have failed in a row, and when the next is due. */
    unsigned failures;
    uint64_t retry_at;
    /* From the server's Retry-After. */
    uint64_t not_before;
    /* When the last try ends; 0 before it begins. */
    uint64_t deadline;
    /* The status that was said last, so that an outage takes one line. */
    long said;
    uint64_t accepted;
    /* Intervals whose files had gone or could not be read. */
    uint64_t unreadable;
};

/* The fields above `failures` are the caller's to set, but for `http` and `credentials`. */
int pusher_open(struct pusher *pusher, struct ringtail_error *error);
void pusher_free(struct pusher *pusher);

/* Makes an attempt if one is due. Gives when to call again: 0 for now, UINT64_MAX if not at all. */
uint64_t pusher_work(struct pusher *pusher);

/* There is a new interval. */
void pusher_hurry(struct pusher *pusher);
/* There will be no more. */
void pusher_begin_last_try(struct pusher *pusher);
