/* The optional sections of a perf.data file. */
#include "base/error.h"
#include "base/macros.h"
#include "perfdata/metadata.h"

/* What is longer is cut. */
#define COMMAND_LIMIT 4096

/* A length, and a text that is padded to it with NULs. */
static struct rt_cursor take_string(struct rt_cursor *cursor)
{
    const struct rt_cursor padded = rt_perf_take(cursor, rt_cursor_u32(cursor));
    return rt_cursor_over(padded.at, strnlen((const char *)padded.at, rt_cursor_left(&padded)));
}

/* perf writes an empty one for what it does not know. */
static int read_string(char **text, struct rt_cursor *cursor)
{
    const struct rt_cursor string = take_string(cursor);
    return rt_cursor_left(&string) ? rt_perf_copy_text(text, string) : 0;
}

static int read_command(struct rt_perf_metadata *metadata, struct rt_cursor *cursor)
{
    RT_SCOPED_VECTOR rt_bytes line = {0};
    const uint32_t count = rt_cursor_u32(cursor);
    for (uint32_t i = 0; i < count && !cursor->failed && line.count < COMMAND_LIMIT; i++) {
        struct rt_cursor word = take_string(cursor);
        const uint8_t *slash = i == 0 ? memrchr(word.at, '/', rt_cursor_left(&word)) : NULL;
        word.at = slash ? slash + 1 : word.at;
        const size_t length = RT_MIN(rt_cursor_left(&word), COMMAND_LIMIT);
        const bool quoted = length == 0 || memchr(word.at, ' ', length);
        RT_TRY(rt_bytes_append(&line, " ", i > 0));
        RT_TRY(rt_bytes_append(&line, "'", quoted));
        RT_TRY(rt_bytes_append(&line, word.at, length));
        RT_TRY(rt_bytes_append(&line, "'", quoted));
    }
    return rt_perf_copy_text(&metadata->command, rt_cursor_over(line.items, line.count));
}

static int read_event_names(struct rt_perf_metadata *metadata, struct rt_cursor *cursor)
{
    const uint32_t count = rt_cursor_u32(cursor);
    const uint32_t attr_size = rt_cursor_u32(cursor);
    rt_names_free(&metadata->event_names);
    metadata->revision++;
    for (uint32_t i = 0; i < RT_MIN(count, RT_PERF_EVENT_LIMIT) && !cursor->failed; i++) {
        rt_cursor_bytes(cursor, attr_size);
        const uint32_t id_count = rt_cursor_u32(cursor);
        const struct rt_cursor name = take_string(cursor);
        rt_cursor_array(cursor, id_count, sizeof(uint64_t));
        RT_TRY(rt_names_add(&metadata->event_names, (const char *)name.at, rt_cursor_left(&name)));
    }
    return 0;
}

/* A version and the clock's id, then one moment on the wall clock and on that. */
static void read_clock(struct rt_perf_metadata *metadata, struct rt_cursor *cursor)
{
    const uint32_t version = rt_cursor_u32(cursor);
    rt_cursor_u32(cursor);
    const uint64_t wall_time = rt_cursor_u64(cursor);
    const uint64_t time = rt_cursor_u64(cursor);
    if (version == 1 && !cursor->failed)
        metadata->wall_offset = wall_time - time;
}

static int read_feature(struct rt_perf_metadata *metadata, uint64_t feature,
                        struct rt_cursor *cursor)
{
    switch (feature) {
    case RT_PERF_FEATURE_TRACING_DATA:
        return rt_perf_read_tracing_data(metadata, *cursor);
    case RT_PERF_FEATURE_BUILD_IDS:
        while (rt_cursor_left(cursor))
            RT_TRY(rt_perf_read_build_id(metadata, cursor));
        return 0;
    case RT_PERF_FEATURE_HOST:
        return read_string(&metadata->host, cursor);
    case RT_PERF_FEATURE_RELEASE:
        return read_string(&metadata->release, cursor);
    case RT_PERF_FEATURE_VERSION:
        return read_string(&metadata->version, cursor);
    case RT_PERF_FEATURE_MACHINE:
        return read_string(&metadata->machine, cursor);
    case RT_PERF_FEATURE_COMMAND:
        return read_command(metadata, cursor);
    case RT_PERF_FEATURE_EVENTS:
        return read_event_names(metadata, cursor);
    case RT_PERF_FEATURE_SAMPLE_TIMES:
        metadata->first_sample_time = rt_cursor_u64(cursor);
        metadata->last_sample_time = rt_cursor_u64(cursor);
        return 0;
    case RT_PERF_FEATURE_CLOCK:
        read_clock(metadata, cursor);
        return 0;
    default:
        metadata->from_stat |= feature == RT_PERF_FEATURE_STAT;
        metadata->part_of_folder |= feature == RT_PERF_FEATURE_FOLDER;
        return 0;
    }
}

bool rt_perf_feature_is_used(uint64_t feature)
{
    return feature <= RT_PERF_FEATURE_EVENTS || feature == RT_PERF_FEATURE_STAT ||
           feature == RT_PERF_FEATURE_SAMPLE_TIMES || feature == RT_PERF_FEATURE_FOLDER ||
           feature == RT_PERF_FEATURE_CLOCK;
}

int rt_perf_read_feature(struct rt_perf_metadata *metadata, uint64_t feature,
                         struct rt_cursor cursor)
{
    RT_TRY(read_feature(metadata, feature, &cursor));
    return cursor.failed ? -EBADMSG : 0;
}
