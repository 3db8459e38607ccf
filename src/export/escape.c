#include "export/escape.h"

#include "base/error.h"
#include "base/macros.h"

#define ELLIPSIS "..."

/* One character of the input, as it is to be written. */
struct piece {
    char bytes[12];
    size_t size;
    size_t width;
};

/* The length of the valid UTF-8 sequence at `at`, or 0. */
static size_t decode(const unsigned char *at, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = *at < 0x80   ? 1
                    : *at < 0xc0 ? 0
                    : *at < 0xe0 ? 2
                    : *at < 0xf0 ? 3
                    : *at < 0xf8 ? 4
                                 : 0;
    *code = length > 1 ? *at & (0x7fu >> length) : *at;
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code < smallest[length] || *code > 0x10ffff || surrogate ? 0 : length;
}

/* Also the characters that end a line or turn the direction of the text around. */
static bool is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

static bool is_markup(uint32_t code)
{
    return code == '<' || code == '>' || code == '&' || code == '"';
}

static const char *entity_name(uint32_t code)
{
    return code == '<' ? "lt" : code == '>' ? "gt" : code == '&' ? "amp" : "quot";
}

static struct piece next_piece(const char **text, enum rt_escape_style style)
{
    const unsigned char *at = (const unsigned char *)*text;
    struct piece piece;
    uint32_t code;
    size_t length = decode(at, &code);
    int size = 0;
    bool entity = false;
    if (style == RT_ESCAPE_JSON && (length == 0 || is_control(code))) {
        size = snprintf(piece.bytes, sizeof piece.bytes, "\\u%04x", length ? code : 0xfffd);
    } else if (style == RT_ESCAPE_JSON && (code == '"' || code == '\\')) {
        size = snprintf(piece.bytes, sizeof piece.bytes, "\\%c", *at);
    } else if (style == RT_ESCAPE_XML && length && is_markup(code)) {
        size = snprintf(piece.bytes, sizeof piece.bytes, "&%s;", entity_name(code));
        entity = true;
    } else if (length == 0 || is_control(code) || (style == RT_ESCAPE_WORD && code == ' ') ||
               (style == RT_ESCAPE_XML && (code == 0xfffe || code == 0xffff))) {
        size = snprintf(piece.bytes, sizeof piece.bytes, "\\x%02x", *at);
        length = 1;
    } else {
        memcpy(piece.bytes, style == RT_ESCAPE_FOLDED && code == ';' ? ":" : *text, length);
    }
    piece.size = size ? (size_t)size : length;
    piece.width = size && !entity ? (size_t)size : 1;
    *text += RT_MAX(length, 1);
    return piece;
}

/* How many bytes at `text` stand for themselves in every style. Most names are nothing else. */
static size_t plain_length(const char *text)
{
    size_t length = 0;
    for (char c;
         (c = text[length]) > ' ' && c <= '~' && c != ';' && c != '\\' && !is_markup((uint32_t)c);)
        length++;
    return length;
}

int rt_escape_append(rt_bytes *bytes, const char *text, enum rt_escape_style style)
{
    for (;;) {
        size_t plain = plain_length(text);
        RT_TRY(rt_bytes_append(bytes, text, plain));
        text += plain;
        if (!*text)
            return 0;
        struct piece piece = next_piece(&text, style);
        RT_TRY(rt_bytes_append(bytes, piece.bytes, piece.size));
    }
}

size_t rt_escape_width(const char *text, enum rt_escape_style style)
{
    size_t width = 0;
    while (*text)
        width += next_piece(&text, style).width;
    return width;
}

size_t rt_escape_write(FILE *file, const char *text, enum rt_escape_style style, size_t width)
{
    const bool cut = width != SIZE_MAX && rt_escape_width(text, style) > width;
    const size_t room = cut ? rt_subtract_or_zero(width, strlen(ELLIPSIS)) : width;
    size_t written = RT_MIN(plain_length(text), room);
    fwrite(text, 1, written, file);
    text += written;
    while (*text) {
        struct piece piece = next_piece(&text, style);
        if (written + piece.width > room)
            break;
        fwrite(piece.bytes, 1, piece.size, file);
        written += piece.width;
    }
    if (cut)
        fputs(ELLIPSIS, file);
    return written + (cut ? strlen(ELLIPSIS) : 0);
}
