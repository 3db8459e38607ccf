/* What a perf.data file says of itself: in its header and sections, or in records of perf's own. */
#pragma once

#include "base/cursor.h"
#include "base/file.h"
#include "perfdata/format.h"
#include "process/recorded.h"
#include "record/abi.h"

/* A section or payload that is larger is passed over. */
#define RT_PERF_SECTION_LIMIT ((size_t)64 << 20)
#define RT_PERF_EVENT_LIMIT 16384
#define RT_PERF_ID_LIMIT ((size_t)1 << 20)

struct rt_perf_event {
    union rt_attr attr;
    RT_VECTOR(uint64_t) ids;
    /* From a record that names it, or NULL. */
    char *name;
    /* A tracepoint's "SYSTEM:EVENT" and its format, or NULL. */
    char *tracepoint;
    char *format;
};

/* All zeros says nothing. Each string may be NULL, and each time 0. */
struct rt_perf_metadata {
    RT_VECTOR(struct rt_perf_event) events;
    size_t id_count;
    /* In the order of the events, which in a pipe may come later. */
    rt_names event_names;
    /* It goes up whenever an event is added or learns its name or format. */
    uint64_t revision;

    struct rt_build_ids build_ids;
    char *host;
    char *release;
    char *version;
    char *machine;
    char *command;
    /* On the records' clock. */
    uint64_t first_sample_time;
    uint64_t last_sample_time;
    /* What to add to a record's time to get CLOCK_REALTIME. */
    uint64_t wall_offset;
    bool from_stat;
    /* The samples are in other files, beside this one. */
    bool part_of_folder;
};

void rt_perf_metadata_free(struct rt_perf_metadata *metadata);

/* These give -EBADMSG for bytes that make no sense, and keep what came before those. */

/* `ids` is what is left of its cursor. -E2BIG past the limits above. */
int rt_perf_add_event(struct rt_perf_metadata *metadata, struct rt_cursor attr,
                      struct rt_cursor ids);
/* Takes a record of perf's own, with its header, and ignores those that say nothing of use. */
int rt_perf_read_tool_record(struct rt_perf_metadata *metadata, struct rt_cursor record);

bool rt_perf_feature_is_used(uint64_t feature);
int rt_perf_read_feature(struct rt_perf_metadata *metadata, uint64_t feature,
                         struct rt_cursor cursor);
/* Gives the events that are tracepoints their formats. */
int rt_perf_read_tracing_data(struct rt_perf_metadata *metadata, struct rt_cursor cursor);
/* Takes one record of a build id from the front of `cursor`. */
int rt_perf_read_build_id(struct rt_perf_metadata *metadata, struct rt_cursor *cursor);

/* Splits off the next `size` bytes as a cursor of their own. */
static inline struct rt_cursor rt_perf_take(struct rt_cursor *cursor, uint64_t size)
{
    return rt_cursor_over(rt_cursor_bytes(cursor, size), size);
}

/* Replaces `*text` with what is left of `cursor`, up to a NUL if it has one. */
static inline int rt_perf_copy_text(char **text, struct rt_cursor cursor)
{
    free(*text);
    *text = strndup((const char *)cursor.at, rt_cursor_left(&cursor));
    return *text ? 0 : -ENOMEM;
}
