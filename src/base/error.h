/* Filling in the caller's error. */
#pragma once

#include <errno.h>

#include <ringtail/common.h>

/* Sets the code and the cause and clears the remedy, if there is an error to fill. */
void rt_error_set(struct ringtail_error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void rt_error_remedy(struct ringtail_error *error, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Hands an error that was kept, perhaps by another thread, to the caller. Returns its code. */
int rt_error_copy(struct ringtail_error *error, const struct ringtail_error *kept);

/* Sets the error and gives `code`. A macro, so that analysers see what a failing path returns. */
#define rt_fail(error, code, ...)                     \
    ({                                                \
        int failure_ = (code);                        \
        rt_error_set((error), failure_, __VA_ARGS__); \
        failure_;                                     \
    })

#define rt_fail_memory(error) rt_fail((error), -ENOMEM, "out of memory")

/* The negative errno of the call that just failed. */
static inline int rt_errno(void)
{
    int code = -errno;
    return code < 0 ? code : -EIO;
}

/* It says nothing about the thing asked for: only that memory or descriptors ran out. */
static inline bool rt_is_shortage(int code)
{
    return code == -ENOMEM || code == -EMFILE || code == -ENFILE;
}

/* The text of a negative errno. Unlike strerror, it is safe on any thread. */
#define rt_strerror(code) rt_strerror_into((code), (char[64]){0}, 64)
const char *rt_strerror_into(int code, char *text, size_t size);

/* Returns from the caller if `call` gives a negative errno. Scope guards do the clean-up. */
#define RT_TRY(call)         \
    do {                     \
        int tried_ = (call); \
        if (tried_ < 0)      \
            return tried_;   \
    } while (0)

/* As RT_TRY, for a call that can fail only for lack of memory and takes no error. */
#define RT_TRY_MEMORY(error, call)        \
    do {                                  \
        if ((call) < 0)                   \
            return rt_fail_memory(error); \
    } while (0)
