/* Numbers as people read them, and what the terminal can show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Returned by value, so that `grouped(n).text` can be an argument of printf. */
struct figure {
    char text[32];
};

struct figure grouped(uint64_t number); /* 1,234,567 */
struct figure as_duration(uint64_t ns); /* 1.25 s, 310 ms */
struct figure as_size(uint64_t bytes);  /* 3.4 KiB */
/* Never 0.0% for some, or 100.0% for less than all. */
struct figure as_share(uint64_t part, uint64_t whole);

static inline const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* Escape sequences, or empty strings where the file is no terminal or NO_COLOR is set. */
struct style {
    const char *bold;
    const char *dim;
    const char *warning;
    const char *plain;
    /* 0 unless it is a terminal. */
    unsigned columns;
    unsigned rows;
    bool unicode;
};

struct style style_of(FILE *file);
/* A terminal that understands escape sequences. */
bool is_smart_terminal(FILE *file);
