/* Reading a source file that a recording names. The name may be stale, or anything at all. */
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct source_file {
    FILE *file;
    char path[PATH_MAX];
    /* When it was last written, in Unix time. */
    int64_t modified_second;
    /* How many lines have been read. */
    uint32_t number;
    /* The last of them, with tabs as spaces, and cut if it is absurdly long. */
    char text[1024];
};

/* Tries ever shorter tails of `path` below `folder`, if given, and then `path` itself. */
int source_file_open(struct source_file *source, const char *path, const char *folder);
/* Reads on to a later line. False past the end, or if the file is not open. */
bool source_file_seek(struct source_file *source, uint32_t number);
/* It also serves as a scope guard. */
void source_file_close(struct source_file *source);
