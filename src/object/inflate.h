/*
 * Unpacks a zlib stream piece by piece. Debug sections are mostly packed so, and ISA-L reads them
 * twice as fast as zlib. It is loaded where it is installed, so that nobody has to link it.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct rt_inflater;

/* NULL for lack of memory. */
struct rt_inflater *rt_inflater_new(bool only_zlib);
void rt_inflater_free(struct rt_inflater *inflater);

/* "zlib" or "ISA-L". */
const char *rt_inflater_name(const struct rt_inflater *inflater);

/*
 * Takes the stream's next `size` bytes, and moves `*out` on by what they unpack to. What would lie
 * past `out_end` is dropped. Gives 0, -EBADMSG or -ENOMEM.
 */
int rt_inflate(struct rt_inflater *inflater, uint8_t *packed, uint32_t size, uint8_t **out,
               const uint8_t *out_end);
