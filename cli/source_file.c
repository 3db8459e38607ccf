#include "source_file.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/macros.h"

#define TAB_WIDTH 4
#define SIZE_LIMIT (256 << 20)

static int try_path(struct source_file *source, const char *folder, const char *path)
{
    const int length = snprintf(source->path, sizeof source->path, "%s%s%s", folder ? folder : "",
                                folder ? "/" : "", path);
    if (length >= (int)sizeof source->path)
        return -ENAMETOOLONG;
    /* Merely opening a device can do things, and the files of /proc, of size 0, may never end. */
    struct stat status;
    if (stat(source->path, &status) < 0)
        return rt_errno();
    if (!S_ISREG(status.st_mode) || status.st_size == 0)
        return -ENODATA;
    if (status.st_size > SIZE_LIMIT)
        return -EFBIG;
    source->modified_second = status.st_mtime;
    source->file = fopen(source->path, "re");
    return source->file ? 0 : rt_errno();
}

int source_file_open(struct source_file *source, const char *path, const char *folder)
{
    *source = (struct source_file){0};
    for (const char *tail = path; folder && tail; tail = strchr(tail, '/')) {
        tail += strspn(tail, "/");
        if (try_path(source, folder, tail) == 0)
            return 0;
    }
    return try_path(source, NULL, path);
}

static bool read_line(struct source_file *source)
{
    size_t length = 0;
    int next = getc(source->file);
    if (next == EOF)
        return false;
    for (; next != EOF && next != '\n'; next = getc(source->file)) {
        const size_t end = next == '\t' ? rt_round_up(length + 1, TAB_WIDTH) : length + 1;
        while (length < RT_MIN(end, sizeof source->text - 1))
            source->text[length++] = (char)(next == '\t' || next == '\0' ? ' ' : next);
    }
    if (length == sizeof source->text - 1)
        memset(source->text + length - 3, '.', 3);
    length -= length && source->text[length - 1] == '\r';
    source->text[length] = '\0';
    source->number++;
    return true;
}

bool source_file_seek(struct source_file *source, uint32_t number)
{
    while (source->file && source->number < number && read_line(source))
        continue;
    return source->file && source->number == number;
}

void source_file_close(struct source_file *source)
{
    if (source->file)
        fclose(RT_TAKE(source->file));
}
