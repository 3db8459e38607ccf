#include "keep_mark.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"

#define ATTRIBUTE "user.ringtail.interval"
/* What ext4 takes with room to spare. */
#define ATTRIBUTE_LIMIT 3000
#define SUFFIX ".mark"
#define VERSION "ringtail-interval-1"
/* It never follows a link, or waits for a named pipe. */
#define READING (O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY)

/* The numbers in a mark's first line, after VERSION. The labels follow that line. */
enum {
    NAME_HASH,
    INODE,
    BORN,
    SIZE,
    MODIFIED,
    FINISHED,
    UNSENT,
    SERIES,
    SAMPLE,
    FIELD_COUNT
};

struct side_name {
    char text[NAME_MAX + 32];
};

static struct side_name side_name(const char *name, const char *more)
{
    struct side_name side;
    snprintf(side.text, sizeof side.text, ".%s" SUFFIX "%s", name, more);
    return side;
}

static uint64_t nanoseconds(struct statx_timestamp time)
{
    return (uint64_t)time.tv_sec * RT_SECOND + time.tv_nsec;
}

int identity_read(int folder_fd, const char *name, struct identity *identity)
{
    struct statx status;
    if (statx(folder_fd, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_BASIC_STATS | STATX_BTIME,
              &status) < 0)
        return rt_errno();
    *identity = (struct identity){status.stx_ino,
                                  status.stx_mask & STATX_BTIME ? nanoseconds(status.stx_btime) : 0,
                                  status.stx_size, nanoseconds(status.stx_mtime)};
    return S_ISREG(status.stx_mode) && status.stx_uid == geteuid() ? 0 : -ESTALE;
}

static int open_own(int folder_fd, const char *name, struct identity *identity)
{
    RT_TRY(identity_read(folder_fd, name, identity));
    RT_SCOPED_CLOSE int fd = openat(folder_fd, name, READING);
    if (fd < 0)
        return rt_errno();
    RT_TRY(identity_read(fd, "", identity));
    return rt_take_fd(&fd);
}

static bool is_marked_file(const struct mark *mark, const struct identity *found)
{
    const struct identity *known = &mark->identity;
    return found->inode == known->inode && found->born == known->born &&
           (!mark->finished || (found->size == known->size && found->modified == known->modified));
}

int mark_open_file(int folder_fd, const char *name, const struct mark *mark)
{
    struct identity found = {0};
    RT_SCOPED_CLOSE int fd = open_own(folder_fd, name, &found);
    RT_TRY(fd);
    return is_marked_file(mark, &found) ? rt_take_fd(&fd) : -ESTALE;
}

/* With the stem, as the files of "day-2.rt" also start with "day-". */
static uint64_t hash_name(const struct keep_folder *folder, const char *name)
{
    return XXH3_64bits_withSeed(name, strlen(name), strlen(folder->stem));
}

static int parse(const struct keep_folder *folder, const char *name, const char *text,
                 struct mark *mark)
{
    uint64_t fields[FIELD_COUNT];
    char *at = (char *)rt_after(text, VERSION);
    for (size_t i = 0; i < FIELD_COUNT; i++) {
        if (!at || *at != ' ')
            return -EBADMSG;
        fields[i] = strtoull(at, &at, 10);
    }
    if (fields[NAME_HASH] != hash_name(folder, name))
        return -ESTALE;
    *mark = (struct mark){{fields[INODE], fields[BORN], fields[SIZE], fields[MODIFIED]},
                          fields[FINISHED],
                          fields[UNSENT],
                          {fields[SERIES], fields[SAMPLE]}};
    mark->labels = mark->unsent ? strdup(at + (*at == '\n')) : NULL;
    return mark->unsent && !mark->labels ? -ENOMEM : 0;
}

static int read_beside(const struct keep_folder *folder, const char *name, struct mark *mark)
{
    const struct side_name side = side_name(name, "");
    RT_SCOPED_FREE char *text = NULL;
    RT_TRY(identity_read(folder->fd, side.text, &(struct identity){0}));
    RT_TRY(rt_file_read_at(folder->fd, side.text, &text));
    return parse(folder, name, text, mark);
}

int mark_read(const struct keep_folder *folder, const char *name, struct mark *mark)
{
    struct identity found = {0};
    RT_SCOPED_CLOSE int fd = open_own(folder->fd, name, &found);
    RT_TRY(fd);
    char text[ATTRIBUTE_LIMIT + 1] = {0};
    RT_TRY(fgetxattr(fd, ATTRIBUTE, text, ATTRIBUTE_LIMIT) > 0 ? parse(folder, name, text, mark)
                                                               : read_beside(folder, name, mark));
    if (!is_marked_file(mark, &found)) {
        free(RT_TAKE(mark->labels));
        return -ESTALE;
    }
    /* Whoever wrote it has gone. */
    mark->identity = found;
    mark->finished = true;
    return 0;
}

static int write_beside(const struct keep_folder *folder, const char *name, const char *text)
{
    const struct side_name fresh = side_name(name, ".new");
    unlinkat(folder->fd, fresh.text, 0);
    RT_SCOPED_CLOSE int fd =
        openat(folder->fd, fresh.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    int result = fd < 0 ? rt_errno() : rt_file_write_all(fd, text, strlen(text));
    if (result == 0 && renameat(folder->fd, fresh.text, folder->fd, side_name(name, "").text) < 0)
        result = rt_errno();
    if (result < 0)
        unlinkat(folder->fd, fresh.text, 0);
    return result;
}

int mark_write(const struct keep_folder *folder, const char *name, const struct mark *mark)
{
    RT_SCOPED_CLOSE int fd = mark_open_file(folder->fd, name, mark);
    RT_TRY(fd);
    const struct identity *identity = &mark->identity;
    char *printed;
    if (asprintf(&printed,
                 VERSION " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64
                         " %d %d %" PRIu64 " %" PRIu64 "\n%s",
                 hash_name(folder, name), identity->inode, identity->born, identity->size,
                 identity->modified, mark->finished, mark->unsent, mark->position.series,
                 mark->position.sample, mark->labels ? mark->labels : "") < 0)
        return -ENOMEM;
    RT_SCOPED_FREE char *text = printed;
    if (strlen(text) <= ATTRIBUTE_LIMIT && fsetxattr(fd, ATTRIBUTE, text, strlen(text), 0) == 0) {
        mark_remove(folder, name);
        return 0;
    }
    RT_TRY(write_beside(folder, name, text));
    fremovexattr(fd, ATTRIBUTE);
    return 0;
}

void mark_remove(const struct keep_folder *folder, const char *name)
{
    struct mark mark = {0};
    if (read_beside(folder, name, &mark) == 0)
        unlinkat(folder->fd, side_name(name, "").text, 0);
    free(mark.labels);
}

void mark_sweep(const struct keep_folder *folder, const char *entry)
{
    const size_t length = rt_subtract_or_zero(strlen(entry), strlen("." SUFFIX));
    if (entry[0] != '.' || !length || !rt_equal(entry + 1 + length, SUFFIX))
        return;
    RT_SCOPED_FREE char *name = strndup(entry + 1, length);
    if (name && identity_read(folder->fd, name, &(struct identity){0}) == -ENOENT)
        mark_remove(folder, name);
}
