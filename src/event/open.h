/* Opening an event at one place, and reading it. */
#pragma once

#include "event/fallback.h"

struct rt_place {
    /* A thread, -1 for all, or with `cgroup` a cgroup's descriptor. */
    int pid;
    int cpu;
    bool cgroup;
    /* -1, or the event whose group this one joins, or to whose ring it writes. At most one. */
    int leader_fd;
    int output_fd;
    bool enable_at_exec;
};

static inline struct rt_place rt_place_at(int pid, int cpu)
{
    return (struct rt_place){.pid = pid, .cpu = cpu, .leader_fd = -1, .output_fd = -1};
}

/*
 * Gives the descriptor of the event, filtered, and disabled unless it follows a leader. The first
 * success settles which fallbacks `spec` has.
 */
int rt_spec_open(struct rt_spec *spec, const struct rt_place *place, struct rt_policy *policy,
                 uint64_t *id, struct ringtail_error *error);

int rt_filter_set(int fd, const char *name, const char *filter, struct ringtail_error *error);

/* Reads an event's values into `buffer`, which grows as needed. */
int rt_values_read(int fd, uint64_t format, rt_bytes *buffer, struct ringtail_values *values);
/* Reads the one value that belongs to the event with this id. */
int rt_count_read(int fd, uint64_t format, uint64_t id, rt_bytes *buffer,
                  struct ringtail_count *count);

/* Says why the kernel refused `attr` at `place`, and what would help. Gives `code`. */
int rt_open_explain(const struct rt_spec *spec, const struct perf_event_attr *attr,
                    const struct rt_place *place, int code, struct ringtail_error *error);
/* Adds the limits on locked memory to an error from mapping a ring, if they are its cause. */
int rt_map_explain(int code, struct ringtail_error *error);
/* Writes "NAME for pid 7 on CPU 1". */
void rt_place_format(const char *name, const struct rt_place *place, char *text, size_t size);
