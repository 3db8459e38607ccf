/* Most formats list each string or frame once, and refer to it by number. These do the numbering.
 */
#pragma once

#include <stdbool.h>

#include "base/map.h"
#include "base/vector.h"

/* All zeros is an empty one, of both kinds. After a lack of memory, `failed` stays set. */
struct rt_numbering {
    struct rt_map numbers;
    bool failed;
};

/* Gives keys the numbers from 0, in the order in which they first come. True for a new key. */
bool rt_numbering_add(struct rt_numbering *numbering, uint64_t a, uint64_t b, uint32_t *number);
/* The same for a text, which `kind` keeps apart from equal ones of another kind. */
bool rt_numbering_add_text(struct rt_numbering *numbering, const char *text, uint64_t kind,
                           uint32_t *number);
void rt_numbering_free(struct rt_numbering *numbering);

struct rt_strings {
    struct rt_numbering numbering;
    /* Copies, in order, each with its NUL. */
    rt_bytes text;
};

uint32_t rt_strings_add(struct rt_strings *strings, const char *text);
/* The string after `previous`, or the first for NULL. NULL at the end. */
const char *rt_strings_next(const struct rt_strings *strings, const char *previous);
/* It also serves as a scope guard. */
void rt_strings_free(struct rt_strings *strings);
