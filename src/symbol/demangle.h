/* C++ and Rust names as people write them. */
#pragma once

#include <stdbool.h>

/* Follows a function's symbol, to name the stub that leads to it. */
#define RT_PLT_SUFFIX "@plt"

static inline bool rt_is_mangled(const char *symbol)
{
    return symbol[0] == '_' && (symbol[1] == 'Z' || symbol[1] == 'R');
}

/*
 * Keeps scopes and template arguments, and drops parameters and Rust's hashes. Gives NULL for a
 * name that is not mangled, and cuts one of over 65,535 bytes. The caller frees the result.
 */
char *rt_demangle(const char *symbol);
