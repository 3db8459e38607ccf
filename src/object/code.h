/* An object's machine code, copied from the file a block at a time. */
#pragma once

#include "object/object.h"

/* Copies up to `size` bytes from `address` on. Gives how many there were: 0 where there is no code.
 */
size_t rt_code_read(struct rt_object *object, uint64_t address, void *bytes, size_t size);

/* Whether the code at `address` starts with these bytes, of which there are at most 16. */
bool rt_code_matches(struct rt_object *object, uint64_t address, const void *bytes, size_t size);
