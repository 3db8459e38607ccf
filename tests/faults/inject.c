/*
 * Linked into the program with ld --wrap, this makes one of its allocations or system calls fail.
 *
 * A site is a call, with the functions that led to it. With RINGTAIL_SITES=FILE, each is appended
 * to that file when it is first reached, as a line of a name and addresses. With RINGTAIL_FAULT set
 * to one of those lines as well, that site fails the first time, and is the only one written.
 */
#include <errno.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>

#include "base/macros.h"
#include "base/system.h"

/* Enough to get out of a container or a file's helper, and to its user. */
#define CALLERS 4
#define SITE_LIMIT 16384

extern const char program_start[] __asm__("__executable_start");
extern const char etext[];

static bool is_new(uint64_t hash)
{
    static uint64_t seen[SITE_LIMIT];
    for (size_t i = hash % SITE_LIMIT;; i = (i + 1) % SITE_LIMIT) {
        uint64_t there = 0;
        if (__atomic_compare_exchange_n(&seen[i], &there, hash, false, __ATOMIC_RELAXED,
                                        __ATOMIC_RELAXED))
            return true;
        if (there == hash)
            return false;
    }
}

static void write_site(const char *path, const char *line)
{
    const int fd =
        (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    dprintf(fd, "%s\n", line);
    close(fd);
}

static __attribute__((noinline)) bool fails(const char *name, void *caller, int number)
{
    const char *path = getenv("RINGTAIL_SITES");
    const char *fault = getenv("RINGTAIL_FAULT");
    if (!path)
        return false;
    const int earlier_errno = errno;
    void *frames[CALLERS + 4];
    const int depth = backtrace(frames, RT_COUNT(frames));
    int first = 0;
    while (first < depth && frames[first] != caller)
        first++;
    char line[128];
    int length = snprintf(line, sizeof line, "%s", name);
    uint64_t hash = 1;
    for (int i = first; i < RT_MIN(depth, first + CALLERS); i++) {
        const char *address = frames[i];
        if (address < program_start || address >= etext)
            break;
        const size_t offset = (size_t)(address - program_start) - 1;
        length += snprintf(line + length, sizeof line - (size_t)length, " %#zx", offset);
        hash = hash * 1000003 + offset;
    }
    const bool chosen = (!fault || rt_equal(fault, line)) && is_new(hash);
    if (chosen)
        write_site(path, line);
    errno = chosen && fault ? number : earlier_errno;
    return chosen && fault;
}

#define FAILS(name, number) fails(#name, __builtin_return_address(0), number)

/* CMakeLists.txt takes the names to wrap from the lines that start with this. */
#define FAULT(name, type, failure, number, parameters, ...)              \
    type wrap_##name parameters __asm__("__wrap_" #name);                \
    type real_##name parameters __asm__("__real_" #name);                \
    type wrap_##name parameters                                          \
    {                                                                    \
        return FAILS(name, number) ? failure : real_##name(__VA_ARGS__); \
    }

/* clang-format off */
FAULT(malloc, void *, NULL, ENOMEM, (size_t a), a)
FAULT(calloc, void *, NULL, ENOMEM, (size_t a, size_t b), a, b)
FAULT(realloc, void *, NULL, ENOMEM, (void *a, size_t b), a, b)
FAULT(strdup, char *, NULL, ENOMEM, (const char *a), a)
FAULT(strndup, char *, NULL, ENOMEM, (const char *a, size_t b), a, b)
FAULT(vasprintf, int, -1, ENOMEM, (char **a, const char *b, va_list c), a, b, c)
FAULT(realpath, char *, NULL, ENOMEM, (const char *a, char *b), a, b)
FAULT(open_memstream, FILE *, NULL, ENOMEM, (char **a, size_t *b), a, b)
FAULT(fdopen, FILE *, NULL, ENOMEM, (int a, const char *b), a, b)
FAULT(mmap64, void *, MAP_FAILED, ENOMEM, (void *a, size_t b, int c, int d, int e, off_t f),
      a, b, c, d, e, f)
FAULT(ZSTD_createCCtx, void *, NULL, ENOMEM, (void), )
FAULT(ZSTD_createDCtx, void *, NULL, ENOMEM, (void), )
FAULT(ZSTD_createDStream, void *, NULL, ENOMEM, (void), )

FAULT(open64, int, -1, EMFILE, (const char *a, int b, mode_t c), a, b, c)
FAULT(fopen64, FILE *, NULL, EMFILE, (const char *a, const char *b), a, b)
FAULT(mkostemp64, int, -1, EMFILE, (char *a, int b), a, b)
FAULT(memfd_create, int, -1, EMFILE, (const char *a, unsigned b), a, b)
FAULT(pipe2, int, -1, EMFILE, (int *a, int b), a, b)
FAULT(socketpair, int, -1, EMFILE, (int a, int b, int c, int *d), a, b, c, d)
FAULT(eventfd, int, -1, EMFILE, (unsigned a, int b), a, b)
FAULT(timerfd_create, int, -1, EMFILE, (int a, int b), a, b)
FAULT(epoll_create1, int, -1, EMFILE, (int a), a)
FAULT(epoll_ctl, int, -1, ENOMEM, (int a, int b, int c, struct epoll_event *d), a, b, c, d)
FAULT(fork, pid_t, -1, EAGAIN, (void), )
FAULT(pthread_create, int, EAGAIN, EAGAIN,
      (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d), a, b, c, d)
FAULT(write, ssize_t, -1, ENOSPC, (int a, const void *b, size_t c), a, b, c)
FAULT(rename, int, -1, EIO, (const char *a, const char *b), a, b)

FAULT(rt_system_perf_open, int, -EIO, EIO,
      (struct perf_event_attr *a, int b, int c, int d, unsigned long e), a, b, c, d, e)
FAULT(rt_system_perf_ioctl, int, -EIO, EIO, (int a, unsigned long b, unsigned long c), a, b, c)
FAULT(rt_system_perf_read, long, -EIO, EIO, (int a, void *b, size_t c), a, b, c)
FAULT(rt_system_perf_map, int, -EIO, EIO, (int a, size_t b, int c, void **d), a, b, c, d)
FAULT(rt_system_open, int, -EMFILE, EMFILE, (int a, const char *b, int c), a, b, c)
FAULT(rt_system_pidfd_open, int, -EMFILE, EMFILE, (int a), a)
FAULT(rt_system_limit_get, int, -EIO, EIO, (int a, struct rlimit *b), a, b)
FAULT(rt_system_limit_set, int, -EIO, EIO, (int a, const struct rlimit *b), a, b)
/* clang-format on */

__attribute__((format(printf, 2, 3))) int wrap_asprintf(char **text, const char *format,
                                                        ...) __asm__("__wrap_asprintf");

int wrap_asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int result = FAILS(asprintf, ENOMEM) ? -1 : real_vasprintf(text, format, arguments);
    va_end(arguments);
    return result;
}
