#include "perfdata/header.h"

#include "base/error.h"
#include "base/macros.h"

/* The kernel takes no larger attr. */
#define ATTR_LIMIT 4096

static bool has_magic(const struct rt_input *input, const char *magic)
{
    return memcmp(input->head, magic, strlen(magic)) == 0;
}

bool rt_perf_recognize(const struct rt_input *input)
{
    return has_magic(input, RT_PERF_MAGIC) || has_magic(input, RT_PERF_MAGIC_SWAPPED) ||
           has_magic(input, RT_PERF_MAGIC_OLD);
}

int rt_perf_fail_event(const struct rt_input *input, int code, struct ringtail_error *error)
{
    if (code == -ENODATA)
        return rt_fail(error, -EBADMSG, "%s is cut short inside its header", input->name);
    if (code == -EBADMSG)
        return rt_fail(error, code, "%s is a perf.data file whose header is damaged", input->name);
    if (code == -E2BIG)
        return rt_fail(error, -EOPNOTSUPP, "%s has more than %d events, or %zu ids for them",
                       input->name, RT_PERF_EVENT_LIMIT, RT_PERF_ID_LIMIT);
    return rt_input_fail(input, code, error);
}

/* No size is believed before the file has been seen to hold that much. */
static int load(const struct rt_input *input, struct rt_perf_section section, rt_bytes *bytes)
{
    bytes->count = 0;
    if (section.offset > input->size || section.size > input->size - section.offset)
        return -ENODATA;
    if (section.size > RT_PERF_SECTION_LIMIT)
        return -EBADMSG;
    RT_TRY(rt_vector_reserve(bytes, section.size));
    bytes->count = section.size;
    return rt_input_read(input, section.offset, bytes->items, bytes->count);
}

static int read_events(const struct rt_input *input, const struct rt_perf_file_header *header,
                       struct rt_perf_metadata *metadata)
{
    struct rt_perf_section section;
    if (header->attr_size < sizeof section || header->attr_size > ATTR_LIMIT + sizeof section ||
        header->attrs.size == 0 || header->attrs.size % header->attr_size)
        return -EBADMSG;
    RT_SCOPED_VECTOR rt_bytes attrs = {0};
    RT_SCOPED_VECTOR rt_bytes ids = {0};
    RT_TRY(load(input, header->attrs, &attrs));
    for (struct rt_cursor all = rt_cursor_over(attrs.items, attrs.count); rt_cursor_left(&all);) {
        const struct rt_cursor attr = rt_perf_take(&all, header->attr_size - sizeof section);
        rt_cursor_copy(&all, &section, sizeof section);
        RT_TRY(load(input, section, &ids));
        RT_TRY(rt_perf_add_event(metadata, attr, rt_cursor_over(ids.items, ids.count)));
    }
    return 0;
}

/* `entry` is where the section's place is told. */
static int read_section(const struct rt_input *input, uint64_t entry, unsigned feature,
                        struct rt_perf_metadata *metadata)
{
    struct rt_perf_section section;
    RT_TRY(rt_input_read(input, entry, &section, sizeof section));
    if (!rt_perf_feature_is_used(feature))
        return section.size > rt_subtract_or_zero(input->size, section.offset) ? -ENODATA : 0;
    RT_SCOPED_VECTOR rt_bytes bytes = {0};
    RT_TRY(load(input, section, &bytes));
    return rt_perf_read_feature(metadata, feature, rt_cursor_over(bytes.items, bytes.count));
}

static int read_sections(const struct rt_input *input, const struct rt_perf_file_header *header,
                         struct rt_perf_layout *layout, struct rt_perf_metadata *metadata)
{
    uint64_t entry = layout->end;
    for (unsigned feature = 0; feature < 8 * sizeof header->features; feature++) {
        if (!(header->features[feature / 64] >> feature % 64 & 1))
            continue;
        const int result = read_section(input, entry, feature, metadata);
        if (result == -ENODATA)
            layout->sections_cut = true;
        else if (result == -EBADMSG)
            layout->sections_damaged = true;
        else
            RT_TRY(result);
        entry += sizeof(struct rt_perf_section);
    }
    return 0;
}

static int read_file_layout(const struct rt_input *input, uint64_t header_size,
                            struct rt_perf_layout *layout, struct rt_perf_metadata *metadata)
{
    struct rt_perf_file_header header = {0};
    if (header_size < offsetof(struct rt_perf_file_header, features))
        return -EBADMSG;
    RT_TRY(rt_input_read(input, 0, &header, RT_MIN(header_size, sizeof header)));
    RT_TRY(read_events(input, &header, metadata));
    if (header.data.offset < header_size || header.data.offset > INT64_MAX)
        return -EBADMSG;
    layout->start = header.data.offset;
    layout->unfinished = header.data.size == 0;
    if (layout->unfinished)
        return 0;
    layout->end = layout->start + RT_MIN(header.data.size, INT64_MAX);
    return layout->end <= input->size ? read_sections(input, &header, layout, metadata) : 0;
}

static int refuse(const struct rt_input *input, const char *what, const char *remedy,
                  struct ringtail_error *error)
{
    rt_error_set(error, -EOPNOTSUPP, "%s is %s, which Ringtail does not read", input->name, what);
    rt_error_remedy(error, "%s", remedy);
    return -EOPNOTSUPP;
}

int rt_perf_read_header(struct rt_input *input, struct rt_perf_layout *layout,
                        struct rt_perf_metadata *metadata, struct ringtail_error *error)
{
    if (has_magic(input, RT_PERF_MAGIC_SWAPPED))
        return refuse(input, "a perf.data file from a big-endian machine", "", error);
    if (has_magic(input, RT_PERF_MAGIC_OLD))
        return refuse(input, "a perf.data file of format version 1", "", error);
    if (!has_magic(input, RT_PERF_MAGIC))
        return rt_fail(error, -EBADMSG, "%s is %s", input->name,
                       input->head_size ? "not a perf.data file" : "empty");
    if (input->head_size < RT_PERF_PIPE_HEADER_SIZE)
        return rt_perf_fail_event(input, -ENODATA, error);
    uint64_t size;
    memcpy(&size, input->head + offsetof(struct rt_perf_file_header, size), sizeof size);
    *layout = (struct rt_perf_layout){size, UINT64_MAX, size == RT_PERF_PIPE_HEADER_SIZE};
    if (layout->piped)
        return 0;
    /* The build ids come last, and are needed first. */
    RT_TRY(rt_input_make_seekable(input, error));
    const int result = read_file_layout(input, size, layout, metadata);
    if (result < 0)
        return rt_perf_fail_event(input, result, error);
    if (metadata->part_of_folder)
        return refuse(input, "a recording in several files, by perf record --threads",
                      "Join them with: perf inject -i FOLDER -o - > FILE", error);
    return 0;
}
