#include "destination.h"

#include <sys/stat.h>

#include "cli.h"

bool destination_prepare(struct destination *destination)
{
    if (!destination->path) {
        destination->file = stderr;
        return true;
    }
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
    if (file && file != stderr && file != stdout)
        fclose(file);
}
