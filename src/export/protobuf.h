/* Protocol buffers, a top-level field at a time. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/vector.h"

/* All zeros is an empty one. A lack of memory is kept, for rt_protobuf_flush() to report. */
struct rt_protobuf {
    rt_bytes bytes;
    bool failed;
};

/* A field of any integer, enum or bool type but the sint and fixed ones. Zero is written too. */
void rt_protobuf_number(struct rt_protobuf *message, unsigned field, uint64_t value);
/* Escaped as for a terminal, since the format wants UTF-8 and its readers print what they read. */
void rt_protobuf_string(struct rt_protobuf *message, unsigned field, const char *text);
void rt_protobuf_bytes(struct rt_protobuf *message, unsigned field, const void *bytes, size_t size);

/* Starts a nested message or a packed list. Gives the mark that closes it. */
size_t rt_protobuf_open(struct rt_protobuf *message, unsigned field);
void rt_protobuf_close(struct rt_protobuf *message, size_t mark);
/* A number in a packed list. */
void rt_protobuf_element(struct rt_protobuf *message, uint64_t value);

/* Moves what it holds to `file`. Nothing may be open. */
int rt_protobuf_flush(struct rt_protobuf *message, FILE *file);
/* It also serves as a scope guard. */
void rt_protobuf_free(struct rt_protobuf *message);
