#include "session/proc.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <sys/vfs.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/map.h"
#include "base/system.h"

static int gone_as_esrch(int result)
{
    return result == -ENOENT ? -ESRCH : result;
}

int rt_proc_state(int tid, struct rt_task_state *state)
{
    /* By way of task/, the kernel does not add up the times of every thread of the process. */
    RT_SCOPED_FREE char *text = NULL;
    RT_TRY(gone_as_esrch(rt_file_read(&text, "/proc/%d/task/%d/stat", tid, tid)));
    /* The name before it may hold spaces and brackets. Fields are numbered as in proc(5). */
    char *rest = strrchr(text, ')');
    const char *fields[23] = {0};
    for (size_t i = 2; i < RT_COUNT(fields); i++)
        fields[i] = strsep(&rest, " ");
    if (!fields[22])
        return -ESRCH;
    *state = (struct rt_task_state){
        .state = fields[3][0],
        .parent_pid = (int)strtol(fields[4], NULL, 10),
        .thread_count = (int)strtol(fields[20], NULL, 10),
        .born = strtoull(fields[22], NULL, 10),
    };
    return 0;
}

int rt_proc_pid_of(int tid)
{
    RT_SCOPED_FREE char *text = NULL;
    RT_TRY(gone_as_esrch(rt_file_read(&text, "/proc/%d/status", tid)));
    const char *line = strstr(text, "\nTgid:");
    int pid = line ? (int)strtol(line + strlen("\nTgid:"), NULL, 10) : 0;
    return pid > 0 ? pid : -ESRCH;
}

int rt_proc_threads(int pid, rt_ints *tids)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    return gone_as_esrch(rt_folder_numbers(path, tids));
}

uint64_t rt_proc_now(void)
{
    return rt_system_now(CLOCK_BOOTTIME) / (RT_SECOND / (uint64_t)sysconf(_SC_CLK_TCK));
}

struct candidate {
    int pid;
    struct rt_task_state state;
};

int rt_proc_descendants(const struct rt_ancestor *ancestors, size_t count, rt_ints *pids)
{
    /* From a pid in the family to its `since` + 1. */
    RT_SCOPED(rt_map_free) struct rt_map family = {0};
    for (size_t i = 0; i < count; i++)
        RT_TRY(rt_map_put(&family, (uint64_t)ancestors[i].pid, 0, ancestors[i].since + 1));
    RT_SCOPED_VECTOR rt_ints all = {0};
    RT_SCOPED_VECTOR RT_VECTOR(struct candidate) candidates = {0};
    RT_TRY(rt_folder_numbers("/proc", &all));
    rt_vector_each(pid, &all) {
        struct candidate candidate = {.pid = *pid};
        if (rt_proc_state(*pid, &candidate.state) == 0)
            RT_TRY(rt_vector_push(&candidates, candidate));
    }
    /* Children mostly follow their parents in /proc, so this takes few passes. */
    for (size_t known = 0; known != family.count;) {
        known = family.count;
        rt_vector_each(candidate, &candidates) {
            uint64_t since = rt_map_get(&family, (uint64_t)candidate->state.parent_pid, 0);
            if (!since || candidate->state.born < since - 1 ||
                rt_map_get(&family, (uint64_t)candidate->pid, 0))
                continue;
            RT_TRY(rt_map_put(&family, (uint64_t)candidate->pid, 0, since));
            RT_TRY(rt_vector_push(pids, candidate->pid));
        }
    }
    return 0;
}

/* The perf_event controller is in a version 1 hierarchy if one has it, else in version 2. */
static int open_hierarchy(void)
{
    RT_SCOPED_FREE char *mounts = NULL;
    RT_TRY(rt_file_read(&mounts, "/proc/self/mounts"));
    const char *found = NULL;
    for (char *rest = mounts, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, " ");
        const char *path = strsep(&line, " ");
        if (line && ((rt_after(line, "cgroup ") && strstr(line, "perf_event")) ||
                     (rt_after(line, "cgroup2 ") && !found)))
            found = path;
    }
    return found ? rt_system_open(AT_FDCWD, found, O_PATH | O_DIRECTORY) : -ENOENT;
}

static bool is_cgroup(int fd)
{
    struct statfs status;
    return fd >= 0 && fstatfs(fd, &status) == 0 &&
           (status.f_type == CGROUP_SUPER_MAGIC || status.f_type == CGROUP2_SUPER_MAGIC);
}

int rt_cgroup_open(const char *path, struct ringtail_error *error)
{
    if (path[0] == '/') {
        RT_SCOPED_CLOSE int fd = rt_system_open(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
        if (is_cgroup(fd))
            return rt_take_fd(&fd);
    }
    /* /proc/PID/cgroup writes a path in the hierarchy with a slash in front. */
    RT_SCOPED_CLOSE int hierarchy = open_hierarchy();
    if (hierarchy < 0)
        return rt_fail(error, hierarchy, "cannot find the cgroup '%s': no hierarchy is mounted",
                       path);
    const char *relative = path + strspn(path, "/");
    int fd = rt_system_open(hierarchy, *relative ? relative : ".", O_RDONLY | O_DIRECTORY);
    if (fd < 0)
        return rt_fail(error, fd, "cannot open the cgroup '%s': %s", path, rt_strerror(fd));
    return fd;
}

static int add_members(int cgroup_fd, const char *folder, rt_names *pending, rt_ints *pids)
{
    char path[PATH_MAX];
    RT_SCOPED(rt_names_free) rt_names entries = {0};
    RT_SCOPED_FREE char *members = NULL;
    snprintf(path, sizeof path, "%s/cgroup.procs", folder);
    int result = rt_folder_names(cgroup_fd, folder, &entries);
    if (result < 0)
        return result == -ENOTDIR || result == -ENOENT ? 0 : result;
    rt_file_read_at(cgroup_fd, path, &members);
    for (char *rest = members, *line; (line = strsep(&rest, "\n"));)
        if (*line)
            RT_TRY(rt_vector_push(pids, (int)strtol(line, NULL, 10)));
    rt_vector_each(entry, &entries)
        if (snprintf(path, sizeof path, "%s/%s", folder, *entry) < (int)sizeof path)
            RT_TRY(rt_names_add(pending, path, strlen(path)));
    return 0;
}

int rt_cgroup_processes(int cgroup_fd, rt_ints *pids)
{
    RT_SCOPED(rt_names_free) rt_names pending = {0};
    RT_TRY(rt_names_add(&pending, ".", 1));
    while (pending.count) {
        RT_SCOPED_FREE char *folder = pending.items[--pending.count];
        RT_TRY(add_members(cgroup_fd, folder, &pending, pids));
    }
    return 0;
}
