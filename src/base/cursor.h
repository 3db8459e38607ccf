/*
 * The checked reader of bytes that someone else wrote. A read past the end gives zeros and sets
 * `failed`, which stays set, so a parser reads a run of fields and checks once.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct rt_cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct rt_cursor rt_cursor_over(const void *bytes, size_t size)
{
    const uint8_t *start = bytes ? bytes : (const void *)"";
    return (struct rt_cursor){.at = start, .end = start + (bytes ? size : 0)};
}

static inline size_t rt_cursor_left(const struct rt_cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void rt_cursor_fail(struct rt_cursor *cursor)
{
    cursor->failed = true;
    cursor->at = cursor->end;
}

/* Lends the next `size` bytes, or gives NULL. */
static inline const void *rt_cursor_bytes(struct rt_cursor *cursor, uint64_t size)
{
    if (__builtin_expect(size > rt_cursor_left(cursor), 0)) {
        rt_cursor_fail(cursor);
        return NULL;
    }
    const void *bytes = cursor->at;
    cursor->at += size;
    return bytes;
}

static inline const void *rt_cursor_array(struct rt_cursor *cursor, uint64_t count, size_t each)
{
    uint64_t size;
    if (!__builtin_mul_overflow(count, each, &size))
        return rt_cursor_bytes(cursor, size);
    rt_cursor_fail(cursor);
    return NULL;
}

static inline void rt_cursor_copy(struct rt_cursor *cursor, void *to, size_t size)
{
    if (__builtin_expect(size > rt_cursor_left(cursor), 0)) {
        rt_cursor_fail(cursor);
        memset(to, 0, size);
    } else if (size) {
        memcpy(to, cursor->at, size);
        cursor->at += size;
    }
}

#define RT_CURSOR_READER(name, type)                  \
    static inline type name(struct rt_cursor *cursor) \
    {                                                 \
        type value;                                   \
        rt_cursor_copy(cursor, &value, sizeof value); \
        return value;                                 \
    }

RT_CURSOR_READER(rt_cursor_u8, uint8_t)
RT_CURSOR_READER(rt_cursor_u16, uint16_t)
RT_CURSOR_READER(rt_cursor_u32, uint32_t)
RT_CURSOR_READER(rt_cursor_i32, int32_t)
RT_CURSOR_READER(rt_cursor_u64, uint64_t)

/* An unsigned LEB128 number. */
static inline uint64_t rt_cursor_varint(struct rt_cursor *cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = rt_cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return value;
    }
    rt_cursor_fail(cursor);
    return 0;
}

/* Lends a string whose NUL lies inside the bytes, or gives "". */
static inline const char *rt_cursor_string(struct rt_cursor *cursor)
{
    const uint8_t *nul = memchr(cursor->at, '\0', rt_cursor_left(cursor));
    if (!nul) {
        rt_cursor_fail(cursor);
        return "";
    }
    const char *text = (const char *)cursor->at;
    cursor->at = nul + 1;
    return text;
}

/* Splits off the last `size` bytes as a cursor of their own. */
static inline struct rt_cursor rt_cursor_split_tail(struct rt_cursor *cursor, size_t size)
{
    if (size > rt_cursor_left(cursor)) {
        rt_cursor_fail(cursor);
        return *cursor;
    }
    cursor->end -= size;
    return (struct rt_cursor){.at = cursor->end, .end = cursor->end + size};
}
