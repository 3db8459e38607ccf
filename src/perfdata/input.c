#include "perfdata/input.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"

#define COPY_BYTES 65536

int rt_input_fail(const struct rt_input *input, int code, struct ringtail_error *error)
{
    return rt_fail(error, code, "cannot read %s: %s", input->name, rt_strerror(code));
}

ssize_t rt_input_read_some(const struct rt_input *input, uint64_t offset, void *bytes, size_t size)
{
    if (!input->seekable && offset < input->head_size) {
        size = RT_MIN(size, input->head_size - offset);
        memcpy(bytes, input->head + offset, size);
        return (ssize_t)size;
    }
    while (offset < input->size) {
        const ssize_t got = input->seekable ? pread(input->fd, bytes, size, (off_t)offset)
                                            : read(input->fd, bytes, size);
        if (got >= 0)
            return got;
        if (errno == EAGAIN) /* Whoever shares the pipe has made it non-blocking. */
            poll(&(struct pollfd){.fd = input->fd, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return rt_errno();
    }
    return 0;
}

int rt_input_read(const struct rt_input *input, uint64_t offset, void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        const ssize_t got =
            rt_input_read_some(input, offset + done, (uint8_t *)bytes + done, size - done);
        if (got <= 0)
            return got ? (int)got : -ENODATA;
        done += (size_t)got;
    }
    return 0;
}

int rt_input_init(struct rt_input *input, int fd, const char *name, struct ringtail_error *error)
{
    *input = (struct rt_input){.fd = fd, .name = name, .size = UINT64_MAX, .spool = -1};
    struct stat status;
    if (fstat(fd, &status) < 0)
        return rt_input_fail(input, rt_errno(), error);
    if (S_ISREG(status.st_mode)) {
        input->seekable = true;
        input->size = (uint64_t)status.st_size;
        input->written =
            (uint64_t)status.st_mtim.tv_sec * RT_SECOND + (uint64_t)status.st_mtim.tv_nsec;
    }
    for (ssize_t got = 1; got > 0 && input->head_size < sizeof input->head;) {
        const size_t done = input->head_size;
        got = rt_input_read_some(input, done, input->head + done, sizeof input->head - done);
        if (got < 0)
            return rt_input_fail(input, (int)got, error);
        input->head_size += (size_t)got;
    }
    /* A terminal would wait for a second end. */
    if (input->head_size < sizeof input->head)
        input->size = input->head_size;
    return 0;
}

void rt_input_free(struct rt_input *input)
{
    rt_close(&input->spool);
}

static int fail_spool(const struct rt_input *input, const char *folder, int code,
                      struct ringtail_error *error)
{
    rt_error_set(error, code, "cannot keep a copy of %s in %s: %s", input->name, folder,
                 rt_strerror(code));
    rt_error_remedy(error, "Give the file by its name, or set TMPDIR.");
    return code;
}

int rt_input_make_seekable(struct rt_input *input, struct ringtail_error *error)
{
    if (input->seekable)
        return 0;
    const char *folder = secure_getenv("TMPDIR");
    folder = folder && *folder ? folder : P_tmpdir;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/ringtail-XXXXXX", folder);
    input->spool = mkostemp(path, O_CLOEXEC);
    if (input->spool < 0 || unlink(path) < 0)
        return fail_spool(input, folder, rt_errno(), error);
    RT_SCOPED_FREE void *bytes = malloc(COPY_BYTES);
    if (!bytes)
        return rt_fail_memory(error);
    uint64_t size = 0;
    for (ssize_t got; (got = rt_input_read_some(input, size, bytes, COPY_BYTES)) != 0;) {
        if (got < 0)
            return rt_input_fail(input, (int)got, error);
        const int result = rt_file_write_all(input->spool, bytes, (size_t)got);
        if (result < 0)
            return fail_spool(input, folder, result, error);
        size += (uint64_t)got;
    }
    input->fd = input->spool;
    input->seekable = true;
    input->size = size;
    return 0;
}

static ssize_t read_stream(void *cookie, char *bytes, size_t size)
{
    struct rt_input *input = cookie;
    const ssize_t got = rt_input_read_some(input, input->stream_offset, bytes, size);
    if (got < 0) {
        errno = (int)-got;
        return -1;
    }
    input->stream_offset += (uint64_t)got;
    return got;
}

FILE *rt_input_stream(struct rt_input *input)
{
    return fopencookie(input, "r", (cookie_io_functions_t){.read = read_stream});
}
