/*
 * One POST at a time, through libcurl. That brings dozens of libraries with it, which would slow
 * every start, so it is loaded only here.
 */
#pragma once

#include <ringtail/common.h>

struct http;

struct http_post {
    const char *url;
    /* Whole lines, up to a NULL. An empty one is left out. */
    const char *const *headers;
    /* The certificates to trust, or NULL for the system's. */
    const char *ca_path;
    const void *body;
    size_t size;
    uint64_t timeout_ms;
    /* `wake` is called whenever `wake_fd` is readable. It gives false to break the request off. */
    int wake_fd;
    bool (*wake)(void *context);
    void *context;
};

struct http_reply {
    /* HTTP's, or libcurl's code as a negative number if there was no reply. */
    long status;
    /* There was none because the server's certificate could not be verified. */
    bool distrusted;
    /* From Retry-After, or 0. */
    uint64_t retry_seconds;
    /* The start of the body, or what went wrong. Longer than any credentials that it may repeat. */
    char text[16384];
};

/* The caller closes it, even on failure. */
int http_open(struct http **http, struct ringtail_error *error);
void http_close(struct http *http);

/* It verifies TLS, and follows no redirection. */
void http_post(struct http *http, const struct http_post *post, struct http_reply *reply);
