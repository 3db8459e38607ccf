/* The code that a runtime has announced, by address and by time, since addresses are reused. */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"

struct rt_jit_line {
    /* From the start of the code. The line holds up to the next one's offset. */
    uint32_t offset;
    uint32_t line;
    /* In the table's text. */
    uint32_t file;
};

struct rt_jit_piece {
    uint64_t start;
    uint64_t size;
    /* It was announced between these times. A perf map tells only between which two reads. */
    uint64_t earliest;
    uint64_t latest;
    /* The runtime's words for it, in the table's text. */
    uint32_t symbol;
    uint32_t first_line;
    uint32_t line_count;
    /* The index + 1 of the piece before it in its bucket. */
    uint32_t older;
};

/* All zeros is an empty one. */
struct rt_jit_code {
    /* Oldest first. */
    RT_VECTOR(struct rt_jit_piece) pieces;
    RT_VECTOR(struct rt_jit_line) lines;
    rt_bytes text;
    /* From a size class and a start in units of that size, to the newest piece's index + 1. */
    struct rt_map buckets;
    uint32_t size_classes;
};

/* Appends a string to the text. */
int rt_jit_code_add_text(struct rt_jit_code *code, const char *text, size_t length,
                         uint32_t *offset);
/* Ignores a piece that is empty or of an absurd size. */
int rt_jit_code_add(struct rt_jit_code *code, struct rt_jit_piece piece);

static inline const char *rt_jit_code_text(const struct rt_jit_code *code, uint32_t offset)
{
    return (const char *)code->text.items + offset;
}

struct rt_jit_match {
    /* NULL if there is none, or if it is in doubt. Lent until a piece is added. */
    const struct rt_jit_piece *piece;
    /* Pieces with different names may have been there. */
    bool in_doubt;
};

/* What was at the address at that time. */
struct rt_jit_match rt_jit_code_at(const struct rt_jit_code *code, uint64_t address, uint64_t time);
/* What was first said to be there, for a runtime that tells only after the code has run. */
struct rt_jit_match rt_jit_code_first_at(const struct rt_jit_code *code, uint64_t address);

/* NULL if no line is known. */
const struct rt_jit_line *rt_jit_code_line(const struct rt_jit_code *code,
                                           const struct rt_jit_piece *piece, uint64_t address);

/* The bytes of memory that it uses. */
size_t rt_jit_code_size(const struct rt_jit_code *code);
void rt_jit_code_free(struct rt_jit_code *code);
