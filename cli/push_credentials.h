/* The credentials for --push, which go into one header and never into a message. */
#pragma once

#include <ringtail/common.h>

#define CREDENTIALS_LIMIT 8192

/* All zeros is none. */
struct credentials {
    /* A regular file to read again, or NULL. */
    const char *path;
    /* USER:PASSWORD, or a token. */
    char secret[CREDENTIALS_LIMIT];
    /* The whole line, or empty. */
    char header[2 * CREDENTIALS_LIMIT];
};

/* From `path`, or else from the environment, where they are removed in either case. */
int credentials_load(struct credentials *credentials, const char *path,
                     struct ringtail_error *error);

/* Takes up a file that has changed. If that is unusable, the old ones stay. */
void credentials_refresh(struct credentials *credentials);

/* Overwrites them wherever they are in `text`, as a server may repeat what it was sent. */
void credentials_hide(const struct credentials *credentials, char *text);
