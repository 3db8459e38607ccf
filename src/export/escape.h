/* Names come from the target, and may hold anything. This keeps them text wherever they go. */
#pragma once

#include <stdio.h>

#include "base/vector.h"

enum rt_escape_style {
    /* Control characters and bytes that are not UTF-8 become \xNN. */
    RT_ESCAPE_TERMINAL,
    /* The same, and ";", which separates frames, becomes ":". */
    RT_ESCAPE_FOLDED,
    /* As for a terminal, and a space becomes \x20 too. */
    RT_ESCAPE_WORD,
    /* For the inside of a JSON string. Bytes that are not UTF-8 become U+FFFD. */
    RT_ESCAPE_JSON,
    /* For XML's text and attributes: as for a terminal, with entities for its own syntax. */
    RT_ESCAPE_XML,
};

int rt_escape_append(rt_bytes *bytes, const char *text, enum rt_escape_style style);

/* Writes at most `width` characters, ending in "..." if there are more. Gives how many it wrote. */
size_t rt_escape_write(FILE *file, const char *text, enum rt_escape_style style, size_t width);

/* How many characters the whole text takes. */
size_t rt_escape_width(const char *text, enum rt_escape_style style);
