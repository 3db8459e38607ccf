/*
 * A debug section that is read, and decompressed, only as far as it is needed. A profile touches a
 * few of a library's thousands of units, and unpacking them all would be most of a short run's
 * cost.
 */
#pragma once

#include <zstd.h>

#include "base/cursor.h"
#include "object/inflate.h"
#include "object/object.h"

enum rt_section_coding {
    RT_SECTION_PLAIN,
    RT_SECTION_ZLIB,
    RT_SECTION_ZSTD
};

/* All zeros is an empty one. It must not move once it has been read from. */
struct rt_section {
    /* The plain contents, zero where not yet read. The owner provides the room. */
    uint8_t *bytes;
    uint64_t size;

    struct rt_object *object;
    enum rt_section_coding coding;
    /* In the file. For a compressed section, what is still to be unpacked. */
    struct rt_range stored;
    /* For a plain one, which blocks have been read. */
    bool *present;
    uint64_t unpacked;
    struct rt_inflater *zlib;
    ZSTD_DStream *zstd;
    int failure;
};

/*
 * Finds ".debug_NAME" or ".zdebug_NAME" and sets `size`, which is 0 if there is neither. -EFBIG if
 * it is larger than any real one.
 */
int rt_section_find(struct rt_section *section, struct rt_object *object, const char *name);
void rt_section_free(struct rt_section *section);

/* Makes this part of `bytes` good, as far as it is inside. -EBADMSG if it cannot be unpacked. */
int rt_section_need(struct rt_section *section, uint64_t offset, uint64_t size);

/* A cursor over at most `size` bytes, which has failed already if they could not be read. */
struct rt_cursor rt_section_at(struct rt_section *section, uint64_t offset, uint64_t size);
