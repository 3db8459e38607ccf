/* Reads a recording of any kind, which it tells by its contents. */
#pragma once

#include "profile/recording.h"

struct rt_open_options {
    /* A copy of the root of the machine on which a perf.data file was made, or NULL. */
    const char *symfs;
    /* Read folded text too. */
    bool folded;
    /* Let a row stand for many samples of a perf.data file, once there are millions. */
    bool condense;
};

/* As ringtail_recording_open(). It borrows `fd`, and reads a regular file from its start. */
int rt_recording_read(int fd, const char *name, const struct rt_open_options *options,
                      struct ringtail_recording **recording, struct ringtail_error *error);

/* Opens a file, or that in a folder which perf has made. Gives the descriptor. */
int rt_recording_open_path(const char *path, struct ringtail_error *error);
