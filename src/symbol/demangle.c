#include "symbol/demangle.h"

#include <stdio.h>

#include "base/macros.h"

/* Otherwise libiberty's header declares a basename that conflicts with libc's. */
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

static char *demangle(const char *symbol)
{
    /* Rust's older scheme is also valid C++, where its hash and escapes would show. */
    char *name = rust_demangle(symbol, DMGL_NO_OPTS);
    return name ? name : cplus_demangle_v3(symbol, DMGL_ANSI);
}

char *rt_demangle(const char *symbol)
{
    if (!rt_is_mangled(symbol))
        return NULL;
    const char *suffix = strrchr(symbol, '@');
    if (!suffix || !rt_equal(suffix, RT_PLT_SUFFIX))
        return demangle(symbol);
    RT_SCOPED_FREE char *target = strndup(symbol, (size_t)(suffix - symbol));
    RT_SCOPED_FREE char *name = target ? demangle(target) : NULL;
    char *whole;
    return name && asprintf(&whole, "%s" RT_PLT_SUFFIX, name) >= 0 ? whole : NULL;
}
