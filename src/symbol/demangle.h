/* C++ and Rust names as people write them. */
#pragma once

/*
 * Keeps scopes and template arguments, and drops parameters and Rust's hashes. Gives NULL for a
 * name that is not mangled. The caller frees the result.
 */
char *rt_demangle(const char *symbol);
