#include "process/jit_file.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"

#define FINGERPRINT_BYTES 256
/* A file's times come from a clock that moves only with the kernel's tick. */
#define FILE_TIME_SLACK (20 * RT_MILLISECOND)
#define FOLDER_FLAGS (O_PATH | O_DIRECTORY | O_CLOEXEC)

/* openat2 is from Linux 5.6, which is newer than the oldest headers that we build with. */
#define SYSTEM_CALL_OPENAT2 437
#define STAY_IN_ROOT 0x10

static int open_folder(const char *root, const char *path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, ".%.*s", (int)(strrchr(path, '/') - path), path);
    RT_SCOPED_CLOSE int top = open(root, FOLDER_FLAGS);
    if (top < 0)
        return -1;
    /* An absolute link on the way must lead to the process's root, and not to ours. */
    const uint64_t how[] = {FOLDER_FLAGS, 0, STAY_IN_ROOT};
    int fd = (int)syscall(SYSTEM_CALL_OPENAT2, top, folder, how, sizeof how);
    return fd >= 0 ? fd : openat(top, folder, FOLDER_FLAGS | O_NOFOLLOW);
}

static bool same_file(int a, int b)
{
    struct stat one;
    struct stat other;
    return fstat(a, &one) == 0 && fstat(b, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static void release(struct rt_jit_file *file, int *fd)
{
    *file->descriptors -= *fd >= 0;
    rt_close(fd);
}

int rt_jit_file_init(struct rt_jit_file *file, const char *path, const struct rt_identity *identity,
                     size_t *descriptors)
{
    *file = (struct rt_jit_file){.descriptors = descriptors, .folder = -1, .fd = -1};
    if (!(file->path = strdup(path)))
        return -ENOMEM;
    RT_SCOPED_CLOSE int theirs = open_folder(identity->root, path);
    RT_SCOPED_CLOSE int ours = open_folder("/", path);
    /* In our folder, the pid that it has in its namespace is another process's. */
    file->foreign = theirs >= 0 ? !same_file(theirs, ours) : identity->in_namespace;
    if (file->foreign && theirs >= 0 && *descriptors < RT_JIT_DESCRIPTOR_LIMIT) {
        file->folder = rt_take_fd(&theirs);
        ++*descriptors;
    }
    return 0;
}

void rt_jit_file_free(struct rt_jit_file *file)
{
    if (!file->path)
        return;
    release(file, &file->folder);
    release(file, &file->fd);
    free(RT_TAKE(file->path));
}

static bool is_owner(struct rt_jit_writer *writer, uid_t user)
{
    if (user == writer->identity.user || user == 0)
        return true;
    /* It may have changed its user since we looked. */
    struct rt_identity now;
    if (writer->ended || rt_identity_read(writer->pid, &now) < 0 || now.user != user)
        return false;
    writer->identity.user = user;
    return true;
}

static const char *objection_to(const struct rt_jit_file *file, struct rt_jit_writer *writer,
                                const struct stat *status)
{
    if (S_ISLNK(status->st_mode) || (S_ISREG(status->st_mode) && status->st_nlink > 1))
        return "it is a link";
    if (!S_ISREG(status->st_mode))
        return "it is not a regular file";
    if (!is_owner(writer, status->st_uid))
        return "it belongs to another user than the process";
    return file->inode && file->inode != status->st_ino ? "it has been replaced" : NULL;
}

/* Keeps the file that is open, unless a good one has taken its name. */
static void open_newest(struct rt_jit_file *file, struct rt_jit_writer *writer)
{
    RT_SCOPED_CLOSE int found = -1;
    if (file->folder < 0)
        found = open_folder(file->foreign ? writer->identity.root : "/", file->path);
    const int folder = file->folder < 0 ? found : file->folder;
    const char *name = strrchr(file->path, '/') + 1;
    /* Opening a device or a FIFO can block or have effects, so look before opening too. */
    struct stat status;
    if (folder < 0 || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) < 0 ||
        (file->fd >= 0 && status.st_ino == file->position.inode) ||
        (file->refusal = objection_to(file, writer, &status)))
        return;
    RT_SCOPED_CLOSE int fd =
        openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, &status) < 0)
        file->refusal = errno == EACCES ? "this user may not read it" : "it could not be opened";
    else
        file->refusal = objection_to(file, writer, &status);
    if (file->refusal)
        return;
    release(file, &file->fd);
    file->fd = rt_take_fd(&fd);
    ++*file->descriptors;
}

static uint64_t fingerprint_of(const struct rt_jit_file *file)
{
    uint8_t bytes[FINGERPRINT_BYTES];
    const size_t size = RT_MIN(file->position.offset, sizeof bytes);
    const ssize_t got = pread(file->fd, bytes, size, (off_t)(file->position.offset - size));
    return XXH3_64bits(bytes, got > 0 ? (size_t)got : 0);
}

static uint64_t size_to_read(struct rt_jit_file *file, const struct rt_jit_writer *writer)
{
    struct stat status;
    if (fstat(file->fd, &status) < 0)
        return 0;
    const uint64_t size = (uint64_t)status.st_size;
    const uint64_t written =
        (uint64_t)status.st_mtim.tv_sec * RT_SECOND + (uint64_t)status.st_mtim.tv_nsec;
    struct rt_jit_position *position = &file->position;
    if (position->inode != status.st_ino || position->fingerprint != fingerprint_of(file))
        *position = (struct rt_jit_position){.inode = status.st_ino};
    /* A file that the process has mapped is known to be its own. */
    if (file->inode)
        return size;
    if (writer->ended && written > writer->ended + FILE_TIME_SLACK)
        return 0;
    if (written + FILE_TIME_SLACK < writer->began) {
        /* Python appends to what it finds, so these lines must stay skipped. */
        position->offset = size;
        file->refusal = "it is older than the process";
    } else if (size > position->offset) {
        file->refusal = NULL;
    }
    return size;
}

uint64_t rt_jit_file_begin(struct rt_jit_file *file, struct rt_jit_writer *writer)
{
    if (!file->path)
        return 0;
    open_newest(file, writer);
    if (file->fd < 0)
        return 0;
    const uint64_t size = size_to_read(file, writer);
    if (size > file->position.offset)
        return size;
    rt_jit_file_end(file);
    return 0;
}

void rt_jit_file_end(struct rt_jit_file *file)
{
    file->position.fingerprint = fingerprint_of(file);
    if (*file->descriptors > RT_JIT_DESCRIPTOR_LIMIT)
        release(file, &file->fd);
}
