#include "export/protobuf.h"

#include <string.h>

#include "export/escape.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_LENGTH = 2
};

#define LONGEST_VARINT 10

void rt_protobuf_element(struct rt_protobuf *message, uint64_t value)
{
    message->failed |= rt_bytes_append_varint(&message->bytes, value) < 0;
}

void rt_protobuf_number(struct rt_protobuf *message, unsigned field, uint64_t value)
{
    rt_protobuf_element(message, field << 3 | WIRE_VARINT);
    rt_protobuf_element(message, value);
}

size_t rt_protobuf_open(struct rt_protobuf *message, unsigned field)
{
    rt_protobuf_element(message, field << 3 | WIRE_LENGTH);
    return message->bytes.count;
}

/* The length is known only now, so it is appended, and then moved before the content. */
void rt_protobuf_close(struct rt_protobuf *message, size_t mark)
{
    const size_t length = message->bytes.count - mark;
    rt_protobuf_element(message, length);
    if (message->failed)
        return;
    uint8_t *content = message->bytes.items + mark;
    uint8_t prefix[LONGEST_VARINT];
    const size_t prefix_size = message->bytes.count - mark - length;
    memcpy(prefix, content + length, prefix_size);
    memmove(content + prefix_size, content, length);
    memcpy(content, prefix, prefix_size);
}

void rt_protobuf_string(struct rt_protobuf *message, unsigned field, const char *text)
{
    const size_t mark = rt_protobuf_open(message, field);
    message->failed |= rt_escape_append(&message->bytes, text, RT_ESCAPE_TERMINAL) < 0;
    rt_protobuf_close(message, mark);
}

void rt_protobuf_bytes(struct rt_protobuf *message, unsigned field, const void *bytes, size_t size)
{
    const size_t mark = rt_protobuf_open(message, field);
    message->failed |= rt_bytes_append(&message->bytes, bytes, size) < 0;
    rt_protobuf_close(message, mark);
}

int rt_protobuf_flush(struct rt_protobuf *message, FILE *file)
{
    if (message->failed)
        return -ENOMEM;
    if (message->bytes.count)
        fwrite(message->bytes.items, 1, message->bytes.count, file);
    message->bytes.count = 0;
    return 0;
}

void rt_protobuf_free(struct rt_protobuf *message)
{
    rt_vector_free(&message->bytes);
}
