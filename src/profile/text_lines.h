/* The lines of a text file as people save it: in UTF-8 or UTF-16, with any kind of line end. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/vector.h"

#define RT_LINE_LIMIT ((size_t)16 << 20)

/* Set the file, and zero the rest. */
struct rt_text_lines {
    FILE *file;
    /* Of the last line, from 1. */
    uint64_t number;
    rt_bytes line;
    bool is_wide;
    bool is_big_endian;
    bool after_return;
};

/*
 * Gives 1 and lends a line in UTF-8, without its end or a byte-order mark; 0 after the last.
 * -EILSEQ at a NUL, which no text has, and -E2BIG at a line that is longer than the limit.
 */
int rt_text_lines_next(struct rt_text_lines *lines, char **line);

/* It also serves as a scope guard. */
void rt_text_lines_free(struct rt_text_lines *lines);
