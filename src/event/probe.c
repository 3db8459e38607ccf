#include "event/probe.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "event/pmu.h"
#include "event/tracefs.h"

/* Our definitions are in the group ringtail_PID, so that those of a killed process can be found. */
#define GROUP_PREFIX "ringtail_"

static const struct form {
    const char *prefix;
    bool user;
    bool on_return;
} forms[] = {
    {"kprobe:", false, false},
    {"kretprobe:", false, true},
    {"uprobe:", true, false},
    {"uretprobe:", true, true},
};

static const struct form *form_of(const char *name)
{
    for (size_t i = 0; i < RT_COUNT(forms); i++)
        if (rt_after(name, forms[i].prefix))
            return &forms[i];
    return NULL;
}

bool rt_probe_is_name(const char *name)
{
    return form_of(name);
}

static const char *kind_of(const struct rt_probe *probe)
{
    return probe->user ? "uprobe" : "kprobe";
}

int rt_probe_parse(const char *name, struct rt_probe *probe, struct ringtail_error *error)
{
    const struct form *form = form_of(name);
    *probe = (struct rt_probe){.user = form->user, .on_return = form->on_return};
    RT_SCOPED_FREE char *target = strdup(name + strlen(form->prefix));
    if (!target)
        return rt_fail_memory(error);
    char *separator = strrchr(target, form->user ? ':' : '+');
    bool valid = separator ? rt_parse_number(separator + 1, &probe->offset) : !form->user;
    if (separator)
        *separator = '\0';
    if (!valid || !*target || (!form->user && strpbrk(target, " \t\n")))
        return rt_fail(error, -EINVAL, "'%s' is not of the form %s%s", name, form->prefix,
                       form->user ? "PATH:OFFSET" : "FUNCTION[+OFFSET]");
    probe->target = form->user ? realpath(target, NULL) : RT_TAKE(target);
    if (!probe->target) {
        int code = rt_errno();
        return rt_fail(error, code, "cannot probe %s: %s", target, rt_strerror(code));
    }
    return 0;
}

static int write_line(int fd, const char *line)
{
    return rt_file_write_all(fd, line, strlen(line));
}

static int undefine(int fd, const char *definition)
{
    char line[160];
    snprintf(line, sizeof line, "-:%s\n", definition);
    return write_line(fd, line);
}

/* A zombie still takes signals. */
static bool has_ended(long pid)
{
    RT_SCOPED_FREE char *status = NULL;
    if (kill((pid_t)pid, 0) < 0)
        return errno == ESRCH;
    return rt_file_read(&status, "/proc/%ld/status", pid) == 0 && strstr(status, "\nState:\tZ");
}

/* The kernel refuses to remove a probe in use, so one from another pid namespace is safe. */
static void remove_orphans(int root, const char *file)
{
    RT_SCOPED_FREE char *defined = NULL;
    if (rt_file_read_at(root, file, &defined) < 0)
        return;
    for (char *rest = defined, *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");
        const char *definition = strsep(&line, " ");
        const char *owner = definition ? rt_after(definition, GROUP_PREFIX) : NULL;
        long pid = owner ? strtol(owner, NULL, 10) : 0;
        if (pid <= 0 || !has_ended(pid))
            continue;
        RT_SCOPED_CLOSE int fd = rt_system_open(root, file, O_WRONLY | O_APPEND);
        if (fd >= 0)
            undefine(fd, definition);
    }
}

void rt_probe_remove_orphans(void)
{
    RT_SCOPED_CLOSE int root = rt_tracefs_open(NULL);
    if (root < 0)
        return;
    remove_orphans(root, "kprobe_events");
    remove_orphans(root, "uprobe_events");
}

static int write_definition(const struct rt_probe *probe, const char *definition, int fd)
{
    /* A line in tracefs cannot quote a path, so one with a space or a "#" goes by a descriptor. */
    RT_SCOPED_CLOSE int file = -1;
    char alias[32];
    const char *target = probe->target;
    if (probe->user && strpbrk(target, " \t\n#")) {
        file = rt_system_open(AT_FDCWD, target, O_PATH);
        RT_TRY(file);
        snprintf(alias, sizeof alias, "/proc/self/fd/%d", file);
        target = alias;
    }
    char offset[24] = "";
    if (probe->user || probe->offset)
        snprintf(offset, sizeof offset, "%c0x%" PRIx64, probe->user ? ':' : '+', probe->offset);
    char *line;
    if (asprintf(&line, "%c:%s %s%s\n", probe->on_return ? 'r' : 'p', definition, target, offset) <
        0)
        return -ENOMEM;
    int result = write_line(fd, line);
    free(line);
    return result;
}

/* -1 if it cannot be told. The names are there even where the addresses are hidden. */
static int count_kernel_symbols(const char *name)
{
    RT_SCOPED_FREE char *symbols = NULL;
    if (rt_file_read(&symbols, "/proc/kallsyms") < 0)
        return -1;
    int count = 0;
    const size_t length = strlen(name);
    for (const char *at = symbols; (at = strstr(at, name)); at += length)
        count += at > symbols && at[-1] == ' ' && strchr("\t\n", at[length]);
    return count;
}

/* Linux 6.12 answers EINVAL for a name that is unknown, and for one that is ambiguous. */
static const char *cause_of_refusal(const struct rt_probe *probe, int code)
{
    uint64_t address;
    if (probe->user || rt_parse_number(probe->target, &address))
        return rt_strerror(code);
    int count =
        code == -EINVAL || code == -EADDRNOTAVAIL ? count_kernel_symbols(probe->target) : -1;
    if (code == -ENOENT || count == 0)
        return "it has no such function";
    return count > 1 ? "it has several functions of that name" : rt_strerror(code);
}

/* Being able to read tracefs is not enough for a probe, so the remedy for that does not apply. */
static int advise(const struct rt_probe *probe, int code, struct ringtail_error *error)
{
    if (code == -EOPNOTSUPP)
        rt_error_remedy(error, "Use one with CONFIG_%cPROBE_EVENTS.", probe->user ? 'U' : 'K');
    else if (code == -EACCES || code == -EPERM || code == -ENOENT)
        rt_error_remedy(error, "Defining a probe needs root; in a container, CAP_SYS_ADMIN too.");
    return code;
}

static int define_in_tracefs(struct rt_probe *probe, struct perf_event_attr *attr,
                             struct ringtail_error *error)
{
    RT_SCOPED_CLOSE int root = rt_tracefs_open(error);
    if (root < 0)
        return advise(probe, root, error);
    const char *file = probe->user ? "uprobe_events" : "kprobe_events";
    /* O_TRUNC would remove everyone's probes. */
    RT_SCOPED_CLOSE int fd = rt_system_open(root, file, O_WRONLY | O_APPEND);
    if (fd == -ENOENT)
        rt_error_set(error, -EOPNOTSUPP, "this kernel was built without %s events", kind_of(probe));
    else if (fd < 0)
        rt_error_set(error, fd, "cannot define a %s in tracefs: %s", kind_of(probe),
                     rt_strerror(fd));
    if (fd < 0)
        return advise(probe, fd == -ENOENT ? -EOPNOTSUPP : fd, error);
    remove_orphans(root, file);

    char group[24];
    char event[32];
    char definition[sizeof probe->definition];
    snprintf(group, sizeof group, GROUP_PREFIX "%d", (int)getpid());
    snprintf(event, sizeof event, "p%x_%" PRIx64, fd, rt_system_now(CLOCK_MONOTONIC));
    snprintf(definition, sizeof definition, "%s/%s", group, event);
    int result = write_definition(probe, definition, fd);
    if (result < 0)
        return rt_fail(error, result, "the kernel refuses a %s on %s: %s", kind_of(probe),
                       probe->target, cause_of_refusal(probe, result));
    memcpy(probe->definition, definition, sizeof definition);
    probe->definitions_fd = rt_take_fd(&fd);
    uint64_t id;
    RT_TRY(rt_tracefs_id(group, event, &id, error));
    attr->type = PERF_TYPE_TRACEPOINT;
    attr->config = id;
    return 0;
}

static bool use_pmu(const struct rt_probe *probe, struct perf_event_attr *attr)
{
    RT_SCOPED_FREE char *type = NULL;
    uint64_t number;
    if (rt_file_read(&type, RT_PMU_FOLDER "/%s/type", kind_of(probe)) < 0 ||
        !rt_parse_number(type, &number))
        return false;
    attr->type = (uint32_t)number;
    attr->config = probe->on_return;
    attr->config1 = (uintptr_t)probe->target;
    attr->config2 = probe->offset;
    if (!probe->user && rt_parse_number(probe->target, &number)) {
        attr->config1 = 0;
        attr->config2 += number;
    }
    return true;
}

int rt_probe_prepare(struct rt_probe *probe, struct perf_event_attr *attr,
                     struct ringtail_error *error)
{
    if (!probe->target || probe->prepared)
        return 0;
    /*
     * The probe PMUs leave nothing behind, but take the target as a pointer into our memory. An
     * inheriting event reads that pointer again in the target's fork, which then fails with EFAULT.
     */
    if (attr->inherit || !use_pmu(probe, attr))
        RT_TRY(define_in_tracefs(probe, attr, error));
    probe->prepared = true;
    return 0;
}

int rt_probe_check_inheritance(const struct perf_event_attr *attr, const char *name,
                               struct ringtail_error *error)
{
    if (!attr->inherit || !attr->config1 || attr->type < PERF_TYPE_MAX ||
        (attr->type != rt_file_number(RT_PMU_FOLDER "/uprobe/type", -1) &&
         attr->type != rt_file_number(RT_PMU_FOLDER "/kprobe/type", -1)))
        return 0;
    rt_error_set(error, -EINVAL, "%s is on a probe PMU: if inherited, the target's fork would fail",
                 name);
    rt_error_remedy(error, "Name it as uprobe:PATH:OFFSET or kprobe:FUNCTION instead.");
    return -EINVAL;
}

void rt_probe_free(struct rt_probe *probe)
{
    if (probe->definition[0]) {
        /* A thread that is exiting, or a child before its exec, holds the event for a moment more.
         */
        for (long nap_ms = 1;
             undefine(probe->definitions_fd, probe->definition) == -EBUSY && nap_ms <= 128;
             nap_ms *= 2)
            nanosleep(&(struct timespec){.tv_nsec = nap_ms * (long)RT_MILLISECOND}, NULL);
        rt_close(&probe->definitions_fd);
    }
    free(probe->target);
    *probe = (struct rt_probe){0};
}
