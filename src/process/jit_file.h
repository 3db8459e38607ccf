/*
 * A file in which a runtime announces its code, followed as it grows.
 *
 * It lies where anyone may have put anything under its name. It may appear only as its process
 * exits, when the mounts that lead to it are going too. And it may be written anew from the start.
 */
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "process/identity.h"

/* How many descriptors all such files may keep. The rest are found by path each time. */
#define RT_JIT_DESCRIPTOR_LIMIT 64

/* How far a file has been read. */
struct rt_jit_position {
    uint64_t inode;
    uint64_t offset;
    /* Of the bytes just before the offset, to notice that the file was written anew. */
    uint64_t fingerprint;
};

struct rt_jit_file {
    /* As the process sees it. NULL if there is no such file to look for. */
    char *path;
    /* If not 0, only this inode will do. */
    uint64_t inode;
    /* Counts the descriptors that are kept, by all files together. */
    size_t *descriptors;
    /* The process's folder is not the one that we have at that path. */
    bool foreign;
    int folder;
    int fd;
    struct rt_jit_position position;
    /* Why what is there was not read, as a phrase. NULL if it was, or if nothing is there. */
    const char *refusal;
};

/* Who may have written it, and when, on CLOCK_REALTIME. */
struct rt_jit_writer {
    int pid;
    struct rt_identity identity;
    uint64_t began;
    /* 0 while it runs. */
    uint64_t ended;
};

/* Takes hold of the folder now. `path` is absolute. All zeros is a file that needs no freeing. */
int rt_jit_file_init(struct rt_jit_file *file, const char *path, const struct rt_identity *identity,
                     size_t *descriptors);
void rt_jit_file_free(struct rt_jit_file *file);

/*
 * Gives the file's size if it has more to read from `position.offset`, which goes back to 0 if the
 * file was written anew. Then `fd` is open until rt_jit_file_end(). Otherwise gives 0.
 */
uint64_t rt_jit_file_begin(struct rt_jit_file *file, struct rt_jit_writer *writer);
void rt_jit_file_end(struct rt_jit_file *file);
