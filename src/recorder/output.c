#include "recorder/output.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <time.h>

#include "base/error.h"
#include "base/macros.h"

#define OLD ".old"

static int fail(const char *path, int code, struct ringtail_error *error)
{
    return rt_fail(error, code, "cannot write %s: %s", path, rt_strerror(code));
}

/* In a sticky folder such as /tmp, only its owner can rename a file, or rename another onto it. */
static int check_replaceable(const char *path, const char *suffix, struct ringtail_error *error)
{
    char name[PATH_MAX];
    struct stat file;
    struct stat folder;
    snprintf(name, sizeof name, "%s%s", path, suffix);
    if (lstat(name, &file) < 0)
        return errno == ENOENT ? 0 : fail(name, rt_errno(), error);
    if (S_ISDIR(file.st_mode))
        return fail(name, -EISDIR, error);
    const char *slash = strrchr(path, '/');
    char parent[PATH_MAX];
    snprintf(parent, sizeof parent, "%.*s.", slash ? (int)(slash - path) + 1 : 0, path);
    uid_t user = geteuid();
    if (user == 0 || file.st_uid == user || stat(parent, &folder) < 0 ||
        !(folder.st_mode & S_ISVTX) || folder.st_uid == user)
        return 0;
    return rt_fail(error, -EPERM, "cannot replace %s: it belongs to user %d", name,
                   (int)file.st_uid);
}

int rt_output_open(struct rt_output *output, const char *path, struct ringtail_error *error)
{
    *output = (struct rt_output){.fd = -1};
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path))
        return fail(path, rt_errno(), error);
    bool regular = !exists || S_ISREG(status.st_mode);

    /* A link keeps pointing at the newest recording, and /dev/stdout is not renamed. */
    bool link = regular && lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    if (link && !exists)
        return rt_fail(error, -ENOENT, "cannot write %s: it is a link to nothing", path);
    output->path = link ? realpath(path, NULL) : strdup(path);
    if (!output->path)
        return fail(path, rt_errno(), error);
    if (!regular) {
        output->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
        return output->fd < 0 ? fail(path, rt_errno(), error) : 0;
    }
    if (exists) {
        RT_TRY(check_replaceable(output->path, "", error));
        RT_TRY(check_replaceable(output->path, OLD, error));
    }
    RT_SCOPED_FREE char *temporary = NULL;
    if (asprintf(&temporary, "%s.XXXXXX", output->path) < 0) {
        temporary = NULL;
        return rt_fail_memory(error);
    }
    output->fd = mkostemp(temporary, O_CLOEXEC);
    if (output->fd < 0)
        return fail(path, rt_errno(), error);
    output->temporary = RT_TAKE(temporary);
    return 0;
}

int rt_output_open_stamped(struct rt_output *output, const char *stem, uint64_t wall_time,
                           struct ringtail_error *error)
{
    *output = (struct rt_output){.fd = -1};
    char path[PATH_MAX + 48];
    for (time_t second = (time_t)(wall_time / RT_SECOND); output->fd < 0; second++) {
        char stamp[32];
        strftime(stamp, sizeof stamp, "%Y%m%dT%H%M%SZ", gmtime_r(&second, &(struct tm){0}));
        snprintf(path, sizeof path, "%.*s-%s.rt", PATH_MAX, stem, stamp);
        output->fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (output->fd < 0 && errno != EEXIST)
            return fail(path, rt_errno(), error);
    }
    output->path = strdup(path);
    output->temporary = strdup(path);
    if (output->path && output->temporary)
        return 0;
    unlink(path);
    return rt_fail_memory(error);
}

int rt_output_commit(struct rt_output *output)
{
    RT_SCOPED_FREE char *temporary = RT_TAKE(output->temporary);
    if (!temporary || rt_equal(temporary, output->path))
        return 0;
    char old[PATH_MAX + sizeof OLD];
    snprintf(old, sizeof old, "%s" OLD, output->path);
    if ((rename(output->path, old) == 0 || errno == ENOENT) && rename(temporary, output->path) == 0)
        return 0;
    int code = rt_errno();
    free(output->path);
    output->path = RT_TAKE(temporary);
    return code;
}

int rt_output_close(struct rt_output *output)
{
    if (output->temporary)
        unlink(output->temporary);
    free(RT_TAKE(output->temporary));
    int fd = rt_take_fd(&output->fd);
    return fd >= 0 && close(fd) < 0 && errno != EINTR ? rt_errno() : 0;
}

void rt_output_free(struct rt_output *output)
{
    rt_output_close(output);
    free(RT_TAKE(output->path));
}
