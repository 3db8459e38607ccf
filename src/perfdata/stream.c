#include "perfdata/stream.h"

#include <zstd_errors.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "perfdata/format.h"

void rt_perf_block_release(struct rt_perf_stream *stream, struct rt_perf_block *block)
{
    if (!block || --block->references)
        return;
    block->next_spare = stream->spares;
    stream->spares = block;
    stream->blocks_in_use--;
}

void rt_perf_stream_free(struct rt_perf_stream *stream)
{
    rt_perf_block_release(stream, RT_TAKE(stream->stored.block));
    rt_perf_block_release(stream, RT_TAKE(stream->unpacked.block));
    while (stream->spares) {
        struct rt_perf_block *block = stream->spares;
        stream->spares = block->next_spare;
        free(block);
    }
    ZSTD_freeDStream(RT_TAKE(stream->unpacker));
}

/* When the block is full, the start of a record at its end moves to a new one. */
static int make_room(struct rt_perf_stream *stream, struct rt_perf_window *window)
{
    if (window->block && window->end < RT_PERF_BLOCK_BYTES)
        return 0;
    struct rt_perf_block *block = stream->spares ?: malloc(sizeof *block);
    if (!block)
        return -ENOMEM;
    if (block == stream->spares)
        stream->spares = block->next_spare;
    block->references = 1;
    stream->blocks_in_use++;
    const size_t rest = window->end - window->at;
    if (window->block)
        memcpy(block->bytes, window->block->bytes + window->at, rest);
    rt_perf_block_release(stream, window->block);
    *window = (struct rt_perf_window){block, 0, rest};
    return 0;
}

/* Gives 1, or 0 if the window does not hold all of a record. */
static int take_record(struct rt_perf_window *window, struct rt_perf_raw *raw)
{
    const size_t size = window->end - window->at;
    if (size < sizeof raw->header)
        return 0;
    *raw = (struct rt_perf_raw){.bytes = window->block->bytes + window->at, .block = window->block};
    memcpy(&raw->header, raw->bytes, sizeof raw->header);
    /* No type is near this, so what has one is text or noise, and its size means nothing. */
    if (raw->header.size < sizeof raw->header || raw->header.type > UINT8_MAX)
        return -EBADMSG;
    if (raw->header.size > size)
        return 0;
    window->at += raw->header.size;
    return 1;
}

/* Gives 1, or 0 if there is no more. */
static int read_more(struct rt_perf_stream *stream)
{
    struct rt_perf_window *window = &stream->stored;
    const uint64_t offset = stream->offset + (window->end - window->at);
    if (offset >= stream->limit)
        return 0;
    RT_TRY(make_room(stream, window));
    const ssize_t got =
        rt_input_read_some(stream->input, offset, window->block->bytes + window->end,
                           RT_MIN(RT_PERF_BLOCK_BYTES - window->end, stream->limit - offset));
    RT_TRY((int)got);
    window->end += (size_t)got;
    return got > 0;
}

static int conclude(const struct rt_perf_stream *stream)
{
    const size_t rest = stream->stored.end - stream->stored.at;
    const bool split = rest || stream->unpacked.at < stream->unpacked.end;
    if (stream->offset + rest == stream->limit)
        return split ? -EBADMSG : 0;
    return split || stream->limit != UINT64_MAX ? -ENODATA : 0;
}

static int next_stored(struct rt_perf_stream *stream, struct rt_perf_raw *raw)
{
    int result;
    while ((result = take_record(&stream->stored, raw)) == 0)
        if ((result = read_more(stream)) <= 0)
            return result ?: conclude(stream);
    RT_TRY(result);
    raw->offset = stream->offset;
    stream->offset += raw->header.size;
    return 1;
}

static int begin_unpacking(struct rt_perf_stream *stream, const struct rt_perf_raw *raw)
{
    struct rt_cursor body = rt_cursor_over(raw->bytes, raw->header.size);
    rt_cursor_bytes(&body, sizeof raw->header);
    const uint64_t size =
        raw->header.type == RT_PERF_COMPRESSED ? rt_cursor_left(&body) : rt_cursor_u64(&body);
    const void *bytes = rt_cursor_bytes(&body, size);
    if (body.failed)
        return -EBADMSG;
    if (!stream->unpacker && !(stream->unpacker = ZSTD_createDStream()))
        return -ENOMEM;
    stream->packed = (ZSTD_inBuffer){bytes, size, 0};
    return 0;
}

static int unpack_more(struct rt_perf_stream *stream)
{
    struct rt_perf_window *window = &stream->unpacked;
    RT_TRY(make_room(stream, window));
    ZSTD_outBuffer output = {window->block->bytes, RT_PERF_BLOCK_BYTES, window->end};
    const size_t result = ZSTD_decompressStream(stream->unpacker, &output, &stream->packed);
    if (ZSTD_isError(result))
        return ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;
    window->end = output.pos;
    stream->unpacker_has_more = output.pos == output.size;
    return 0;
}

static bool is_compressed(const struct rt_perf_raw *raw)
{
    return raw->header.type == RT_PERF_COMPRESSED || raw->header.type == RT_PERF_COMPRESSED_PADDED;
}

/* A record may be split between two compressed ones, and plain ones may come between those. */
int rt_perf_stream_next(struct rt_perf_stream *stream, struct rt_perf_raw *raw)
{
    for (;;) {
        int result = take_record(&stream->unpacked, raw);
        if (result != 0)
            return result > 0 && is_compressed(raw) ? -EBADMSG : result;
        if (stream->packed.pos < stream->packed.size || stream->unpacker_has_more) {
            RT_TRY(unpack_more(stream));
            continue;
        }
        result = next_stored(stream, raw);
        if (result <= 0 || !is_compressed(raw))
            return result;
        RT_TRY(begin_unpacking(stream, raw));
    }
}

int rt_perf_stream_payload(struct rt_perf_stream *stream, uint64_t size, rt_bytes *bytes)
{
    struct rt_perf_window *window = &stream->stored;
    if (size > stream->limit - stream->offset)
        return -EBADMSG;
    if (size > rt_subtract_or_zero(stream->input->size, stream->offset))
        return -ENODATA;
    for (;;) {
        const size_t part = RT_MIN(size, window->end - window->at);
        if (bytes)
            RT_TRY(rt_bytes_append(bytes, window->block->bytes + window->at, part));
        window->at += part;
        const uint64_t passed = !bytes && stream->input->seekable ? size : part;
        stream->offset += passed;
        size -= passed;
        if (size == 0)
            return 0;
        const int result = read_more(stream);
        if (result <= 0)
            return result ?: -ENODATA;
    }
}
