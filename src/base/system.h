/*
 * The system-call seam: every call whose answer depends on the kernel's perf support or on the
 * host's settings. Tests replace these at link time (ld --wrap), so the seam needs no global and no
 * indirection. Each gives a negative errno on failure.
 */
#pragma once

#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>
#include <time.h>

struct perf_event_attr;

int rt_system_perf_open(struct perf_event_attr *attr, int pid, int cpu, int group_fd,
                        unsigned long flags);
int rt_system_perf_ioctl(int fd, unsigned long request, unsigned long argument);
long rt_system_perf_read(int fd, void *buffer, size_t size);
/* The mapping is released with munmap. */
int rt_system_perf_map(int fd, size_t size, int protection, void **mapping);

/* Opens a file or a folder, close-on-exec. `folder` is a descriptor or AT_FDCWD. */
int rt_system_open(int folder, const char *path, int flags);
/* Opens the root of a new tracefs mount that is attached nowhere, so no one else can see it. */
int rt_system_tracefs_mount(void);
int rt_system_pidfd_open(int pid);

int rt_system_limit_get(int resource, struct rlimit *limit);
int rt_system_limit_set(int resource, const struct rlimit *limit);
size_t rt_system_page_size(void);
uint64_t rt_system_now(clockid_t clock);
