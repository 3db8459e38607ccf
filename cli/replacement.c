#include "replacement.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <signal.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "cli.h"

#define LINK_LIMIT 40
#define DRAFT_NAME ".ringtail-XXXXXX"

/* Where the new file is until it is whole, or empty. Static, for the signal handler. */
static char draft[PATH_MAX + sizeof DRAFT_NAME];

static void remove_draft(void)
{
    if (*draft)
        unlink(draft);
    *draft = '\0';
}

static void end_by_signal(int number)
{
    remove_draft();
    raise(number);
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    const struct sigaction action = {.sa_handler = end_by_signal, .sa_flags = (int)SA_RESETHAND};
    for (size_t i = 0; i < RT_COUNT(numbers); i++) {
        struct sigaction before;
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
    }
    signal(SIGXFSZ, SIG_IGN);
}

/* With its last slash. */
static int folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (int)(slash + 1 - path) : 0;
}

/* A link in /proc, where /dev/stdout leads, stands for a file that is open, not for a name. */
static bool is_descriptor_link(const char *path)
{
    RT_SCOPED_CLOSE int fd = open(path, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    struct statfs system;
    return fd >= 0 && fstatfs(fd, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

/* The regular file, or the free name, that `path` leads to. NULL for anything else. */
static char *find_target(const char *path)
{
    struct stat status;
    if (!*path || (stat(path, &status) == 0 ? !S_ISREG(status.st_mode) : errno != ENOENT))
        return NULL;
    RT_SCOPED_FREE char *target = strdup(path);
    for (int links = 0; target && links < LINK_LIMIT && !is_descriptor_link(target); links++) {
        char link[PATH_MAX] = "";
        if (readlink(target, link, sizeof link - 1) < 0)
            return RT_TAKE(target);
        char *next;
        require_memory(
            asprintf(&next, "%.*s%s", *link == '/' ? 0 : folder_length(target), target, link));
        free(target);
        target = next;
    }
    require_memory(target ? 0 : -ENOMEM);
    return NULL;
}

static mode_t default_mode(void)
{
    const mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

static FILE *open_draft(const char *target, bool secret)
{
    struct stat earlier;
    const bool exists = stat(target, &earlier) == 0;
    if (exists && access(target, W_OK) < 0)
        return NULL;
    catch_signals();
    snprintf(draft, sizeof draft, "%.*s" DRAFT_NAME, folder_length(target), target);
    RT_SCOPED_CLOSE int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        *draft = '\0';
    /* A rename would cut off the file's other names, or change whose it is. */
    if (exists &&
        (fd < 0 || earlier.st_nlink > 1 || fchown(fd, earlier.st_uid, earlier.st_gid) < 0))
        remove_draft();
    if (fd < 0)
        return exists ? tmpfile() : NULL;
    if (!secret)
        fchmod(fd, exists ? earlier.st_mode & 0777 : default_mode());
    FILE *file = fdopen(fd, "w+");
    if (file)
        rt_take_fd(&fd);
    return file;
}

bool replacement_open(struct replacement *replacement, const char *path, bool secret)
{
    *replacement = (struct replacement){.path = path, .secret = secret};
    if (path && !rt_equal(path, "-"))
        replacement->target = find_target(path);
    if (!replacement->target)
        replacement->file = output_open(path);
    else if (!(replacement->file = open_draft(replacement->target, secret)))
        say("cannot write %s: %s", path, strerror(errno));
    return replacement->file;
}

/* For a file that can be written but not replaced. Room is taken first, so a full disk spares it.
 */
static int copy_over(const struct replacement *replacement, int from)
{
    RT_SCOPED_CLOSE int to = open(replacement->target, O_WRONLY | O_CLOEXEC);
    const off_t size = lseek(from, 0, SEEK_END);
    if (to < 0 || size < 0 || (replacement->secret && fchmod(to, 0600) < 0))
        return rt_errno();
    if (size && fallocate(to, FALLOC_FL_KEEP_SIZE, 0, size) < 0 && errno != EOPNOTSUPP)
        return rt_errno();
    for (off_t done = 0; done < size;)
        if (sendfile(to, from, &done, (size_t)(size - done)) <= 0)
            return rt_errno();
    return ftruncate(to, size) < 0 || close(rt_take_fd(&to)) < 0 ? rt_errno() : 0;
}

bool replacement_commit(struct replacement *replacement)
{
    /* Closing is what brings out the last errors, and a draft without a name must outlive it. */
    const int failure = errno;
    RT_SCOPED_CLOSE int content = replacement->target ? dup(fileno(replacement->file)) : -1;
    errno = failure;
    if (output_close(RT_TAKE(replacement->file), replacement->path) != 0)
        return false;
    if (!replacement->target || (*draft && rename(draft, replacement->target) == 0)) {
        *draft = '\0';
        return true;
    }
    const int result = copy_over(replacement, content);
    if (result < 0)
        say("cannot write %s: %s", replacement->path, strerror(-result));
    return result == 0;
}

void replacement_free(struct replacement *replacement)
{
    FILE *file = RT_TAKE(replacement->file);
    if (file && file != stdout)
        fclose(file);
    remove_draft();
    free(RT_TAKE(replacement->target));
}
