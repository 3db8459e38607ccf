#include "perfdata/metadata.h"

#include "base/error.h"
#include "base/macros.h"

void rt_perf_metadata_free(struct rt_perf_metadata *metadata)
{
    rt_vector_each(event, &metadata->events) {
        rt_vector_free(&event->ids);
        free(event->name);
        free(event->tracepoint);
        free(event->format);
    }
    rt_vector_free(&metadata->events);
    rt_names_free(&metadata->event_names);
    rt_build_ids_free(&metadata->build_ids);
    free(metadata->host);
    free(metadata->release);
    free(metadata->version);
    free(metadata->machine);
    free(metadata->command);
}

int rt_perf_add_event(struct rt_perf_metadata *metadata, struct rt_cursor attr,
                      struct rt_cursor ids)
{
    const size_t id_count = rt_cursor_left(&ids) / sizeof(uint64_t);
    if (rt_cursor_left(&attr) < PERF_ATTR_SIZE_VER0)
        return -EBADMSG;
    if (metadata->events.count == RT_PERF_EVENT_LIMIT ||
        id_count > RT_PERF_ID_LIMIT - metadata->id_count)
        return -E2BIG;
    /* A newer attr's tail changes a record only through bits that the decoder checks. */
    struct rt_perf_event event = {0};
    rt_cursor_copy(&attr, &event.attr, RT_MIN(rt_cursor_left(&attr), sizeof event.attr));
    event.attr.fields.size = sizeof event.attr;
    RT_TRY(rt_vector_reserve(&metadata->events, 1));
    RT_TRY(rt_vector_reserve(&event.ids, id_count));
    rt_cursor_copy(&ids, event.ids.items, id_count * sizeof(uint64_t));
    event.ids.count = id_count;
    metadata->id_count += id_count;
    metadata->revision++;
    return rt_vector_push(&metadata->events, event);
}

static int read_attr(struct rt_perf_metadata *metadata, struct rt_cursor body)
{
    struct rt_cursor start = body;
    rt_cursor_u32(&start);
    const struct rt_cursor attr = rt_perf_take(&body, rt_cursor_u32(&start) ?: PERF_ATTR_SIZE_VER0);
    return rt_perf_add_event(metadata, attr, body);
}

/* It refers to an event by its first id. */
static int read_update(struct rt_perf_metadata *metadata, struct rt_cursor body)
{
    const uint64_t kind = rt_cursor_u64(&body);
    const uint64_t id = rt_cursor_u64(&body);
    if (body.failed || kind != RT_PERF_UPDATE_NAME)
        return body.failed ? -EBADMSG : 0;
    metadata->revision++;
    rt_vector_each(event, &metadata->events)
        if (event->ids.count && event->ids.items[0] == id)
            return rt_perf_copy_text(&event->name, body);
    return 0;
}

int rt_perf_read_build_id(struct rt_perf_metadata *metadata, struct rt_cursor *cursor)
{
    struct perf_event_header header;
    rt_cursor_copy(cursor, &header, sizeof header);
    struct rt_cursor body = rt_perf_take(cursor, rt_subtract_or_zero(header.size, sizeof header));
    struct rt_build_id id = {.size = RT_PERF_BUILD_ID_BYTES};
    rt_cursor_i32(&body);
    rt_cursor_copy(&body, id.bytes, id.size);
    const uint8_t size = (uint8_t)rt_cursor_u32(&body);
    const char *path = rt_cursor_string(&body);
    if (header.misc & RT_PERF_MISC_BUILD_ID_SIZE)
        id.size = size;
    if (body.failed || id.size > RT_PERF_BUILD_ID_BYTES)
        return -EBADMSG;
    const unsigned level = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    if (level == PERF_RECORD_MISC_GUEST_KERNEL || level == PERF_RECORD_MISC_GUEST_USER)
        return 0;
    /* The kernel goes by the path of its vmlinux, if perf was given or found one. */
    const bool is_kernel =
        level == PERF_RECORD_MISC_KERNEL && path[0] == '/' && !strstr(basename(path), ".ko");
    return rt_build_ids_add(&metadata->build_ids, is_kernel ? RT_RECORDED_KERNEL : path, &id);
}

int rt_perf_read_tool_record(struct rt_perf_metadata *metadata, struct rt_cursor record)
{
    struct rt_cursor body = record;
    struct perf_event_header header;
    rt_cursor_copy(&body, &header, sizeof header);
    switch (header.type) {
    case RT_PERF_ATTR:
        return read_attr(metadata, body);
    case RT_PERF_BUILD_ID:
        return rt_perf_read_build_id(metadata, &record);
    case RT_PERF_EVENT_UPDATE:
        return read_update(metadata, body);
    case RT_PERF_FEATURE: {
        const uint64_t feature = rt_cursor_u64(&body);
        return rt_perf_read_feature(metadata, feature, body);
    }
    default:
        return 0;
    }
}
