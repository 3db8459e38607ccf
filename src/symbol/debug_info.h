/* What a module's DWARF adds to an address: the functions inlined there, and files and lines. */
#pragma once

#include "object/debug_file.h"
#include "symbol/naming.h"

struct rt_debug_info;

/* Reads nothing yet. `object` has DWARF, and it and `origin` outlive the result. NULL: no memory.
 */
struct rt_debug_info *rt_debug_info_new(struct rt_object *object, struct rt_debug_origin origin);
void rt_debug_info_free(struct rt_debug_info *info);

/*
 * Adds to a naming that has one frame, and names that frame if nothing else has. The strings last
 * as long as `info`. If the DWARF fails, even for lack of memory, the naming stays as it was.
 */
void rt_debug_info_add(struct rt_debug_info *info, uint64_t address, struct rt_naming *naming);

/* The first reason why some addresses got less than they might have, as a clause, or NULL. */
const char *rt_debug_info_trouble(const struct rt_debug_info *info);
