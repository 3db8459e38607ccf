/* Where trace and stat write, beside a command that has the same standard streams. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Set `path`: NULL for standard error, "-" for standard output. */
struct destination {
    const char *path;
    FILE *file;
};

/* The part that comes before signals are caught. Says why not, and gives false. */
bool destination_prepare(struct destination *destination);

/* The rest, once the session is open: a set-up that fails leaves an earlier file alone. */
bool destination_open(struct destination *destination);

/* "to standard output", or the path, for after "cannot write". */
const char *destination_name(const struct destination *destination);

/* Says what went wrong, if anything did, and gives false. */
bool destination_close(struct destination *destination);

/* Closes it without a word. It also serves as a scope guard. */
void destination_free(struct destination *destination);
