#include "object/debug_search.h"

#include <dirent.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"

static int add_folder(struct rt_debug_search *search, const char *folder,
                      struct ringtail_error *error)
{
    /* Made absolute, as the caller may change its working folder while we record. */
    RT_SCOPED_FREE char *whole = realpath(folder, NULL);
    struct stat status;
    int code = !whole || stat(whole, &status) < 0 ? rt_errno()
               : S_ISDIR(status.st_mode)          ? 0
                                                  : -ENOTDIR;
    if (code < 0)
        return rt_fail(error, code, "cannot look for debug files in %s: %s", folder,
                       rt_strerror(code));
    RT_TRY_MEMORY(error, rt_names_add(&search->folders, whole, strlen(whole)));
    return 0;
}

int rt_debug_search_init(struct rt_debug_search *search, const char *const *folders,
                         bool debuginfod, struct ringtail_error *error)
{
    *search = (struct rt_debug_search){0};
    for (; folders && *folders; folders++)
        RT_TRY(add_folder(search, *folders, error));
    return debuginfod ? rt_debuginfod_open(&search->servers, error) : 0;
}

void rt_debug_search_free(struct rt_debug_search *search)
{
    rt_names_free(&search->folders);
    rt_vector_each(file, &search->files)
        free(file->path);
    rt_vector_free(&search->files);
    rt_debuginfod_close(RT_TAKE(search->servers));
}

struct rt_object *rt_debug_search_try(struct rt_debug_search *search, const char *path)
{
    struct stat status;
    RT_SCOPED_CLOSE int fd = rt_object_open_file(path, &status);
    struct rt_object *object = NULL;
    int result = fd < 0 ? fd : rt_object_from_file(fd, (size_t)status.st_size, &object);
    /* Links are resolved, since a file may refer to another by a path relative to itself. */
    if (result == 0 && !(object->found_at = realpath(path, NULL)))
        result = rt_errno();
    if (search && rt_is_shortage(result))
        search->shortage = result;
    return object;
}

/* Links to folders are not followed, so the walk ends. */
static int list_entry(struct rt_debug_search *search, const char *path, rt_names *pending)
{
    struct stat status;
    if (lstat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return rt_names_add(pending, path, strlen(path));
    RT_SCOPED(rt_object_guard) struct rt_object *object = rt_debug_search_try(search, path);
    if (!object || !object->build_id.size || !object->found_at)
        return 0;
    RT_TRY(rt_vector_push(&search->files,
                          (struct rt_listed_file){object->build_id, object->found_at}));
    object->found_at = NULL;
    return 0;
}

static int list_folder(struct rt_debug_search *search, const char *folder, rt_names *pending)
{
    DIR *stream = opendir(folder);
    if (!stream)
        return rt_is_shortage(-errno) ? rt_errno() : 0;
    int result = 0;
    for (const struct dirent *entry; result == 0 && (entry = readdir(stream));) {
        char path[PATH_MAX];
        if (!rt_equal(entry->d_name, ".") && !rt_equal(entry->d_name, "..") &&
            snprintf(path, sizeof path, "%s/%s", folder, entry->d_name) < (int)sizeof path)
            result = list_entry(search, path, pending);
    }
    closedir(stream);
    return result;
}

void rt_debug_search_list(struct rt_debug_search *search)
{
    if (search->listed)
        return;
    search->listed = true;
    RT_SCOPED(rt_names_free) rt_names pending = {0};
    int result = 0;
    for (size_t i = 0; result == 0 && i < search->folders.count; i++)
        result = list_folder(search, search->folders.items[i], &pending);
    for (size_t i = 0; result == 0 && i < pending.count; i++)
        result = list_folder(search, pending.items[i], &pending);
    if (result < 0)
        search->shortage = result;
}
