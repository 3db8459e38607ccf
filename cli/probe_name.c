#include "probe_name.h"

#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>

#include "base/file.h"
#include "cli.h"
#include "event/parse.h"
#include "function_offset.h"
#include "symbol/kallsyms.h"

static bool is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* As a shell finds a command, and failing that, in this folder. `path` has room for PATH_MAX. */
static bool find_file(const char *name, char *path)
{
    const char *folders = strchr(name, '/') ? NULL : getenv("PATH");
    for (const char *at = folders; at; at = strchr(at, ':'), at = at ? at + 1 : NULL) {
        const int length = (int)strcspn(at, ":");
        if (snprintf(path, PATH_MAX, "%.*s/%s", length ? length : 1, length ? at : ".", name) <
                PATH_MAX &&
            is_file(path) && access(path, X_OK) == 0)
            return true;
    }
    return snprintf(path, PATH_MAX, "%s", name) < PATH_MAX && is_file(path);
}

/* Paths and C++ names both have colons, so the file ends at the first colon that leaves one. */
static char *cut_after_file(char *text, char *path)
{
    for (char *colon = text; (colon = strchr(colon, ':')); *colon++ = ':') {
        *colon = '\0';
        if (find_file(text, path))
            return colon + 1;
    }
    return NULL;
}

static const char *cut_modifiers(char *function)
{
    char *colon = strrchr(function, ':');
    if (!colon || colon == function || colon[-1] == ':' || !rt_is_modifiers(colon + 1))
        return "";
    *colon = '\0';
    return colon + 1;
}

/* A plus with no number after it is part of the name, as in "operator+". */
static uint64_t cut_offset(char *function)
{
    char *plus = strrchr(function, '+');
    uint64_t offset;
    if (!plus || !rt_parse_number(plus + 1, &offset))
        return 0;
    *plus = '\0';
    return offset;
}

static int fail_file(const char *name, char *target, struct ringtail_error *error)
{
    char *colon = strchr(target, ':');
    if (!colon || colon == target || !colon[1])
        return rt_fail(error, -EINVAL, "'%s' is not of the form %.*s:PATH:FUNCTION[+OFFSET]", name,
                       (int)strcspn(name, ":"), name);
    *colon = '\0';
    const int code = access(target, F_OK) < 0 ? rt_errno() : -EINVAL;
    return rt_fail(error, code, "cannot probe %s: %s", target,
                   code == -EINVAL        ? "it is not a file"
                   : !strchr(target, '/') ? "it is neither on PATH nor in this folder"
                                          : rt_strerror(code));
}

static int resolve_uprobe(const char *name, char *target, char **resolved,
                          struct ringtail_error *error)
{
    char found[PATH_MAX];
    char *function = *target ? cut_after_file(target, found) : NULL;
    if (!function || !*function) {
        if (function)
            function[-1] = ':';
        return fail_file(name, target, error);
    }
    /* A debug link is relative to the real file. */
    RT_SCOPED_FREE char *real = realpath(found, NULL);
    const char *path = real ? real : found;
    const char *modifiers = cut_modifiers(function);
    uint64_t offset;
    if (!rt_parse_number(function, &offset)) {
        const uint64_t inside = cut_offset(function);
        if (inside && rt_after(name, "uretprobe:"))
            return rt_fail(error, -EINVAL, "'%s': a return probe goes on a function's start", name);
        RT_TRY(function_offset_find(path, function, inside, &offset, error));
    }
    /* In a list of events, these characters would cut the path short. */
    if (asprintf(resolved, "%.*s:%s:0x%" PRIx64 "%s%s", (int)strcspn(name, ":"), name,
                 strpbrk(path, ",{}") ? found : path, offset, *modifiers ? ":" : "",
                 modifiers) >= 0)
        return 0;
    *resolved = NULL;
    return rt_fail_memory(error);
}

/* kallsyms has the names even where it hides the addresses. Without it, the kernel decides. */
static int check_kernel_function(char *function, struct ringtail_error *error)
{
    uint64_t address;
    cut_modifiers(function);
    cut_offset(function);
    RT_SCOPED_FREE char *text = NULL;
    if (!*function || strchr(function, ':') || rt_parse_number(function, &address) ||
        rt_file_read(&text, RT_KALLSYMS) < 0 || !*text)
        return 0;
    struct suggestion suggestion = {0};
    const size_t length = strlen(function);
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *type = strsep(&line, " ");
        const char *symbol = strsep(&line, "\t");
        if (!symbol || !strchr("tTwW", *type))
            continue;
        if (rt_equal(symbol, function))
            return 0;
        if (strlen(symbol) + 2 >= length && strlen(symbol) <= length + 2)
            suggestion_consider(&suggestion, function, symbol);
    }
    rt_error_set(error, -ENOENT, "the kernel has no function called '%s'", function);
    if (suggestion.best)
        rt_error_remedy(error, "Did you mean '%s'?", suggestion.best);
    return -ENOENT;
}

int probe_name_resolve(const char *name, char **resolved, struct ringtail_error *error)
{
    *resolved = NULL;
    if (!rt_probe_is_name(name))
        return 0;
    RT_SCOPED_FREE char *target = strdup(strchr(name, ':') + 1);
    if (!target)
        return rt_fail_memory(error);
    return name[0] == 'u' ? resolve_uprobe(name, target, resolved, error)
                          : check_kernel_function(target, error);
}
