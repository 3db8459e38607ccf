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

/* Inlined for each width, as it runs for every value of every sample. */
static inline __attribute__((always_inline)) uint8_t *put_values(uint8_t *out, const uint8_t *field,
                                                                 size_t stride, size_t width,
                                                                 unsigned coding, size_t first,
                                                                 size_t count, uint64_t *any_bits)
{
    uint64_t previous = 0;
    uint64_t bits = 0;
    for (size_t row = first; row < first + count; row++) {
        uint64_t value = 0;
        memcpy(&value, field + row * stride, width);
        const uint64_t difference = value - previous;
        previous = value;
        if (coding == RT_DELTA)
            value = difference << 1 ^ -(difference >> 63);
        else if (coding == RT_BACK)
            value = row - value;
        bits |= value;
        out = rt_varint_put(out, value);
    }
    *any_bits = bits;
    return out;
}

/* Leaves `bytes` empty if every value is 0, but for the first column, as a chunk needs one. */
static int encode_column(rt_bytes *bytes, const struct rt_table *table,
                         const struct rt_column *column, const uint8_t *rows, size_t first,
                         size_t count)
{
    bytes->count = 0;
    RT_TRY(rt_vector_reserve(bytes, count * RT_LONGEST_VARINT));
    const uint8_t *field = rows + column->offset;
    const size_t stride = table->row_size;
    uint8_t *end = bytes->items;
    uint64_t bits;
    if (column->width == 8)
        end = put_values(end, field, stride, 8, column->coding, first, count, &bits);
    else if (column->width == 4)
        end = put_values(end, field, stride, 4, column->coding, first, count, &bits);
    else
        end = put_values(end, field, stride, 2, column->coding, first, count, &bits);
    bytes->count = bits || column == table->columns ? (size_t)(end - bytes->items) : 0;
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
