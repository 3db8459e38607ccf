#include "profile/writer.h"

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"

/* Level 3 is slower, for a file that is about 3% smaller. */
#define COMPRESSION_LEVEL 1
#define STRING_CHUNK_BYTES (4u << 20)

static int end_chunk(struct rt_writer *writer, const struct rt_table *table)
{
    if (!writer->compressor && !(writer->compressor = ZSTD_createCCtx()))
        return -ENOMEM;
    struct rt_chunk_header header = {.flags = RT_CHUNK_ESSENTIAL,
                                     .plain_size = (uint32_t)writer->plain.count};
    memcpy(header.type, table->type, sizeof header.type);
    size_t room = ZSTD_compressBound(writer->plain.count);
    RT_TRY(rt_vector_reserve(&writer->output, sizeof header + room));
    uint8_t *start = writer->output.items + writer->output.count;
    size_t size = ZSTD_compressCCtx(writer->compressor, start + sizeof header, room,
                                    writer->plain.items, writer->plain.count, COMPRESSION_LEVEL);
    if (ZSTD_isError(size))
        return -ENOMEM;
    header.stored_size = (uint32_t)size;
    header.checksum = rt_chunk_checksum(&header, start + sizeof header);
    memcpy(start, &header, sizeof header);
    writer->output.count += sizeof header + size;
    return 0;
}

/* These two encode rows from `first` on, and say how many they took. */
static int encode_strings(struct rt_writer *writer, const struct rt_profile *profile, size_t first,
                          size_t *count)
{
    for (*count = 0;
         first + *count < profile->strings.count && writer->plain.count < STRING_CHUNK_BYTES;
         ++*count) {
        const char *text = rt_profile_text(profile, (rt_string)(first + *count));
        RT_TRY(rt_bytes_append(&writer->plain, text, strlen(text) + 1));
    }
    return 0;
}

/* One column of some rows. */
struct values {
    const uint8_t *field;
    size_t stride;
    size_t first;
    size_t end;
    unsigned coding;
};

static uint64_t value_at(struct values values, size_t width, size_t row)
{
    uint64_t value = 0;
    memcpy(&value, values.field + row * values.stride, width);
    return value;
}

static uint64_t zigzag(uint64_t difference)
{
    return difference << 1 ^ -(difference >> 63);
}

static bool are_all(struct values values, size_t width, uint64_t value)
{
    for (size_t row = values.first; row < values.end; row++)
        if (value_at(values, width, row) != value)
            return false;
    return true;
}

/* Writes nothing if every value is 0, unless `always`. */
static uint8_t *put_values(uint8_t *out, struct values values, size_t width, bool always)
{
    const bool by_delta = values.coding == RT_DELTA;
    const uint64_t opening = value_at(values, width, values.first);
    /* Most of the samples' columns never change, and then repeat one byte. */
    if ((by_delta || (values.coding == RT_PLAIN && opening < 0x80)) &&
        are_all(values, width, opening)) {
        if (!opening && !always)
            return out;
        const size_t repeats = values.end - values.first - 1;
        out = rt_varint_put(out, by_delta ? zigzag(opening) : opening);
        return (uint8_t *)memset(out, by_delta ? 0 : (int)opening, repeats) + repeats;
    }
    uint64_t previous = 0;
    for (size_t row = values.first; row < values.end; row++) {
        const uint64_t value = value_at(values, width, row);
        out = rt_varint_put(out, by_delta                   ? zigzag(value - previous)
                                 : values.coding == RT_BACK ? row - value
                                                            : value);
        previous = value;
    }
    return out;
}

/* With all of it inlined for each width, as it runs for every value of every sample. */
__attribute__((flatten)) static int encode_column(rt_bytes *bytes, const struct rt_table *table,
                                                  const struct rt_column *column,
                                                  const uint8_t *rows, size_t first, size_t count)
{
    bytes->count = 0;
    RT_TRY(rt_vector_reserve(bytes, count * RT_LONGEST_VARINT));
    const struct values values = {rows + column->offset, table->row_size, first, first + count,
                                  column->coding};
    /* A chunk needs one column. */
    const bool always = column == table->columns;
    const uint8_t *end = column->width == 8   ? put_values(bytes->items, values, 8, always)
                         : column->width == 4 ? put_values(bytes->items, values, 4, always)
                                              : put_values(bytes->items, values, 2, always);
    bytes->count = (size_t)(end - bytes->items);
    return 0;
}

static int encode_rows(struct rt_writer *writer, const struct rt_table *table, rt_rows rows,
                       size_t first, size_t *count)
{
    *count = RT_MIN(rows.count - first, RT_CHUNK_ROWS);
    RT_TRY(rt_bytes_append_varint(&writer->plain, *count));
    for (size_t i = 0; table->columns[i].width; i++) {
        RT_TRY(
            encode_column(&writer->column, table, &table->columns[i], rows.items, first, *count));
        if (writer->column.count == 0)
            continue;
        RT_TRY(rt_bytes_append_varint(&writer->plain, i + 1));
        RT_TRY(rt_bytes_append_varint(&writer->plain, writer->column.count));
        RT_TRY(rt_bytes_append(&writer->plain, writer->column.items, writer->column.count));
    }
    return 0;
}

static int encode_table(struct rt_writer *writer, const struct rt_profile *profile,
                        enum rt_table_index index)
{
    const struct rt_table *table = &rt_tables[index];
    const rt_rows rows = rt_table_rows(profile, index);
    for (size_t *first = &writer->written[index], count; *first < rows.count; *first += count) {
        writer->plain.count = 0;
        RT_TRY(table->columns ? encode_rows(writer, table, rows, *first, &count)
                              : encode_strings(writer, profile, *first, &count));
        RT_TRY(end_chunk(writer, table));
    }
    return 0;
}

int rt_writer_flush(struct rt_writer *writer, const struct rt_profile *profile, int fd)
{
    writer->output.count = 0;
    if (writer->bytes_written == 0) {
        struct rt_file_header header = {.major = RT_FORMAT_MAJOR, .minor = RT_FORMAT_MINOR};
        memcpy(header.magic, RT_MAGIC, sizeof header.magic);
        RT_TRY(rt_bytes_append(&writer->output, &header, sizeof header));
        /* The empty string and the empty stack are implied. */
        writer->written[RT_TABLE_STRINGS] = writer->written[RT_TABLE_NODES] = 1;
    }
    for (size_t i = 0; i < RT_TABLE_COUNT; i++)
        RT_TRY(encode_table(writer, profile, i));
    RT_TRY(rt_file_write_all(fd, writer->output.items, writer->output.count));
    writer->bytes_written += writer->output.count;
    return 0;
}

void rt_writer_drop_transient(struct rt_writer *writer, struct rt_profile *profile)
{
    for (size_t i = 0; i < RT_TABLE_COUNT; i++) {
        if (!rt_tables[i].transient)
            continue;
        rt_rows rows = rt_table_rows(profile, i);
        rows.count = writer->written[i] = 0;
        rt_table_set_rows(profile, i, rows);
    }
}

void rt_writer_free(struct rt_writer *writer)
{
    ZSTD_freeCCtx(RT_TAKE(writer->compressor));
    rt_vector_free(&writer->column);
    rt_vector_free(&writer->plain);
    rt_vector_free(&writer->output);
}
