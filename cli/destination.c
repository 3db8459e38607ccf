#include "destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "cli.h"

static bool take_standard_output(struct destination *destination, bool exclusive)
{
    RT_SCOPED_CLOSE int fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (fd >= 0 && (!exclusive || dup2(STDERR_FILENO, STDOUT_FILENO) >= 0))
        destination->file = fdopen(fd, "w");
    if (!destination->file) {
        say("cannot write to standard output: %s", strerror(errno));
        return false;
    }
    rt_take_fd(&fd);
    return true;
}

bool destination_prepare(struct destination *destination, bool exclusive)
{
    if (!destination->path) {
        destination->file = stderr;
        return true;
    }
    if (rt_equal(destination->path, "-"))
        return take_standard_output(destination, exclusive);
    /* Opening a FIFO waits for its reader, and Ctrl-C must still end that wait. */
    struct stat status;
    return stat(destination->path, &status) < 0 || !S_ISFIFO(status.st_mode) ||
           destination_open(destination);
}

bool destination_open(struct destination *destination)
{
    if (!destination->file)
        destination->file = output_open(destination->path);
    return destination->file;
}

const char *destination_name(const struct destination *destination)
{
    if (!destination->path)
        return "to standard error";
    return rt_equal(destination->path, "-") ? "to standard output" : destination->path;
}

bool destination_close(struct destination *destination)
{
    FILE *file = RT_TAKE(destination->file);
    if (file == stderr)
        return fflush(file) == 0 && !ferror(file);
    return output_close(file, destination->path) == 0;
}

void destination_free(struct destination *destination)
{
    FILE *file = RT_TAKE(destination->file);
    if (file && file != stderr)
        fclose(file);
}
