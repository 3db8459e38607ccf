/* Uses CPU time by the thread's own clock, so that a busy machine does not change the shares. */
#pragma once

#include <time.h>

/* A function that keeps its own frame and name. */
#ifdef __clang__
#define OWN_FRAME __attribute__((noinline, disable_tail_calls))
#else
#define OWN_FRAME __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif

static inline __attribute__((always_inline)) long thread_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* Always inlined, so the time is its caller's own. */
static inline __attribute__((always_inline)) void spin(long milliseconds)
{
    const long end = thread_microseconds() + milliseconds * 1000;
    do {
        for (unsigned i = 0; i < 400000; i++)
            __asm__ volatile("");
    } while (thread_microseconds() < end);
}
