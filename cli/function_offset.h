/* Where a function is in an ELF file, which is how the kernel takes a uprobe. */
#pragma once

#include <ringtail/common.h>

/*
 * Gives the offset in the file of `inside` bytes into a function. `name` is a symbol, or a C++ or
 * Rust name with or without its scopes and template arguments. It must name exactly one function.
 */
int function_offset_find(const char *path, const char *name, uint64_t inside, uint64_t *offset,
                         struct ringtail_error *error);
