#include "base/system.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/error.h"
#include "base/macros.h"

static int checked(long result)
{
    return result < 0 ? rt_errno() : (int)result;
}

int rt_system_perf_open(struct perf_event_attr *attr, int pid, int cpu, int group_fd,
                        unsigned long flags)
{
    return checked(syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags));
}

int rt_system_perf_ioctl(int fd, unsigned long request, unsigned long argument)
{
    return checked(syscall(SYS_ioctl, fd, request, argument));
}

long rt_system_perf_read(int fd, void *buffer, size_t size)
{
    return checked(read(fd, buffer, size));
}

int rt_system_perf_map(int fd, size_t size, int protection, void **mapping)
{
    void *mapped = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
    if (mapped == MAP_FAILED)
        return rt_errno();
    *mapping = mapped;
    return 0;
}

int rt_system_open(int folder, const char *path, int flags)
{
    return checked(openat(folder, path, flags | O_CLOEXEC));
}

int rt_system_tracefs_mount(void)
{
    RT_SCOPED_CLOSE int context = checked(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC));
    RT_TRY(context);
    RT_TRY(checked(syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)));
    return checked(syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, 0));
}

int rt_system_pidfd_open(int pid)
{
    return checked(syscall(SYS_pidfd_open, pid, 0));
}

int rt_system_limit_get(int resource, struct rlimit *limit)
{
    return checked(getrlimit(resource, limit));
}

int rt_system_limit_set(int resource, const struct rlimit *limit)
{
    return checked(setrlimit(resource, limit));
}

size_t rt_system_page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

uint64_t rt_system_now(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * RT_SECOND + (uint64_t)now.tv_nsec;
}
