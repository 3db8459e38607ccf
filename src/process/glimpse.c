#include "process/glimpse.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/uio.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

#define LINE_BYTES 256
#define SMALLEST_PAGE 4096
#define MOST_PIECES (65536 / SMALLEST_PAGE + 1)

static enum rt_sight sight_of_failure(int code)
{
    if (code == -EACCES || code == -EPERM)
        return RT_SIGHT_DENIED;
    return code == -ENOENT || code == -ESRCH ? RT_SIGHT_NOTHING : RT_SIGHT_FAILED;
}

static int read_line(int fd, char line[LINE_BYTES])
{
    const ssize_t length = pread(fd, line, LINE_BYTES - 1, 0);
    line[RT_MAX(length, 0)] = 0;
    return length < 0 ? rt_errno() : 0;
}

/* "running", or the system call's number and any arguments, the stack pointer and the address. */
static enum rt_sight parse(const char *line, struct rt_glimpse *glimpse)
{
    const char *last = strrchr(line, ' ');
    const char *before = last ? memrchr(line, ' ', (size_t)(last - line)) : NULL;
    if (!before)
        return RT_SIGHT_RUNNABLE;
    glimpse->stack_pointer = strtoull(before, NULL, 16);
    glimpse->address = strtoull(last, NULL, 16);
    return glimpse->stack_pointer && glimpse->address ? RT_SIGHT_BLOCKED : RT_SIGHT_NOTHING;
}

/* A piece to a page, as a read is promised to stop short only between pieces. */
static int read_stack(struct rt_glimpse *glimpse, uint8_t *stack)
{
    struct iovec pieces[MOST_PIECES];
    size_t count = 0;
    size_t wanted = 0;
    while (wanted < glimpse->stack_capacity && count < MOST_PIECES) {
        const uint64_t start = glimpse->stack_pointer + wanted;
        const size_t size =
            RT_MIN(SMALLEST_PAGE - start % SMALLEST_PAGE, glimpse->stack_capacity - wanted);
        pieces[count++] = (struct iovec){(void *)(uintptr_t)start, size};
        wanted += size;
    }
    const ssize_t size =
        process_vm_readv(glimpse->tid, &(struct iovec){stack, wanted}, 1, pieces, count, 0);
    glimpse->stack_size = (size_t)RT_MAX(size, 0);
    return size < 0 && errno != EFAULT ? rt_errno() : 0;
}

static int look(struct rt_glimpse *glimpse, uint8_t *stack)
{
    char path[64];
    char line[LINE_BYTES];
    char again[LINE_BYTES];
    snprintf(path, sizeof path, "/proc/%d/task/%d/syscall", glimpse->pid, glimpse->tid);
    RT_SCOPED_CLOSE int fd = rt_system_open(AT_FDCWD, path, O_RDONLY);
    RT_TRY(fd);
    RT_TRY(read_line(fd, line));
    const enum rt_sight sight = parse(line, glimpse);
    if (sight != RT_SIGHT_BLOCKED)
        return (int)sight;
    RT_TRY(read_stack(glimpse, stack));
    /* Switch records tell whether it ran meanwhile, but they can be lost. */
    RT_TRY(read_line(fd, again));
    return rt_equal(line, again) ? RT_SIGHT_BLOCKED : RT_SIGHT_RUNNABLE;
}

void rt_glimpse_take(struct rt_glimpse *glimpse, uint8_t *stack)
{
    const int result = look(glimpse, stack);
    glimpse->sight = result < 0 ? sight_of_failure(result) : (enum rt_sight)result;
    if (glimpse->sight != RT_SIGHT_BLOCKED)
        glimpse->stack_size = 0;
}
