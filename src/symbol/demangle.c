#include "symbol/demangle.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdio.h>

#include "base/macros.h"
#include "base/vector.h"

/* Otherwise libiberty's header declares a basename that conflicts with libc's. */
#define HAVE_DECL_BASENAME 1
#include <demangle.h>

/* A symbol refers back to its own parts, so a short one can stand for a name of many gigabytes. */
#define LENGTH_LIMIT 65535

struct output {
    rt_bytes text;
    jmp_buf way_out;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref callback,
                      void *context);

/* The demanglers that take a callback keep their state on the stack, and cannot be told to stop. */
static void append(const char *text, size_t length, void *context)
{
    struct output *output = context;
    const size_t room = LENGTH_LIMIT - output->text.count;
    if (rt_bytes_append(&output->text, text, RT_MIN(length, room)) < 0 || length > room)
        longjmp(output->way_out, 1);
}

static bool run(demangler *function, const char *symbol, int options, struct output *output)
{
    output->text.count = 0;
    if (setjmp(output->way_out))
        return output->text.count == LENGTH_LIMIT;
    return function(symbol, options, append, output);
}

/*
 * In Rust's newer scheme, "G" after "F" or "D" starts a count of lifetimes, up to which libiberty
 * counts even where it prints nothing. A real one has one digit. The same letters can be part of a
 * name or a hash, but only then does the symbol stay valid with another letter for the "G".
 */
static bool counts_for_ever(const char *symbol, struct output *output)
{
    if (symbol[1] != 'R' || (!strstr(symbol, "FG") && !strstr(symbol, "DG")))
        return false;
    RT_SCOPED_FREE char *copy = strdup(symbol);
    for (char *at = copy; at && (at = strchr(at + 1, 'G'));)
        if (strchr("FD", at[-1]) && isalnum((uint8_t)at[1]) && isalnum((uint8_t)at[2]))
            *at = 'H';
    return !copy || !run(rust_demangle_callback, copy, DMGL_NO_OPTS, output);
}

static char *demangle(const char *symbol)
{
    struct output output = {0};
    /* Rust's older scheme is also valid C++, where its hash and escapes would show. */
    if (!counts_for_ever(symbol, &output) &&
        (run(rust_demangle_callback, symbol, DMGL_NO_OPTS, &output) ||
         run(cplus_demangle_v3_callback, symbol, DMGL_ANSI, &output)) &&
        rt_bytes_append(&output.text, "", 1) == 0)
        return (char *)output.text.items;
    rt_vector_free(&output.text);
    return NULL;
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
