/* An output that takes the place of an earlier file only once it is whole. One at a time. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct replacement {
    FILE *file;
    /* As the user gave it; NULL and "-" are standard output. */
    const char *path;
    /* The file that `path` leads to. NULL for a pipe or a device, which are written directly. */
    char *target;
    bool secret;
};

/* A secret file is for its owner alone. Says why not, and gives false. */
bool replacement_open(struct replacement *replacement, const char *path, bool secret);

/* Closes the file and puts it in its place. Says why not, and gives false. */
bool replacement_commit(struct replacement *replacement);

/* Removes a file that was not committed. It also serves as a scope guard. */
void replacement_free(struct replacement *replacement);
