/* Numbers as people read them, and what the terminal can show. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "export/figure.h"

/* Short names, since the commands' messages are full of them. */
#define grouped rt_figure_grouped
#define as_duration rt_figure_duration
#define as_size rt_figure_size
#define as_share rt_figure_share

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
