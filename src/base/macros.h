/* Small helpers, and the scope guards that release things on every path out of a function. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define RT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RT_MAX(a, b) ((a) > (b) ? (a) : (b))
/* -1, 0 or 1, for qsort. */
#define RT_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define RT_MILLISECOND UINT64_C(1000000)
#define RT_SECOND UINT64_C(1000000000)

/* `RT_SCOPED(f) T x` calls f(&x) when x leaves its scope. */
#define RT_SCOPED(function) __attribute__((cleanup(function)))
#define RT_SCOPED_FREE RT_SCOPED(rt_free_pointer)
#define RT_SCOPED_CLOSE RT_SCOPED(rt_close)

/* Takes a pointer or a descriptor away from its guard. */
#define RT_TAKE(pointer)                        \
    ({                                          \
        __typeof__(pointer) taken_ = (pointer); \
        (pointer) = NULL;                       \
        taken_;                                 \
    })

static inline int rt_take_fd(int *fd)
{
    int taken = *fd;
    *fd = -1;
    return taken;
}

static inline void rt_free_pointer(void *pointer)
{
    void *memory;
    memcpy(&memory, pointer, sizeof memory);
    free(memory);
}

/* Any negative value means "no descriptor". */
static inline void rt_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

static inline uint64_t rt_round_up(uint64_t value, uint64_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline uint64_t rt_subtract_or_zero(uint64_t a, uint64_t b)
{
    return a > b ? a - b : 0;
}

/* What follows `prefix` in `text`, or NULL if `text` does not start with it. */
static inline const char *rt_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

static inline bool rt_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}
