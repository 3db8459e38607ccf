#include "base/file.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

int rt_file_read_at(int folder, const char *path, char **text)
{
    *text = NULL;
    RT_SCOPED_CLOSE int fd = rt_system_open(folder, path, O_RDONLY);
    RT_TRY(fd);
    RT_SCOPED_VECTOR rt_bytes bytes = {0};
    for (;;) {
        RT_TRY(rt_vector_reserve(&bytes, 4096));
        ssize_t got = read(fd, bytes.items + bytes.count, bytes.capacity - bytes.count);
        if (got == 0)
            break;
        if (got > 0)
            bytes.count += (size_t)got;
        else if (errno != EINTR)
            return rt_errno();
    }
    if (bytes.count && bytes.items[bytes.count - 1] == '\n')
        bytes.count--;
    bytes.items[bytes.count] = '\0';
    *text = (char *)RT_TAKE(bytes.items);
    return 0;
}

int rt_file_read(char **text, const char *format, ...)
{
    *text = NULL;
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    return length < (int)sizeof path ? rt_file_read_at(AT_FDCWD, path, text) : -ENAMETOOLONG;
}

int64_t rt_file_number(const char *path, int64_t otherwise)
{
    RT_SCOPED_FREE char *text = NULL;
    if (rt_file_read_at(AT_FDCWD, path, &text) < 0)
        return otherwise;
    char *end;
    int64_t number = strtoll(text, &end, 10);
    return end == text ? otherwise : number;
}

int rt_file_write_all(int fd, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return rt_errno();
    }
    return 0;
}

static int visit_folder(int folder, const char *path, int (*visit)(const char *, void *),
                        void *context)
{
    RT_SCOPED_CLOSE int fd = rt_system_open(folder, path, O_RDONLY | O_DIRECTORY);
    RT_TRY(fd);
    DIR *entries = fdopendir(fd);
    if (!entries)
        return rt_errno();
    rt_take_fd(&fd);
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(entries));)
        if (!rt_equal(entry->d_name, ".") && !rt_equal(entry->d_name, ".."))
            result = visit(entry->d_name, context);
    closedir(entries);
    return result;
}

static int add_name(const char *name, void *names)
{
    return rt_names_add(names, name, strlen(name));
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

int rt_folder_names(int folder, const char *path, rt_names *names)
{
    RT_TRY(visit_folder(folder, path, add_name, names));
    rt_vector_sort(names, compare_names);
    return 0;
}

static int add_number(const char *name, void *numbers)
{
    uint64_t number;
    if (!rt_parse_number(name, &number) || number > INT_MAX)
        return 0;
    return rt_vector_push((rt_ints *)numbers, (int)number);
}

int rt_folder_numbers(const char *path, rt_ints *numbers)
{
    return visit_folder(AT_FDCWD, path, add_number, numbers);
}

int rt_names_add(rt_names *names, const char *name, size_t length)
{
    RT_TRY(rt_vector_reserve(names, 1));
    char *copy = strndup(name, length);
    if (!copy)
        return -ENOMEM;
    names->items[names->count++] = copy;
    return 0;
}

void rt_names_free(rt_names *names)
{
    rt_vector_each(name, names)
        free(*name);
    rt_vector_free(names);
}

bool rt_parse_number(const char *text, uint64_t *number)
{
    bool hexadecimal = text[0] == '0' && (text[1] == 'x' || text[1] == 'X');
    if (!isdigit((unsigned char)text[0]))
        return false;
    char *end;
    errno = 0;
    *number = strtoull(text, &end, hexadecimal ? 16 : 10);
    return errno == 0 && *end == '\0';
}
