/* From a runtime's words for a piece of code to the function's name in its own language. */
#pragma once

#include <limits.h>

#include "symbol/naming.h"

struct rt_jit_name {
    char name[1024];
    char file[PATH_MAX];
};

/*
 * The name leaves out what changes between runs or with an edit elsewhere, such as the compiler's
 * tier and the path. Text in no known form is its own name. The frame points into both arguments.
 */
struct rt_source_frame rt_jit_name_parse(const char *symbol, struct rt_jit_name *storage);
