#include "push_labels.h"

#include <ctype.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "export/escape.h"

static int append(rt_bytes *bytes, const char *text)
{
    return rt_bytes_append(bytes, text, strlen(text));
}

/* Pyroscope refuses a value that is not UTF-8, and our own text has tabs and newlines. */
static int append_value(rt_bytes *bytes, const char *text)
{
    return rt_escape_append(bytes, text, RT_ESCAPE_TERMINAL);
}

static int append_word(rt_bytes *bytes, const char *text)
{
    for (; *text; text++)
        RT_TRY(rt_vector_push(bytes,
                              isalnum((unsigned char)*text) || strchr(".-", *text) ? *text : '_'));
    return 0;
}

static bool follows_command(const struct ringtail_session_options *target)
{
    return target->command && !target->cgroup && !target->pid_count && !target->tid_count &&
           !(target->flags & RINGTAIL_SESSION_MACHINE);
}

static int append_name(rt_bytes *bytes, const struct shipping_options *options,
                       const struct ringtail_session_options *target)
{
    const char *program = follows_command(target) ? basename(target->command[0]) : "";
    RT_TRY(options->service ? append(bytes, options->service)
                            : append_word(bytes, *program ? program : "ringtail"));
    const char *separator = "{";
    bool has_host = false;
    rt_vector_each(label, &options->labels) {
        has_host |= rt_after(*label, "host=") != NULL;
        RT_TRY(append(bytes, separator));
        RT_TRY(append_value(bytes, *label));
        separator = ",";
    }
    struct utsname system;
    if (!has_host) {
        RT_TRY(append(bytes, separator));
        RT_TRY(append(bytes, "host="));
        RT_TRY(append_word(bytes, uname(&system) == 0 ? system.nodename : "unknown"));
    }
    return append(bytes, "}\n");
}

/* That of the hierarchy with perf_event, as -G takes it. Without one, it is the unified one. */
static int append_cgroup(rt_bytes *bytes, int pid)
{
    RT_SCOPED_FREE char *text = NULL;
    RT_TRY(rt_file_read(&text, "/proc/%d/cgroup", pid));
    const char *unified = "";
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        const char *number = strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (line && strstr(controllers, "perf_event"))
            return append_value(bytes, line);
        unified = line && rt_equal(number, "0") ? line : unified;
    }
    return append_value(bytes, unified);
}

int label_gatherer_init(struct label_gatherer *gatherer, const struct shipping_options *options,
                        const struct ringtail_session_options *target)
{
    rt_bytes *start = &gatherer->start;
    RT_TRY(append_name(start, options, target));
    RT_TRY(append(start, "0\t\t"));
    /* A process starts in its parent's cgroup, and one that ends so soon has hardly moved. */
    if (follows_command(target) || target->pid_count == 1) {
        append_cgroup(start, target->pid_count ? target->pids[0] : getpid());
    } else if (target->cgroup) {
        const char *relative = rt_after(target->cgroup, "/sys/fs/cgroup/");
        relative = relative ? relative : target->cgroup;
        RT_TRY(append(start, *relative == '/' ? "" : "/"));
        RT_TRY(append_value(start, relative));
    }
    return append(start, "\n");
}

static int describe(rt_bytes *line, int pid)
{
    char number[16];
    RT_SCOPED_FREE char *name = NULL;
    RT_TRY(rt_file_read(&name, "/proc/%d/comm", pid));
    snprintf(number, sizeof number, "%d\t", pid);
    RT_TRY(append(line, number));
    RT_TRY(append_value(line, name));
    RT_TRY(append(line, "\t"));
    RT_TRY(append_cgroup(line, pid));
    return rt_bytes_append(line, "\n", sizeof "\n");
}

void label_gatherer_add(struct label_gatherer *gatherer, int pid)
{
    RT_SCOPED_VECTOR rt_bytes line = {0};
    char *old = rt_map_get_pointer(&gatherer->processes, (uint64_t)pid, 0);
    if (pid <= 0 || describe(&line, pid) < 0 ||
        rt_map_put(&gatherer->processes, (uint64_t)pid, 0, (uintptr_t)line.items) < 0)
        return;
    line.items = NULL;
    free(old);
}

char *label_gatherer_take(struct label_gatherer *gatherer)
{
    RT_SCOPED_VECTOR rt_bytes text = {0};
    int result = rt_bytes_append(&text, gatherer->start.items, gatherer->start.count);
    rt_map_each(entry, &gatherer->processes) {
        char *line = (char *)(uintptr_t)entry->value;
        result = result < 0 ? result : append(&text, line);
        free(line);
    }
    rt_map_free(&gatherer->processes);
    return result < 0 || rt_vector_push(&text, 0) < 0 ? NULL : (char *)RT_TAKE(text.items);
}

void label_gatherer_free(struct label_gatherer *gatherer)
{
    free(label_gatherer_take(gatherer));
    rt_vector_free(&gatherer->start);
}

/* Whether the user has given a label, which then stands for all samples. */
static bool has_label(const char *name, const char *start)
{
    for (const char *at = name; (at = strpbrk(at, "{,"));)
        if (rt_after(++at, start))
            return true;
    return false;
}

int push_labels_read(struct push_labels *labels, const char *text, const struct rt_profile *profile)
{
    *labels = (struct push_labels){profile, text ? strdup(text) : NULL};
    if (!labels->name)
        return -ENOMEM;
    char *rest = labels->name;
    strsep(&rest, "\n");
    labels->adds_process = !has_label(labels->name, "process=");
    labels->adds_cgroup = !has_label(labels->name, "cgroup=");
    for (char *line; (line = strsep(&rest, "\n"));) {
        const uint64_t pid = strtoull(strsep(&line, "\t"), NULL, 10);
        const char *name = strsep(&line, "\t");
        if (line)
            RT_TRY(rt_map_put(&labels->processes, pid, 0, (uintptr_t)name));
    }
    for (size_t i = 0; i < profile->threads.count; i++)
        if (profile->threads.items[i].pid == profile->threads.items[i].tid)
            RT_TRY(rt_map_put(&labels->main_threads, (uint64_t)profile->threads.items[i].pid, 0,
                              i + 1));
    return 0;
}

/* A main thread's own row has the name at the time of the sample, before or after an exec. */
static const char *process_of(struct push_labels *labels, uint32_t thread, const char *as_read)
{
    const struct rt_thread_row *row = &labels->profile->threads.items[thread];
    if (row->pid != row->tid && as_read)
        return as_read;
    const uint64_t main_thread = rt_map_get(&labels->main_threads, (uint64_t)row->pid, 0);
    thread = row->pid != row->tid && main_thread ? (uint32_t)main_thread - 1 : thread;
    labels->process.count = 0;
    return append_value(&labels->process, rt_profile_thread_name(labels->profile, thread)) < 0 ||
                   rt_vector_push(&labels->process, 0) < 0
               ? NULL
               : (const char *)labels->process.items;
}

const struct rt_label *push_labels_of_thread(void *context, uint32_t thread)
{
    struct push_labels *labels = context;
    const int pid = labels->profile->threads.items[thread].pid;
    const char *name = pid > 0 ? rt_map_get_pointer(&labels->processes, (uint64_t)pid, 0) : NULL;
    /* The cgroup follows the name. */
    const char *line = name ? name : rt_map_get_pointer(&labels->processes, 0, 0);
    labels->lent[0] = (struct rt_label){
        "process", labels->adds_process ? process_of(labels, thread, name) : NULL};
    labels->lent[1] =
        (struct rt_label){"cgroup", labels->adds_cgroup && line ? line + strlen(line) + 1 : NULL};
    return labels->lent;
}

void push_labels_free(struct push_labels *labels)
{
    free(RT_TAKE(labels->name));
    rt_map_free(&labels->processes);
    rt_map_free(&labels->main_threads);
    rt_vector_free(&labels->process);
}
