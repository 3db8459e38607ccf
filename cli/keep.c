#include "keep.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <xxhash.h>

#include "base/file.h"
#include "cli.h"
#include "text.h"

void interval_free(struct interval *interval)
{
    if (interval) {
        free(interval->name);
        free(interval->mark.labels);
    }
    free(interval);
}

/*
 * Locks one byte of the folder itself, chosen by the stem, which leaves no file behind. A folder
 * takes only shared locks, so we take ours and then look for another.
 */
static bool is_taken(const struct keep_folder *folder)
{
    struct flock lock = {.l_type = F_RDLCK,
                         .l_start = (off_t)(XXH3_64bits(folder->stem, strlen(folder->stem)) >> 33),
                         .l_len = 1};
    if (fcntl(folder->fd, F_OFD_SETLK, &lock) < 0)
        return false;
    lock.l_type = F_WRLCK;
    return fcntl(folder->fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

static int compare_ages(const void *left, const void *right)
{
    const struct interval *a = *(struct interval *const *)left;
    const struct interval *b = *(struct interval *const *)right;
    const int order = RT_COMPARE(a->mark.identity.modified, b->mark.identity.modified);
    return order ? order : strcmp(a->name, b->name);
}

/* Gives 1 for a file that only has an interval's name. */
static int adopt(struct keep *keep, char **name)
{
    const char *rest = rt_after(*name, keep->folder.stem);
    struct mark mark = {0};
    if (!rest || fnmatch("-[0-9]???????T??????Z*.rt", rest, 0) != 0)
        return 0;
    if (mark_read(&keep->folder, *name, &mark) < 0)
        return 1;
    struct interval *interval = malloc(sizeof *interval);
    if (!interval || rt_vector_push(&keep->intervals, interval) < 0) {
        free(interval);
        free(mark.labels);
        return -ENOMEM;
    }
    *interval = (struct interval){RT_TAKE(*name), mark};
    return 0;
}

static int find_earlier(struct keep *keep)
{
    RT_SCOPED(rt_names_free) rt_names names = {0};
    RT_TRY(rt_folder_names(keep->folder.fd, ".", &names));
    uint64_t strangers = 0;
    rt_vector_each(name, &names) {
        mark_sweep(&keep->folder, *name);
        const int result = adopt(keep, name);
        RT_TRY(result);
        strangers += (unsigned)result;
    }
    rt_vector_sort(&keep->intervals, compare_ages);
    if (strangers)
        say("leaving alone %s file%s like %s-TIME.rt that --keep and --push do not know as theirs",
            grouped(strangers).text, plural(strangers), keep->folder.stem);
    return 0;
}

int keep_open(struct keep *keep, const char *path, struct ringtail_error *error)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');
    RT_SCOPED_FREE char *folder = slash ? strndup(path, (size_t)(name - path)) : strdup(".");
    keep->folder.stem =
        strndup(name, dot && rt_equal(dot, ".rt") ? (size_t)(dot - name) : strlen(name));
    if (!folder || !keep->folder.stem)
        return rt_fail_memory(error);
    keep->folder.fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (keep->folder.fd >= 0 && is_taken(&keep->folder)) {
        rt_error_set(error, -EBUSY, "another recorder keeps or pushes the intervals of %s", path);
        rt_error_remedy(error, "Give -o another name.");
        return -EBUSY;
    }
    const int result = keep->folder.fd < 0 ? rt_errno() : find_earlier(keep);
    return result < 0 ? rt_fail(error, result, "cannot read the folder %s: %s", folder,
                                rt_strerror(result))
                      : 0;
}

void keep_note(struct keep *keep, const struct interval *interval)
{
    const int result =
        keep->folder.stem ? mark_write(&keep->folder, interval->name, &interval->mark) : 0;
    if (result == 0 || result == -ENOENT || result == -ESTALE || keep->marking_failed)
        return;
    keep->marking_failed = true;
    say("cannot mark %s, so a later run may not know it: %s", interval->name, rt_strerror(result));
}

static void remove_file(struct keep *keep, const struct interval *interval)
{
    RT_SCOPED_CLOSE int fd = mark_open_file(keep->folder.fd, interval->name, &interval->mark);
    const int result = fd < 0 ? fd : unlinkat(keep->folder.fd, interval->name, 0) ? rt_errno() : 0;
    if (result == -ESTALE)
        say("leaving %s alone, as it has been changed or replaced", interval->name);
    else if (result < 0 && result != -ENOENT)
        say("cannot remove %s: %s", interval->name, rt_strerror(result));
    else if (result == 0 && interval->mark.unsent)
        say("--keep has removed %s, which the server never accepted", interval->name);
    if (result == 0 || result == -ENOENT)
        mark_remove(&keep->folder, interval->name);
    keep->removed += result == 0;
    keep->dropped += interval->mark.unsent;
}

static size_t count_excess(const struct keep *keep, bool sending)
{
    const size_t excess = keep->bound ? rt_subtract_or_zero(keep->intervals.count, keep->bound) : 0;
    rt_vector_each(interval, &keep->intervals)
        sending &= !(*interval)->in_flight;
    const struct interval *newest = excess ? keep->intervals.items[excess - 1] : NULL;
    return excess - (sending && newest && newest->mark.unsent && !newest->refused);
}

void keep_trim(struct keep *keep, bool sending)
{
    const size_t excess = count_excess(keep, sending);
    size_t left = 0;
    for (size_t i = 0; i < keep->intervals.count; i++) {
        struct interval *interval = keep->intervals.items[i];
        /* Without a bound, there is no reason to remember one that has been sent. */
        if (interval->in_flight || (i >= excess && (keep->bound || interval->mark.unsent))) {
            keep->intervals.items[left++] = interval;
            continue;
        }
        if (i < excess)
            remove_file(keep, interval);
        interval_free(interval);
    }
    keep->intervals.count = left;
}

void keep_free(struct keep *keep)
{
    rt_vector_each(interval, &keep->intervals)
        interval_free(*interval);
    rt_vector_free(&keep->intervals);
    rt_close(&keep->folder.fd);
    free(RT_TAKE(keep->folder.stem));
}
