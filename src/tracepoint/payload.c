/* Reading fields from a payload. */
#include "base/cursor.h"
#include "tracepoint/fields.h"

static struct rt_cursor cursor_at(const void *payload, size_t size, size_t offset)
{
    struct rt_cursor cursor = rt_cursor_over(payload, size);
    rt_cursor_bytes(&cursor, offset);
    return cursor;
}

bool rt_field_read(const struct rt_field *field, const void *payload, size_t size,
                   struct rt_field_value *value)
{
    struct rt_cursor cursor = cursor_at(payload, size, field->offset);
    size_t length = field->place == RT_FIELD_TRAILING ? rt_cursor_left(&cursor) : field->size;
    if (field->place == RT_FIELD_INDIRECT || field->place == RT_FIELD_RELATIVE) {
        const uint32_t word = rt_cursor_u32(&cursor);
        if (cursor.failed)
            return false;
        const size_t origin = field->place == RT_FIELD_RELATIVE ? field->offset + sizeof word : 0;
        cursor = cursor_at(payload, size, origin + (word & 0xffff));
        length = word >> 16;
    }
    value->bytes = rt_cursor_bytes(&cursor, length);
    if (cursor.failed)
        return false;
    value->count = field->kind == RT_FIELD_STRING ? strnlen((const char *)value->bytes, length)
                                                  : length / field->stride;
    return true;
}

uint64_t rt_field_number(const struct rt_field *field, struct rt_field_value value, size_t index)
{
    struct rt_cursor cursor =
        cursor_at(value.bytes, value.count * field->stride, index * field->stride);
    const uint64_t number = field->stride == 1   ? rt_cursor_u8(&cursor)
                            : field->stride == 2 ? rt_cursor_u16(&cursor)
                            : field->stride == 4 ? rt_cursor_u32(&cursor)
                                                 : rt_cursor_u64(&cursor);
    const unsigned unused = 64u - field->bits;
    return field->is_signed ? (uint64_t)((int64_t)(number << unused) >> unused)
                            : number << unused >> unused;
}
