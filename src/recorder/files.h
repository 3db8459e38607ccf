/* The file that the worker writes, or with rotation, the one for each interval. */
#pragma once

#include "profile/writer.h"
#include "recorder/output.h"

/* Told of each file, by one thread at a time. Any of the functions may be NULL. */
struct rt_file_watcher {
    void (*begun)(void *context, const char *path);
    /* At a process's first sample in the file, and now and then again. */
    void (*process_seen)(void *context, int pid);
    void (*finished)(void *context, const char *path);
    void *context;
};

/* The output's descriptor is -1 if there is no file. */
struct rt_files {
    struct rt_output output;
    struct rt_writer writer;
    struct rt_file_watcher watcher;
    /* What each interval's name starts with. NULL without rotation. */
    char *stem;
    /* Those that are finished. */
    uint64_t count;
    uint64_t bytes;
    /* The rows of threads that the watcher has been told of. */
    size_t threads_told;
};

int rt_files_open(struct rt_files *files, const char *path, bool rotates,
                  struct ringtail_error *error);

/* Gives the first file its name, or notes in the profile why not. Fails for lack of memory. */
int rt_files_begin(struct rt_files *files, struct rt_profile *profile);

void rt_files_tell_of_threads(struct rt_files *files, const struct rt_profile *profile);

/* Writes what the profile has gained, and drops the rows that nothing will refer to. */
int rt_files_flush(struct rt_files *files, struct rt_profile *profile,
                   struct ringtail_error *error);

int rt_files_finish(struct rt_files *files, struct ringtail_error *error);

/* After rt_files_finish(): begins the file of the interval that starts at `wall_time`. */
int rt_files_next(struct rt_files *files, uint64_t wall_time, struct ringtail_error *error);

void rt_files_free(struct rt_files *files);
