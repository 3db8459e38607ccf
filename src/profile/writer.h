/* Writing a profile's rows as they are added. */
#pragma once

#include <zstd.h>

#include "profile/schema.h"

/* All zeros is one that has written nothing. */
struct rt_writer {
    /* How many rows of each table are in the file. */
    size_t written[RT_TABLE_COUNT];
    uint64_t bytes_written;
    ZSTD_CCtx *compressor;
    rt_bytes column;
    rt_bytes plain;
    rt_bytes output;
};

/* Appends the new rows to `fd`, after the file's header if nothing has been written yet. */
int rt_writer_flush(struct rt_writer *writer, const struct rt_profile *profile, int fd);

/* Drops the rows that nothing will refer to again, so that a long recording needs no more memory.
 */
void rt_writer_drop_transient(struct rt_writer *writer, struct rt_profile *profile);

void rt_writer_free(struct rt_writer *writer);
