#include "symbol/demangle.h"

/* Otherwise libiberty's header declares a basename that conflicts with libc's. */
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

char *rt_demangle(const char *symbol)
{
    if (symbol[0] != '_' || (symbol[1] != 'Z' && symbol[1] != 'R'))
        return NULL;
    /* Rust's older scheme is also valid C++, where its hash and escapes would show. */
    char *name = rust_demangle(symbol, DMGL_NO_OPTS);
    return name ? name : cplus_demangle_v3(symbol, DMGL_ANSI);
}
