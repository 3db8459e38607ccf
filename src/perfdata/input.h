/* An input that is a file or a pipe, and whose first bytes can be looked at before it is read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <ringtail/common.h>

struct rt_input {
    /* Lent, unless it is `spool`. */
    int fd;
    /* For messages. */
    const char *name;
    /* Its first bytes, then zeros. */
    uint8_t head[16];
    size_t head_size;
    /* If not, reads must follow each other, and `size` is UINT64_MAX. */
    bool seekable;
    uint64_t size;
    /* When it was last written, on CLOCK_REALTIME. 0 for a pipe. */
    uint64_t written;
    /* Of rt_input_stream(). */
    uint64_t stream_offset;
    int spool;
};

/* `input` must be freed even on failure. */
int rt_input_init(struct rt_input *input, int fd, const char *name, struct ringtail_error *error);
/* It also serves as a scope guard. */
void rt_input_free(struct rt_input *input);

/* Gives how many bytes it read, which is 0 only at the end, or a negative errno. */
ssize_t rt_input_read_some(const struct rt_input *input, uint64_t offset, void *bytes, size_t size);
/* -ENODATA if the input ends first. */
int rt_input_read(const struct rt_input *input, uint64_t offset, void *bytes, size_t size);

/* Copies a pipe, of which nothing has been read yet, to a temporary file without a name. */
int rt_input_make_seekable(struct rt_input *input, struct ringtail_error *error);

/* All of it, from its start. The caller closes the stream. NULL for lack of memory. */
FILE *rt_input_stream(struct rt_input *input);

/* Sets the error for a read that failed with `code`, and gives that. */
int rt_input_fail(const struct rt_input *input, int code, struct ringtail_error *error);
