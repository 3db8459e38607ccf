/* /tmp/perf-PID.map, whose lines are "START SIZE NAME", with the numbers in hexadecimal. */
#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "symbol/jit_formats.h"

static int digit_of(uint8_t byte)
{
    if (byte >= '0' && byte <= '9')
        return byte - '0';
    return (byte | 0x20) >= 'a' && (byte | 0x20) <= 'f' ? (byte | 0x20) - 'a' + 10 : -1;
}

/* Takes a number and the blanks that must follow it. */
static uint64_t take_number(struct rt_cursor *line)
{
    if (rt_cursor_left(line) > 2 && memcmp(line->at, "0x", 2) == 0)
        rt_cursor_bytes(line, 2);
    uint64_t number = 0;
    unsigned digits = 0;
    uint8_t byte;
    for (int digit; (digit = digit_of(byte = rt_cursor_u8(line))) >= 0; digits++)
        number = number << 4 | (unsigned)digit;
    if (digits == 0 || digits > 16 || (byte != ' ' && byte != '\t'))
        rt_cursor_fail(line);
    while (rt_cursor_left(line) && *line->at == ' ')
        rt_cursor_u8(line);
    return number;
}

static int add_line(struct rt_cursor line, const struct rt_jit_input *input,
                    struct rt_jit_code *code)
{
    struct rt_jit_piece piece = {.earliest = input->earliest, .latest = input->latest};
    piece.start = take_number(&line);
    piece.size = take_number(&line);
    const size_t length = rt_cursor_left(&line);
    if (length == 0 || memchr(line.at, '\0', length))
        return 0;
    RT_TRY(rt_jit_code_add_text(code, (const char *)line.at, length, &piece.symbol));
    return rt_jit_code_add(code, piece);
}

int64_t rt_perf_map_parse(struct rt_perf_map *map, const struct rt_jit_input *input,
                          struct rt_jit_code *code)
{
    size_t done = 0;
    for (const uint8_t *end; (end = memchr(input->bytes + done, '\n', input->size - done));) {
        const size_t length = (size_t)(end - input->bytes) - done;
        if (!map->in_overlong_line)
            RT_TRY(add_line(rt_cursor_over(input->bytes + done, length), input, code));
        map->in_overlong_line = false;
        done += length + 1;
    }
    if (done || input->available == input->size)
        return (int64_t)done;
    map->in_overlong_line = true;
    return (int64_t)input->size;
}
