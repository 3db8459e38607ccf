/* Separate debug files. */
#pragma once

#include "object/object.h"

/*
 * Finds the debug file of the object that was mapped from `path`: by build id, then by debug link.
 * Gives NULL unless one is found that provably belongs to it. The caller frees the result.
 */
struct rt_object *rt_debug_file_find(struct rt_object *object, const char *path);
