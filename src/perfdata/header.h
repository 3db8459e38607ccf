/* The start of a perf.data file, and the sections that it leads to. */
#pragma once

#include "perfdata/input.h"
#include "perfdata/metadata.h"

struct rt_perf_layout {
    /* Of the records. The end is UINT64_MAX if only that of the input tells. */
    uint64_t start;
    uint64_t end;
    bool piped;
    /* perf did not get to complete the header. */
    bool unfinished;
    /* Some of what follows the records is missing, or makes no sense. */
    bool sections_cut;
    bool sections_damaged;
};

/* Whether it starts as a perf.data file does, of any version and byte order. */
bool rt_perf_recognize(const struct rt_input *input);

/* -EBADMSG if not even the events can be read; -EOPNOTSUPP for a kind that is not read. */
int rt_perf_read_header(struct rt_input *input, struct rt_perf_layout *layout,
                        struct rt_perf_metadata *metadata, struct ringtail_error *error);

/* Sets the error for a failure of rt_perf_add_event(), or of reading what it needs. */
int rt_perf_fail_event(const struct rt_input *input, int code, struct ringtail_error *error);
