#include "support/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void say_skipped(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs("SKIPPED: ", stdout);
    vprintf(format, arguments);
    puts("");
    fflush(stdout);
    va_end(arguments);
}

void skip_missing_package(const char *package)
{
    if (getenv("CI"))
        fail_msg("the package %s is not installed", package);
    skip_because("the package %s is not installed", package);
}

int check_succeeds(int result, const struct ringtail_error *error, const char *call,
                   const char *file, int line)
{
    if (result >= 0)
        return result;
    print_error("%s gave %d: %s\n", call, result, error ? error->cause : strerror(-result));
    _fail(file, line);
    abort();
}

void check_contains(const char *text, const char *part, const char *file, int line)
{
    if (text && strstr(text, part))
        return;
    print_error("\"%s\" is not in \"%s\"\n", part, text ? text : "(null)");
    _fail(file, line);
}

/* SplitMix64. */
uint64_t random_next(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}
