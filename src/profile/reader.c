#include "profile/reader.h"

#include <inttypes.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/pages.h"
#include "profile/budget.h"

/* Beside -ENOMEM and the like, these end a read, and leave a profile that is good so far. */
#define CUT_SHORT (-ENODATA)
#define DAMAGED (-EBADMSG)
#define TOO_LARGE (-EFBIG)

/* More columns than any table has. */
#define COLUMN_LIMIT 64

struct reader {
    struct rt_profile *profile;
    FILE *file;
    /* Of the chunk being read. */
    uint64_t offset;
    struct rt_budget budget;
    ZSTD_DCtx *decompressor;
    rt_bytes stored;
    rt_bytes plain;
    RT_VECTOR(uint16_t) depths;
    /* Of the last location. */
    size_t inline_depth;
    uint64_t samples;
};

static void reader_free(struct reader *reader)
{
    ZSTD_freeDCtx(reader->decompressor);
    rt_vector_free(&reader->stored);
    rt_vector_free(&reader->plain);
    rt_vector_free(&reader->depths);
}

static int read_strings(struct reader *reader, struct rt_cursor cursor)
{
    struct rt_profile *profile = reader->profile;
    while (rt_cursor_left(&cursor)) {
        const char *text = rt_cursor_string(&cursor);
        size_t length = strlen(text);
        if (cursor.failed || length > RT_STRING_LIMIT || profile->strings.count == UINT32_MAX)
            return DAMAGED;
        RT_TRY(rt_budget_spend(&reader->budget, sizeof *profile->strings.items));
        RT_TRY(rt_profile_add_string(profile, text, length));
    }
    return 0;
}

/* A copy of a constant size is one instruction, and any other a call. */
static void put_value(uint8_t *field, uint64_t value, size_t width)
{
    if (width == sizeof(uint64_t))
        memcpy(field, &value, sizeof(uint64_t));
    else if (width == sizeof(uint32_t))
        memcpy(field, &value, sizeof(uint32_t));
    else
        memcpy(field, &value, sizeof(uint16_t));
}

/* A column that the chunk lacks has a `cursor` over nothing, and reads as zeros. */
static int read_column(const struct rt_profile *profile, const struct rt_table *table,
                       const struct rt_column *column, struct rt_cursor cursor, rt_rows rows,
                       size_t count)
{
    const bool present = rt_cursor_left(&cursor) > 0;
    uint64_t largest = column->width == 8 ? UINT64_MAX : (UINT64_C(1) << 8 * column->width) - 1;
    if (column->refers_to != RT_TABLE_COUNT && column->coding != RT_BACK) {
        size_t targets = rt_table_rows(profile, column->refers_to).count;
        if (targets == 0)
            return DAMAGED;
        largest = RT_MIN(largest, targets - 1);
    }
    uint64_t value = 0;
    for (size_t row = rows.count; row < rows.count + count; row++) {
        uint64_t coded = present ? rt_cursor_varint(&cursor) : 0;
        if (column->coding == RT_BACK && (coded == 0 || coded > row))
            return DAMAGED;
        if (column->coding == RT_DELTA)
            value += coded >> 1 ^ -(coded & 1);
        else
            value = column->coding == RT_BACK ? row - coded : coded;
        if (value > largest)
            return DAMAGED;
        put_value(rows.items + row * table->row_size + column->offset, value, column->width);
    }
    return cursor.failed || rt_cursor_left(&cursor) ? DAMAGED : 0;
}

/* `found` is by number. */
static int find_columns(struct rt_cursor columns, struct rt_cursor found[COLUMN_LIMIT])
{
    for (size_t i = 0; i < COLUMN_LIMIT; i++)
        found[i] = rt_cursor_over(NULL, 0);
    while (rt_cursor_left(&columns)) {
        uint64_t number = rt_cursor_varint(&columns);
        uint64_t size = rt_cursor_varint(&columns);
        const void *bytes = rt_cursor_bytes(&columns, size);
        if (number < COLUMN_LIMIT)
            found[number] = rt_cursor_over(bytes, size);
    }
    return columns.failed ? DAMAGED : 0;
}

/* Whoever walks a stack can then rely on it being of a sane length. */
static int check_depths(struct reader *reader, const struct rt_node_row *nodes, size_t count)
{
    for (size_t i = reader->depths.count; i < count; i++) {
        unsigned depth = i ? reader->depths.items[nodes[i].parent] + 1u : 0;
        if (depth > RT_STACK_DEPTH_LIMIT)
            return DAMAGED;
        RT_TRY(rt_vector_push(&reader->depths, (uint16_t)depth));
    }
    return 0;
}

static int check_inlines(struct reader *reader, size_t first, size_t count)
{
    for (size_t i = first; i < count; i++) {
        bool inlined = reader->profile->locations.items[i].flags & RT_LOCATION_INLINED;
        reader->inline_depth = inlined ? reader->inline_depth + 1 : 0;
        if (reader->inline_depth > RT_MIN(i, RT_INLINE_DEPTH_LIMIT))
            return DAMAGED;
    }
    return 0;
}

static int check_counts(struct reader *reader, const struct rt_sample_row *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (rows[i].repeats >= RT_SAMPLE_LIMIT - reader->samples)
            return DAMAGED;
        reader->samples += rt_sample_count(&rows[i]);
    }
    return 0;
}

/* The rows count only once all of them have been checked. */
static int read_rows(struct reader *reader, enum rt_table_index index, struct rt_cursor cursor)
{
    const struct rt_table *table = &rt_tables[index];
    rt_rows rows = rt_table_rows(reader->profile, index);
    uint64_t count = rt_cursor_varint(&cursor);
    if (count == 0 || count > RT_MIN(RT_CHUNK_ROWS, rt_cursor_left(&cursor)) ||
        rows.count + count > UINT32_MAX)
        return DAMAGED;
    if (rows.count + count > rows.capacity) {
        rows.items = rt_vector_grow(rows.items, &rows.capacity, rows.count, count, table->row_size);
        if (!rows.items)
            return -ENOMEM;
        rt_table_set_rows(reader->profile, index, rows);
    }
    struct rt_cursor found[COLUMN_LIMIT];
    RT_TRY(find_columns(cursor, found));
    rt_pages_prepare(rows.items + rows.count * table->row_size, count * table->row_size);
    for (size_t i = 0; table->columns[i].width; i++)
        RT_TRY(read_column(reader->profile, table, &table->columns[i], found[i + 1], rows, count));
    RT_TRY(rt_budget_spend_on_rows(&reader->budget, reader->profile, index, rows, count));
    if (index == RT_TABLE_LOCATIONS)
        RT_TRY(check_inlines(reader, rows.count, rows.count + count));
    if (index == RT_TABLE_SAMPLES)
        RT_TRY(check_counts(reader, reader->profile->samples.items + rows.count, count));
    rows.count += count;
    if (index == RT_TABLE_NODES)
        RT_TRY(check_depths(reader, reader->profile->nodes.items, rows.count));
    rt_table_set_rows(reader->profile, index, rows);
    return 0;
}

static int read_exactly(FILE *file, void *bytes, size_t size)
{
    if (fread(bytes, 1, size, file) == size)
        return 0;
    return ferror(file) ? rt_errno() : CUT_SHORT;
}

static int read_stored(struct reader *reader, struct rt_chunk_header *header)
{
    RT_TRY(read_exactly(reader->file, header, sizeof *header));
    if (header->stored_size > RT_CHUNK_LIMIT || header->plain_size > RT_CHUNK_LIMIT)
        return DAMAGED;
    RT_TRY(rt_vector_reserve(&reader->stored, header->stored_size));
    RT_TRY(read_exactly(reader->file, reader->stored.items, header->stored_size));
    return rt_chunk_checksum(header, reader->stored.items) == header->checksum ? 0 : DAMAGED;
}

/* -EOPNOTSUPP for an unknown chunk that is essential. */
static int read_chunk(struct reader *reader, struct rt_chunk_header *header)
{
    RT_TRY(read_stored(reader, header));
    size_t index = 0;
    while (index < RT_TABLE_COUNT && memcmp(rt_tables[index].type, header->type, 4) != 0)
        index++;
    if (index == RT_TABLE_COUNT)
        return header->flags & RT_CHUNK_ESSENTIAL ? -EOPNOTSUPP : 0;

    reader->budget.file_bytes += header->stored_size;
    RT_TRY(rt_budget_spend(&reader->budget, header->plain_size));
    RT_TRY(rt_vector_reserve(&reader->plain, header->plain_size));
    if (ZSTD_decompressDCtx(reader->decompressor, reader->plain.items, header->plain_size,
                            reader->stored.items, header->stored_size) != header->plain_size)
        return DAMAGED;
    struct rt_cursor cursor = rt_cursor_over(reader->plain.items, header->plain_size);
    return index == RT_TABLE_STRINGS ? read_strings(reader, cursor)
                                     : read_rows(reader, index, cursor);
}

static int read_file_header(FILE *file, const char *name, struct ringtail_error *error)
{
    struct rt_file_header header = {0};
    size_t got = fread(&header, 1, sizeof header, file);
    if (ferror(file)) {
        int code = rt_errno();
        return rt_fail(error, code, "cannot read %s: %s", name, rt_strerror(code));
    }
    if (got == 0)
        return rt_fail(error, -EBADMSG, "%s is empty", name);
    if (memcmp(header.magic, RT_MAGIC, RT_MIN(got, sizeof header.magic)) != 0)
        return rt_fail(error, -EBADMSG, "%s is not a Ringtail recording", name);
    if (got < sizeof header)
        return rt_fail(error, -EBADMSG, "%s is cut short inside its header", name);
    if (header.major != RT_FORMAT_MAJOR) {
        rt_error_set(error, -EOPNOTSUPP,
                     "%s has format version %u, and Ringtail %s reads version %u", name,
                     header.major, RINGTAIL_VERSION, RT_FORMAT_MAJOR);
        rt_error_remedy(error, "Use a newer Ringtail.");
        return -EOPNOTSUPP;
    }
    return 0;
}

/* The totals come last in each batch, so samples and gaps of a cut batch are newer than they. */
static void extend_totals(struct rt_profile *profile)
{
    struct rt_totals_row *latest = &profile->latest;
    uint64_t in_gaps = 0;
    rt_vector_each(gap, &profile->gaps)
        in_gaps += gap->count;
    latest->lost = RT_MAX(latest->lost, in_gaps);
    if (profile->samples.count && profile->runs.count) {
        uint64_t last = profile->samples.items[profile->samples.count - 1].time;
        uint64_t span = rt_subtract_or_zero(last, profile->runs.items[0].start_time);
        latest->duration_ns = RT_MAX(latest->duration_ns, span);
    }
}

static int conclude(struct rt_profile *profile, int fault, uint64_t offset)
{
    RT_TRY(rt_profile_derive(profile));
    rt_vector_each(sample, &profile->samples)
        rt_profile_count_sample(profile, sample);
    rt_profile_count_totals(profile);
    if (fault == TOO_LARGE)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, "too-large",
                               "At byte %" PRIu64 " the file unpacks to far more than a recording "
                               "of its size does; only what comes before is shown.",
                               offset));
    else if (fault)
        RT_TRY(rt_profile_note(profile, RT_NOTE_WARNING, fault == DAMAGED ? "damaged" : "cut-short",
                               "The file is %s at byte %" PRIu64
                               "; only what comes before is shown.",
                               fault == DAMAGED ? "damaged" : "cut short", offset));
    else if (!profile->latest.finished)
        RT_TRY(
            rt_profile_note(profile, RT_NOTE_WARNING, "unfinished",
                            "The recording is unfinished: its recorder was killed or still runs, "
                            "or the file was cut short."));
    if (!profile->latest.finished)
        extend_totals(profile);
    return rt_profile_summarize(profile);
}

static bool at_end(FILE *file)
{
    int next = getc(file);
    return next == EOF ? !ferror(file) : ungetc(next, file) == EOF;
}

int rt_profile_read(struct rt_profile *profile, FILE *file, const char *name,
                    struct ringtail_error *error)
{
    RT_TRY(read_file_header(file, name, error));
    RT_SCOPED(reader_free)
    struct reader reader = {
        .profile = profile,
        .file = file,
        .offset = sizeof(struct rt_file_header),
        .decompressor = ZSTD_createDCtx(),
    };
    struct rt_chunk_header header = {0};
    int result = reader.decompressor ? 0 : -ENOMEM;
    while (result == 0 && !at_end(file) && (result = read_chunk(&reader, &header)) == 0)
        reader.offset += sizeof header + header.stored_size;
    if (result == -EOPNOTSUPP) {
        rt_error_set(error, result,
                     "%s has an essential chunk '%.4s' that Ringtail %s does not know", name,
                     header.type, RINGTAIL_VERSION);
        rt_error_remedy(error, "Use a newer Ringtail.");
        return result;
    }
    if (result < 0 && result != CUT_SHORT && result != DAMAGED && result != TOO_LARGE)
        return rt_fail(error, result, "cannot read %s: %s", name, rt_strerror(result));
    profile->file_bytes = reader.budget.file_bytes;
    RT_TRY_MEMORY(error, conclude(profile, result, reader.offset));
    return 0;
}
