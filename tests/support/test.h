/* cmocka, and what every test adds to it. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <ringtail/common.h>

/* Skips the test, and says why. The line starts with "SKIPPED:", and `make test` repeats it. */
#define skip_because(...)         \
    do {                          \
        say_skipped(__VA_ARGS__); \
        skip();                   \
        __builtin_unreachable();  \
    } while (0)

void say_skipped(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Skips for want of a Debian package; in CI, fails. */
_Noreturn void skip_missing_package(const char *package);

/* Gives the result of a call that must not fail. If it does, the test fails with the cause. */
#define assert_succeeds(call, error) check_succeeds((call), (error), #call, __FILE__, __LINE__)
int check_succeeds(int result, const struct ringtail_error *error, const char *call,
                   const char *file, int line);

#define assert_contains(text, part) check_contains((text), (part), __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);

/* The next number of a seeded sequence, the same on every machine. */
uint64_t random_next(uint64_t *state);
