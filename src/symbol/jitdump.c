/* jit-PID.dump: a header, then records that each start with a type, a size and a time. */
#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "symbol/jit_formats.h"

#define MAGIC 0x4a695444
#define HEADER_SIZE 40
#define RECORD_HEADER_SIZE 16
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
    /* A time that has not come yet is from another clock, as in a time namespace. */
    dump->untimed |= time > input->latest;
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

int64_t rt_jitdump_parse(struct rt_jitdump *dump, const struct rt_jit_input *input,
                         struct rt_jit_code *code)
{
    if (!dump->header_read)
        return parse_header(dump, input);
    uint64_t done = 0;
    while (done < input->size) {
        struct rt_cursor record = rt_cursor_over(input->bytes + done, input->size - done);
        const uint32_t type = rt_cursor_u32(&record);
        const uint32_t size = rt_cursor_u32(&record);
        const uint64_t time = rt_cursor_u64(&record);
        /* A writer that maps its file has zeros where it has not got to. */
        if (record.failed || size == 0 || size > input->available - done)
            break;
        if (size < RECORD_HEADER_SIZE)
            return -EBADMSG;
        /* Of a record larger than any input, the start is enough: the rest is machine code. */
        if (size > input->size - done && done)
            break;
        const size_t body_size = RT_MIN(size - RECORD_HEADER_SIZE, rt_cursor_left(&record));
        RT_TRY(parse_record(dump, type, time, rt_cursor_over(record.at, body_size), input, code));
        done += size;
    }
    return (int64_t)done;
}
