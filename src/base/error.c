#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/sized.h"

static bool writable(const struct ringtail_error *error)
{
    return error && (error->size == 0 || error->size >= RT_END_OF(struct ringtail_error, remedy));
}

void rt_error_set(struct ringtail_error *error, int code, const char *format, ...)
{
    if (!writable(error))
        return;
    /* The old cause may be one of the arguments. */
    char cause[sizeof error->cause];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    memcpy(error->cause, cause, strlen(cause) + 1);
    error->code = code;
    error->remedy[0] = '\0';
    /* Almost any step can be the one that runs out of descriptors. */
    if (code == -EMFILE)
        rt_error_remedy(error, "Raise the limit on open files with ulimit -n.");
}

void rt_error_remedy(struct ringtail_error *error, const char *format, ...)
{
    if (!writable(error))
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->remedy, sizeof error->remedy, format, arguments);
    va_end(arguments);
}

int rt_error_copy(struct ringtail_error *error, const struct ringtail_error *kept)
{
    rt_error_set(error, kept->code, "%s", kept->cause);
    rt_error_remedy(error, "%s", kept->remedy);
    return kept->code;
}

const char *rt_strerror_into(int code, char *text, size_t size)
{
#ifdef __GLIBC__
    return strerror_r(-code, text, size);
#else
    return strerror_r(-code, text, size) == 0 ? text : "unknown error";
#endif
}
