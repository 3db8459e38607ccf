/* Small text files and folders, as /proc and /sys have them. */
#pragma once

#include <stdbool.h>

#include "base/vector.h"

typedef RT_VECTOR(char *) rt_names;

/* Reads a whole file, without its last newline. The caller frees the text. */
int rt_file_read_at(int folder, const char *path, char **text);
int rt_file_read(char **text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The number that a file holds, or `otherwise` if it cannot be read. */
int64_t rt_file_number(const char *path, int64_t otherwise);

/* Writes all of `bytes`, through interruptions and short writes. */
int rt_file_write_all(int fd, const void *bytes, size_t size);

/* Appends a folder's entries, without "." and "..", in sorted order. */
int rt_folder_names(int folder, const char *path, rt_names *names);
/* Appends the entries that are numbers, in the folder's own order. */
int rt_folder_numbers(const char *path, rt_ints *numbers);

/* Appends a copy of the first `length` bytes of `name`. */
int rt_names_add(rt_names *names, const char *name, size_t length);
/* Leaves the list empty. It also serves as a scope guard. */
void rt_names_free(rt_names *names);

/* Parses all of `text` as an unsigned number: decimal, or hexadecimal after "0x". */
bool rt_parse_number(const char *text, uint64_t *number);
