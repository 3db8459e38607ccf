#include "event/tracefs.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

/* -ENOENT unless tracefs is mounted at `path`: its usual mount point exists even when it is not. */
static int open_mounted(const char *path)
{
    RT_SCOPED_CLOSE int root = rt_system_open(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    RT_TRY(root);
    RT_SCOPED_CLOSE int events = rt_system_open(root, "events", O_PATH | O_DIRECTORY);
    RT_TRY(events);
    return rt_take_fd(&root);
}

static int open_listed(void)
{
    RT_SCOPED_FREE char *mounts = NULL;
    RT_TRY(rt_file_read(&mounts, "/proc/self/mounts"));
    for (char *rest = mounts, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *path = strsep(&line, " ");
        if (line && rt_after(line, "tracefs "))
            return open_mounted(path);
    }
    return -ENOENT;
}

static int fail_access(int code, struct ringtail_error *error)
{
    rt_error_set(error, code, "cannot read tracefs, which lists the tracepoints: %s",
                 code == -ENOENT ? "it is not mounted" : rt_strerror(code));
    if (code == -ENOENT)
        rt_error_remedy(error,
                        "Run as root, or: sudo mount -t tracefs -o mode=750,gid=%d nodev "
                        "/sys/kernel/tracing",
                        (int)getgid());
    else if (code == -EACCES)
        rt_error_remedy(error,
                        "Run as root, or: sudo mount -o remount,mode=750,gid=%d "
                        "/sys/kernel/tracing",
                        (int)getgid());
    return code;
}

int rt_tracefs_open(struct ringtail_error *error)
{
    int root = open_mounted("/sys/kernel/tracing");
    if (root == -ENOENT)
        root = open_listed();
    if (root == -ENOENT) {
        int mounted = rt_system_tracefs_mount();
        root = mounted >= 0 || mounted == -EMFILE ? mounted : root;
    }
    return root < 0 ? fail_access(root, error) : root;
}

static int read_event_file(int root, const char *system, const char *event, const char *file,
                           char **text)
{
    char path[PATH_MAX];
    if (strchr(system, '/') || strchr(event, '/') ||
        snprintf(path, sizeof path, "events/%s/%s/%s", system, event, file) >= (int)sizeof path)
        return -ENOENT;
    int result = rt_file_read_at(root, path, text);
    return result == -ENOTDIR || result == -ENAMETOOLONG ? -ENOENT : result;
}

int rt_tracefs_read(const char *system, const char *event, const char *file, char **text,
                    struct ringtail_error *error)
{
    RT_SCOPED_CLOSE int root = rt_tracefs_open(error);
    RT_TRY(root);
    int result = read_event_file(root, system, event, file, text);
    if (result == -ENOENT)
        return rt_fail(error, result, "there is no tracepoint called '%s:%s'", system, event);
    return result < 0 ? fail_access(result, error) : 0;
}

int rt_tracefs_id(const char *system, const char *event, uint64_t *id, struct ringtail_error *error)
{
    RT_SCOPED_FREE char *text = NULL;
    RT_TRY(rt_tracefs_read(system, event, "id", &text, error));
    if (!rt_parse_number(text, id))
        return rt_fail(error, -EPROTO, "tracefs gives %s:%s the id '%s'", system, event, text);
    return 0;
}

static int match_system(int root, const char *system, const char *pattern, const char *modifiers,
                        rt_names *matches)
{
    char text[PATH_MAX];
    snprintf(text, sizeof text, "events/%s", system);
    RT_SCOPED(rt_names_free) rt_names events = {0};
    int result = rt_folder_names(root, text, &events);
    if (result < 0)
        return result == -ENOTDIR ? 0 : result;
    rt_vector_each(event, &events) {
        RT_SCOPED_FREE char *id = NULL;
        result = fnmatch(pattern, *event, 0) == 0 ? read_event_file(root, system, *event, "id", &id)
                                                  : -ENOENT;
        /* Control files lie among the tracepoints, and some of ftrace's own have no id. */
        if (result == -ENOENT)
            continue;
        RT_TRY(result);
        snprintf(text, sizeof text, "%s:%s%s%s", system, *event, modifiers ? ":" : "",
                 modifiers ? modifiers : "");
        RT_TRY(rt_names_add(matches, text, strlen(text)));
    }
    return 0;
}

int rt_tracefs_match(const char *pattern, rt_names *matches, struct ringtail_error *error)
{
    RT_SCOPED_CLOSE int root = rt_tracefs_open(error);
    RT_TRY(root);
    RT_SCOPED_FREE char *copy = strdup(pattern);
    if (!copy)
        return rt_fail_memory(error);
    char *modifiers = copy;
    const char *system_pattern = strsep(&modifiers, ":");
    const char *event_pattern = modifiers ? strsep(&modifiers, ":") : "*";

    RT_SCOPED(rt_names_free) rt_names systems = {0};
    size_t before = matches->count;
    int result = rt_folder_names(root, "events", &systems);
    rt_vector_each(system, &systems)
        if (result == 0 && fnmatch(system_pattern, *system, 0) == 0)
            result = match_system(root, *system, event_pattern, modifiers, matches);
    if (result < 0)
        return fail_access(result, error);
    if (matches->count == before)
        return rt_fail(error, -ENOENT, "no tracepoint matches '%s'", pattern);
    return 0;
}

bool rt_tracefs_is_uprobe(const char *system, const char *event)
{
    RT_SCOPED_CLOSE int root = rt_tracefs_open(NULL);
    RT_SCOPED_FREE char *defined = NULL;
    if (root < 0 || rt_file_read_at(root, "uprobe_events", &defined) < 0)
        return false;
    char name[2 * NAME_MAX + 4];
    snprintf(name, sizeof name, ":%s/%s ", system, event);
    return strstr(defined, name);
}
