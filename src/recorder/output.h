/* The file that a recording goes to. An earlier one is not touched until recording has begun. */
#pragma once

#include <ringtail/common.h>

struct rt_output {
    int fd;
    /* Where the recording belongs. */
    char *path;
    /* Where it is until it is committed. NULL after that, and for a pipe or a device. */
    char *temporary;
};

/* `output` must be closed even on failure. */
int rt_output_open(struct rt_output *output, const char *path, struct ringtail_error *error);

/*
 * Likewise for a new file STEM-YYYYMMDDTHHMMSSZ.rt, by `wall_time` in UTC, or by the first later
 * second that no file has.
 */
int rt_output_open_stamped(struct rt_output *output, const char *stem, uint64_t wall_time,
                           struct ringtail_error *error);

/*
 * Renames an earlier file to PATH.old, and puts the new one in its place. If that fails, the
 * recording stays where it is, and `path` says where that is.
 */
int rt_output_commit(struct rt_output *output);

/* Removes the file unless it was committed. Gives an error that the file system reports only now.
 */
int rt_output_close(struct rt_output *output);
void rt_output_free(struct rt_output *output);
