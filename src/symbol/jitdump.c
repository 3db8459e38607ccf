/* jit-PID.dump: a header, then records that each start with a type, a size and a time. */
#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "symbol/jit_formats.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define TYPE_LIMIT 256
#define DAMAGE_LIMIT (UINT64_C(64) << 20)
#define RECORD_ALIGNMENT 8
#define FLAG_CYCLE_COUNTER 1
/* V8 fills the header's padding with this, and shifts its lines by the size of an ELF header. */
#define V8_PADDING 0xdeadbeef
#define V8_LINE_BIAS 64

enum record_type {
    CODE_LOAD,
    CODE_MOVE,
    DEBUG_INFO
};

static int64_t parse_header(struct rt_jitdump *dump, const struct rt_jit_input *input)
{
    struct rt_cursor header = rt_cursor_over(input->bytes, input->size);
    const uint32_t magic = rt_cursor_u32(&header);
    rt_cursor_u32(&header); /* version */
    const uint32_t size = rt_cursor_u32(&header);
    rt_cursor_u32(&header); /* machine */
    const uint32_t padding = rt_cursor_u32(&header);
    rt_cursor_bytes(&header, 12); /* pid and time */
    const uint64_t flags = rt_cursor_u64(&header);
    if (header.failed || magic == 0)
        return 0;
    if (magic != MAGIC || size < HEADER_SIZE)
        return -EBADMSG;
    if (size > input->available)
        return 0;
    dump->header_read = true;
    dump->untimed = flags & FLAG_CYCLE_COUNTER;
    dump->line_bias = padding == V8_PADDING ? V8_LINE_BIAS : 0;
    return size;
}

static int parse_load(struct rt_jitdump *dump, struct rt_cursor *body, struct rt_jit_piece piece,
                      struct rt_jit_code *code)
{
    rt_cursor_bytes(body, 16); /* pid, tid, and the address once more */
    piece.start = rt_cursor_u64(body);
    piece.size = rt_cursor_u64(body);
    rt_cursor_u64(body); /* serial number */
    const char *name = rt_cursor_string(body);
    if (dump->lines_address == piece.start) {
        piece.first_line = dump->first_line;
        piece.line_count = dump->line_count;
        dump->line_count = 0;
    }
    if (body->failed)
        return 0;
    RT_TRY(rt_jit_code_add_text(code, name, strlen(name), &piece.symbol));
    return rt_jit_code_add(code, piece);
}

static int parse_move(struct rt_cursor *body, struct rt_jit_piece when, struct rt_jit_code *code)
{
    rt_cursor_bytes(body, 16);
    const uint64_t from = rt_cursor_u64(body);
    const uint64_t to = rt_cursor_u64(body);
    const uint64_t size = rt_cursor_u64(body);
    const struct rt_jit_piece *old = rt_jit_code_at(code, from, UINT64_MAX).piece;
    if (body->failed || !old || old->start != from)
        return 0;
    struct rt_jit_piece piece = *old;
    piece.start = to;
    piece.size = size;
    piece.earliest = when.earliest;
    piece.latest = when.latest;
    return rt_jit_code_add(code, piece);
}

struct line_entry {
    uint64_t offset;
    uint32_t line;
    const char *file;
};

static struct line_entry take_line(const struct rt_jitdump *dump, struct rt_cursor *body)
{
    struct line_entry entry;
    entry.offset = rt_cursor_u64(body) - dump->lines_address - dump->line_bias;
    entry.line = rt_cursor_u32(body);
    rt_cursor_u32(body); /* column */
    entry.file = rt_cursor_string(body);
    return entry;
}

/* Node.js 20 writes stray bytes for a file's name, and a NUL among them shifts all that follows. */
static bool lines_are_sound(const struct rt_jitdump *dump, struct rt_cursor body, uint64_t count)
{
    while (count--) {
        const struct line_entry entry = take_line(dump, &body);
        if (!entry.file[0] || entry.offset > UINT32_MAX)
            return false;
        for (const char *at = entry.file; *at; at++)
            if ((uint8_t)*at < ' ')
                return false;
    }
    return rt_cursor_left(&body) < RECORD_ALIGNMENT;
}

static int parse_lines(struct rt_jitdump *dump, struct rt_cursor *body, struct rt_jit_code *code)
{
    dump->lines_address = rt_cursor_u64(body);
    dump->first_line = (uint32_t)code->lines.count;
    dump->line_count = 0;
    struct rt_jit_line line = {0};
    const char *last_file = NULL;
    const uint64_t count = rt_cursor_u64(body);
    if (!lines_are_sound(dump, *body, count))
        return 0;
    while (dump->line_count < count) {
        const struct line_entry entry = take_line(dump, body);
        const char *file = entry.file;
        line.offset = (uint32_t)entry.offset;
        line.line = entry.line;
        /* The byte 0xff stands for the file of the entry before. */
        if (!last_file || (!rt_equal(file, "\xff") && !rt_equal(file, last_file))) {
            RT_TRY(rt_jit_code_add_text(code, file, strlen(file), &line.file));
            last_file = file;
        }
        RT_TRY(rt_vector_push(&code->lines, line));
        dump->line_count++;
    }
    return 0;
}

static int parse_record(struct rt_jitdump *dump, uint32_t type, uint64_t time,
                        struct rt_cursor body, const struct rt_jit_input *input,
                        struct rt_jit_code *code)
{
    const struct rt_jit_piece when = {.earliest = dump->untimed ? input->earliest : time,
                                      .latest = dump->untimed ? input->latest : time};
    dump->complete_until = RT_MAX(dump->complete_until, when.latest);
    switch (type) {
    case CODE_LOAD:
        return parse_load(dump, &body, when, code);
    case CODE_MOVE:
        return parse_move(&body, when, code);
    case DEBUG_INFO:
        return parse_lines(dump, &body, code);
    default:
        return 0;
    }
}

struct record_header {
    uint32_t type;
    uint32_t size;
    uint64_t time;
};

/* All zeros past the end. */
static struct record_header header_at(const struct rt_jit_input *input, uint64_t offset)
{
    struct rt_cursor cursor = rt_cursor_over(input->bytes, input->size);
    struct record_header header;
    rt_cursor_bytes(&cursor, offset);
    rt_cursor_copy(&cursor, &header, sizeof header);
    return header;
}

/* A writer that maps its file has zeros where it has not got to. */
static bool is_unwritten(const struct rt_jit_input *input, uint64_t offset)
{
    if (offset + sizeof(struct record_header) > input->size)
        return true;
    while (offset < input->size && input->bytes[offset] == 0)
        offset++;
    return offset == input->size;
}

/*
 * A child of Python flushes its copy of the parent's buffer into the parent's file, which splices
 * records. A real one is told by a time within the life of the file.
 */
static bool is_record(const struct rt_jitdump *dump, const struct rt_jit_input *input,
                      struct record_header header)
{
    if (header.type >= TYPE_LIMIT || header.size < sizeof header)
        return false;
    if (dump->untimed || !dump->first_time)
        return true;
    /* The first need not be the oldest. */
    return header.time >= dump->first_time / 2 && header.time <= input->latest;
}

static int skip_byte(struct rt_jitdump *dump)
{
    dump->searching = true;
    dump->line_count = 0;
    const bool hopeless =
        dump->untimed || !dump->first_time || ++dump->bytes_skipped > DAMAGE_LIMIT;
    return hopeless ? -EBADMSG : 0;
}

int64_t rt_jitdump_parse(struct rt_jitdump *dump, const struct rt_jit_input *input,
                         struct rt_jit_code *code)
{
    if (!dump->header_read)
        return parse_header(dump, input);
    uint64_t done = 0;
    while (done + sizeof(struct record_header) <= input->size) {
        const struct record_header header = header_at(input, done);
        const uint64_t next = done + header.size;
        if (!dump->searching && is_unwritten(input, done))
            break;
        if (!dump->first_time && is_record(dump, input, header)) {
            dump->first_time = header.time;
            /* A time that has not come yet is from another clock, as in a time namespace. */
            dump->untimed |= header.time > input->latest;
        }
        /* In damage, a size is not believed until its record is whole, or we would wait for ever.
         */
        if (!is_record(dump, input, header) || (dump->searching && next > input->available) ||
            !(is_unwritten(input, next) || is_record(dump, input, header_at(input, next)))) {
            RT_TRY(skip_byte(dump));
            done++;
            continue;
        }
        /* Of a record larger than any input, the start is enough: the rest is machine code. */
        if (header.size > input->available - done || (header.size > input->size - done && done))
            break;
        dump->searching = false;
        const size_t size = RT_MIN(header.size, input->size - done) - sizeof header;
        RT_TRY(parse_record(dump, header.type, header.time,
                            rt_cursor_over(input->bytes + done + sizeof header, size), input,
                            code));
        done += header.size;
    }
    return (int64_t)done;
}
