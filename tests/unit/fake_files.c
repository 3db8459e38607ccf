/* The fake kernel's /sys and /proc, and its processes. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "fake_kernel.h"
#include "support/test.h"

WRAP(rt_system_open);
WRAP(rt_system_tracefs_mount);
WRAP(rt_system_pidfd_open);

static char root[256];
/* A pid of 0 marks a free entry. */
static struct pidfd {
    int pid;
    int fd;
} pidfds[8];

#define PATH(...) path_from((char[PATH_MAX]){0}, __VA_ARGS__)

__attribute__((format(printf, 2, 3))) static char *path_from(char *path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(path, PATH_MAX, format, arguments);
    va_end(arguments);
    return path;
}

const char *fake_path(const char *path)
{
    static char full[PATH_MAX];
    return path_from(full, "%s%s", root, path);
}

void fake_files_create(void)
{
    const char *folder = getenv("TMPDIR");
    snprintf(root, sizeof root, "%s/ringtail-test-XXXXXX", folder ? folder : "/tmp");
    assert_non_null(mkdtemp(root));
    memset(pidfds, 0, sizeof pidfds);
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

void fake_remove(const char *path)
{
    assert_int_equal(nftw(PATH("%s%s", root, path), remove_one, 16, FTW_DEPTH | FTW_PHYS), 0);
}

void fake_files_destroy(void)
{
    fake_remove("");
}

void fake_file(const char *path, const char *format, ...)
{
    char *full = PATH("%s%s", root, path);
    for (char *slash = full + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(full, 0700);
        *slash = '/';
    }
    /* Some file systems flush a file that is truncated and written again. */
    unlink(full);
    RT_SCOPED_CLOSE int fd = open(full, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    va_list arguments;
    va_start(arguments, format);
    int written = vdprintf(fd, format, arguments);
    va_end(arguments);
    assert_true(fd >= 0 && written >= 0);
}

const char *fake_read(const char *path)
{
    static char text[4096];
    RT_SCOPED_CLOSE int fd = open(PATH("%s%s", root, path), O_RDONLY | O_CLOEXEC);
    text[assert_succeeds((int)read(fd, text, sizeof text - 1), NULL)] = '\0';
    return text;
}

void fake_tracepoint(const char *system, const char *event, int id)
{
    fake_file(PATH(TRACEFS "/events/%s/%s/id", system, event), "%d\n", id);
}

void fake_thread(int pid, int tid)
{
    fake_file(PATH("/proc/%d/status", tid), "Name:\tfake\nTgid:\t%d\n", pid);
    fake_file(PATH("/proc/%d/task/%d/stat", tid, tid),
              "%d (a) b) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 7 0\n", tid);
    fake_file(PATH("/proc/%d/task/%d/comm", pid, tid), "thread-%d\n", tid - pid);
}

bool fake_thread_exists(int tid)
{
    return access(PATH("%s/proc/%d/status", root, tid), F_OK) == 0;
}

void fake_thread_end(int pid, int tid)
{
    fake_remove(PATH("/proc/%d/task/%d", pid, tid));
    fake_remove(PATH("/proc/%d", tid));
    for (size_t i = 0; i < RT_COUNT(pidfds); i++)
        if (pidfds[i].pid == tid)
            eventfd_write(pidfds[i].fd, 1);
}

void fake_files_closed(int fd)
{
    for (size_t i = 0; i < RT_COUNT(pidfds); i++)
        if (pidfds[i].pid && pidfds[i].fd == fd)
            pidfds[i].pid = 0;
}

int wrap_rt_system_pidfd_open(int pid)
{
    RT_TRY(fake_call());
    for (size_t i = 0; i < RT_COUNT(pidfds) && !fake.lacks_pidfd && pid >= TARGET; i++) {
        if (!pidfds[i].pid) {
            pidfds[i] = (struct pidfd){pid, eventfd(0, EFD_CLOEXEC)};
            return pidfds[i].fd;
        }
    }
    return -ENOSYS;
}

static bool is_faked(const char *path)
{
    const char *in_proc = rt_after(path, "/proc/");
    long pid = in_proc ? strtol(in_proc, NULL, 10) : 0;
    return rt_after(path, "/sys/") || (rt_after(path, "/proc") && (pid == 0 || pid >= TARGET));
}

/* A probe has an id as soon as it is defined. A folder cannot do that, so the id is made now. */
static void complete_probe(const char *path)
{
    if (rt_after(path, "events/ringtail_"))
        fake_file(PATH(TRACEFS "/%s", path), "777\n");
}

int wrap_rt_system_open(int folder, const char *path, int flags)
{
    RT_TRY(fake_call());
    if (fake.unreadable && strstr(path, fake.unreadable))
        return -EACCES;
    complete_probe(path);
    return real_rt_system_open(folder, is_faked(path) ? PATH("%s%s", root, path) : path, flags);
}

int wrap_rt_system_tracefs_mount(void)
{
    RT_TRY(fake_call());
    if (!fake.private_tracefs)
        return -EPERM;
    return real_rt_system_open(AT_FDCWD, fake_path(fake.private_tracefs), O_PATH);
}
