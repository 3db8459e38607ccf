#include "profile/text_lines.h"

#include "base/error.h"
#include "base/macros.h"

#define UTF8_MARK "\xef\xbb\xbf"

static int next_unit(struct rt_text_lines *lines)
{
    const int first = getc_unlocked(lines->file);
    if (!lines->is_wide || first == EOF)
        return first;
    const int second = getc_unlocked(lines->file);
    return second == EOF ? EOF : lines->is_big_endian ? first << 8 | second : second << 8 | first;
}

static int append_wide(struct rt_text_lines *lines, uint32_t code)
{
    if (code >> 10 == 0xd800 >> 10)
        code = 0x10000 + ((code & 0x3ff) << 10 | ((uint32_t)next_unit(lines) & 0x3ff));
    const unsigned more = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    RT_TRY(rt_vector_push(&lines->line, (uint8_t)(0xff80 >> more | code >> 6 * more)));
    for (unsigned i = more; i-- > 0;)
        RT_TRY(rt_vector_push(&lines->line, (uint8_t)(0x80 | (code >> 6 * i & 0x3f))));
    return 0;
}

static int append(struct rt_text_lines *lines, int unit)
{
    rt_bytes *line = &lines->line;
    if (unit == 0 || line->count >= RT_LINE_LIMIT)
        return unit ? -E2BIG : -EILSEQ;
    if (lines->is_wide && unit >= 0x80)
        return append_wide(lines, (uint32_t)unit);
    /* UTF-16's byte-order mark: the bytes 0xfe and 0xff, in either order. */
    if (lines->number == 1 && line->count == 1 && unit >= 0xfe && line->items[0] == (unit ^ 1)) {
        lines->is_wide = true;
        lines->is_big_endian = unit == 0xff;
        line->count = 0;
        return 0;
    }
    return rt_vector_push(line, (uint8_t)unit);
}

int rt_text_lines_next(struct rt_text_lines *lines, char **line)
{
    lines->line.count = 0;
    lines->number++;
    int unit = next_unit(lines);
    if (unit == '\n' && lines->after_return)
        unit = next_unit(lines);
    for (; unit != EOF && unit != '\n' && unit != '\r'; unit = next_unit(lines))
        RT_TRY(append(lines, unit));
    if (ferror(lines->file))
        return rt_errno();
    if (unit == EOF && lines->line.count == 0)
        return 0;
    lines->after_return = unit == '\r';
    RT_TRY(rt_vector_push(&lines->line, '\0'));
    /* On any line, since files get joined. */
    *line = (char *)lines->line.items;
    *line += rt_after(*line, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    return 1;
}

void rt_text_lines_free(struct rt_text_lines *lines)
{
    rt_vector_free(&lines->line);
}
