/* kprobes and uprobes. */
#pragma once

#include <ringtail/common.h>

struct perf_event_attr;

struct rt_probe {
    /* A kernel function or address, or a file's absolute path. NULL if the event is no probe. */
    char *target;
    uint64_t offset;
    bool user;
    bool on_return;
    /* The attr names the probe. */
    bool prepared;
    /* "GROUP/EVENT" if it is defined in tracefs, and then the file from which to remove it. */
    char definition[64];
    int definitions_fd;
};

/* Whether `name` starts with "kprobe:", "kretprobe:", "uprobe:" or "uretprobe:". */
bool rt_probe_is_name(const char *name);
int rt_probe_parse(const char *name, struct rt_probe *probe, struct ringtail_error *error);

/* Makes `attr` name the probe, and defines it in tracefs if need be. Does nothing a second time. */
int rt_probe_prepare(struct rt_probe *probe, struct perf_event_attr *attr,
                     struct ringtail_error *error);

/* Refuses an attr that names a probe PMU by itself and is inherited. */
int rt_probe_check_inheritance(const struct perf_event_attr *attr, const char *name,
                               struct ringtail_error *error);

/* Removes what processes that were killed have left defined, as far as this one may. */
void rt_probe_remove_orphans(void);

/* Removes the definition. Every descriptor of the event must be closed. */
void rt_probe_free(struct rt_probe *probe);
