/* The tracepoint formats in a perf.data file, laid out as in trace-cmd's files. */
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "perfdata/metadata.h"

#define MAGIC "\027\010Dtracing"
/* Real ones take a few KiB, and several events may each get a copy. */
#define FORMAT_LIMIT 32768

/* A format begins "name: NAME\nID: NUMBER\n". */
static int add_format(struct rt_perf_metadata *metadata, const char *system, struct rt_cursor text)
{
    char start[256];
    char name[128];
    char number[21];
    uint64_t id;
    snprintf(start, sizeof start, "%.*s", (int)RT_MIN(rt_cursor_left(&text), sizeof start),
             (const char *)text.at);
    if (sscanf(start, "name: %127s ID: %20s", name, number) != 2 || !rt_parse_number(number, &id))
        return -EBADMSG;
    /* What is cut is in the print format, which comes last and is hardly used. */
    text = rt_perf_take(&text, RT_MIN(rt_cursor_left(&text), FORMAT_LIMIT));
    const int length = snprintf(start, sizeof start, "%.127s:%s", system, name);
    rt_vector_each(event, &metadata->events) {
        if (event->attr.fields.type != PERF_TYPE_TRACEPOINT || event->attr.fields.config != id)
            continue;
        RT_TRY(rt_perf_copy_text(&event->tracepoint, rt_cursor_over(start, (size_t)length)));
        RT_TRY(rt_perf_copy_text(&event->format, text));
    }
    return 0;
}

static int read_system(struct rt_perf_metadata *metadata, const char *system,
                       struct rt_cursor *cursor)
{
    for (uint32_t count = rt_cursor_u32(cursor); count > 0; count--)
        RT_TRY(add_format(metadata, system, rt_perf_take(cursor, rt_cursor_u64(cursor))));
    return cursor->failed ? -EBADMSG : 0;
}

int rt_perf_read_tracing_data(struct rt_perf_metadata *metadata, struct rt_cursor cursor)
{
    const void *magic = rt_cursor_bytes(&cursor, strlen(MAGIC));
    if (!magic || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
        return -EBADMSG;
    metadata->revision++;
    /* The version; then the byte order, the size of a long, and that of a page. */
    rt_cursor_string(&cursor);
    rt_cursor_bytes(&cursor, 1 + 1 + sizeof(uint32_t));
    /* header_page and header_event describe ftrace's own buffer. */
    for (int i = 0; i < 2; i++) {
        rt_cursor_string(&cursor);
        rt_cursor_bytes(&cursor, rt_cursor_u64(&cursor));
    }
    RT_TRY(read_system(metadata, "ftrace", &cursor));
    for (uint32_t count = rt_cursor_u32(&cursor); count > 0; count--)
        RT_TRY(read_system(metadata, rt_cursor_string(&cursor), &cursor));
    return cursor.failed ? -EBADMSG : 0;
}
