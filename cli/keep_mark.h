/*
 * The mark by which a later run knows an interval's file as its own, and what is left to do with
 * it. It is an extended attribute of the file or, where that does not fit, a hidden file beside it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What tells a file from a copy of it, and from another in its place. */
struct identity {
    uint64_t inode;
    /* 0 where the file system has none. */
    uint64_t born;
    uint64_t size;
    uint64_t modified;
};

/* Where an interval's next request starts. All zeros is the beginning. */
struct push_position {
    uint64_t series;
    uint64_t sample;
};

struct mark {
    struct identity identity;
    /* Until then, the size and the time of modification may change. */
    bool finished;
    bool unsent;
    struct push_position position;
    /* The labels, while it is unsent; else NULL. Its owner frees them. */
    char *labels;
};

/* The files of one -o. */
struct keep_folder {
    int fd;
    /* The start of their names. */
    char *stem;
};

/* Gives -ESTALE for anything but a regular file of ours. */
int identity_read(int folder_fd, const char *name, struct identity *identity);

/* Opens the file for reading if it is still the marked one. Gives -ESTALE if it is another. */
int mark_open_file(int folder_fd, const char *name, const struct mark *mark);

/* Fails unless the file has a mark that was made for it, under this name. */
int mark_read(const struct keep_folder *folder, const char *name, struct mark *mark);
int mark_write(const struct keep_folder *folder, const char *name, const struct mark *mark);

/* For a file that has gone. */
void mark_remove(const struct keep_folder *folder, const char *name);
/* If `entry` of the folder is a mark whose file has gone, removes it. */
void mark_sweep(const struct keep_folder *folder, const char *entry);
