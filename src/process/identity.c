#include "process/identity.h"

#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/system.h"

#define START_TIME_FIELD 22

/* The last number on the line of /proc/PID/status that starts with `key`, or -1. */
static long last_number(const char *status, const char *key)
{
    const char *line = strstr(status, key);
    const char *tab = line ? memrchr(line, '\t', 1 + strcspn(line + 1, "\n")) : NULL;
    return tab ? strtol(tab, NULL, 10) : -1;
}

static int read_start_time(int pid, uint64_t *time)
{
    RT_SCOPED_FREE char *stat = NULL;
    RT_TRY(rt_file_read(&stat, "/proc/%d/stat", pid));
    /* The second field is the name, which may hold anything. */
    const char *at = strrchr(stat, ')');
    for (int field = 2; at && field < START_TIME_FIELD; field++)
        at = strchr(at + 1, ' ');
    if (!at)
        return -EBADMSG;
    const uint64_t tick = RT_SECOND / (uint64_t)sysconf(_SC_CLK_TCK);
    const uint64_t now = rt_system_now(CLOCK_REALTIME);
    *time = now - rt_system_now(CLOCK_BOOTTIME) + strtoull(at, NULL, 10) * tick;
    return 0;
}

/* The main thread has no root once it has exited, but any other has the same one. */
static int find_root(int pid, struct rt_identity *identity)
{
    snprintf(identity->root, sizeof identity->root, "/proc/%d/root", pid);
    if (access(identity->root, F_OK) == 0 || errno == EACCES)
        return 0;
    char tasks[32];
    snprintf(tasks, sizeof tasks, "/proc/%d/task", pid);
    RT_SCOPED_VECTOR rt_ints tids = {0};
    RT_TRY(rt_folder_numbers(tasks, &tids));
    rt_vector_each(tid, &tids) {
        snprintf(identity->root, sizeof identity->root, "%s/%d/root", tasks, *tid);
        if (access(identity->root, F_OK) == 0)
            break;
    }
    return 0;
}

int rt_identity_read(int pid, struct rt_identity *identity)
{
    RT_SCOPED_FREE char *status = NULL;
    struct rt_identity found = {0};
    if (rt_file_read(&status, "/proc/%d/status", pid) < 0 ||
        read_start_time(pid, &found.start_time) < 0 || find_root(pid, &found) < 0)
        return -ESRCH;
    const long own_pid = last_number(status, "\nNSpid:");
    found.own_pid = own_pid > 0 ? (int)own_pid : pid;
    found.in_namespace = found.own_pid != pid;
    found.user = (uid_t)last_number(status, "\nUid:");
    *identity = found;
    return 0;
}
