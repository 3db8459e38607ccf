/* What to count or sample, and one event on its own, without a session. */
#ifndef RINGTAIL_EVENT_H
#define RINGTAIL_EVENT_H

#include <ringtail/record.h>
#include <ringtail/ring.h>

#ifdef __cplusplus
extern "C" {
#endif

enum ringtail_event_flag {
    /* The kernel's callchain in each sample, optionally without one of its parts. */
    RINGTAIL_EVENT_CALLCHAIN = 1 << 0,
    RINGTAIL_EVENT_NO_USER_CALLCHAIN = 1 << 1,
    RINGTAIL_EVENT_NO_KERNEL_CALLCHAIN = 1 << 2,
    /* No callchain, user registers or user stack, whatever other code asks for this event. */
    RINGTAIL_EVENT_NO_STACK = 1 << 3,
    /* What is neither counted nor sampled. */
    RINGTAIL_EVENT_NO_USER = 1 << 4,
    RINGTAIL_EVENT_NO_KERNEL = 1 << 5,
    RINGTAIL_EVENT_NO_HYPERVISOR = 1 << 6,
    RINGTAIL_EVENT_NO_IDLE = 1 << 7,
    /* In a session: everything on every CPU, whatever the target. BPF output always is. */
    RINGTAIL_EVENT_ALL_CPUS = 1 << 8,
    /* In a session: counted in a group led by the nearest earlier event that is no follower. */
    RINGTAIL_EVENT_FOLLOWER = 1 << 9,
    /* In a session: counted and never sampled. */
    RINGTAIL_EVENT_COUNT_ONLY = 1 << 10,
};

/* Records other than samples. With names or mappings the kernel also sends forks and exits. */
enum ringtail_side_band {
    RINGTAIL_SIDE_BAND_NAMES = 1 << 0, /* thread names and exec */
    RINGTAIL_SIDE_BAND_TASKS = 1 << 1, /* fork and exit */
    RINGTAIL_SIDE_BAND_MAPPINGS = 1 << 2,
    RINGTAIL_SIDE_BAND_DATA_MAPPINGS = 1 << 3, /* all mappings, not only executable ones */
    RINGTAIL_SIDE_BAND_BUILD_IDS = 1 << 4,     /* in mappings, in place of device and inode */
    RINGTAIL_SIDE_BAND_SWITCHES = 1 << 5,
    RINGTAIL_SIDE_BAND_NAMESPACES = 1 << 6,
    RINGTAIL_SIDE_BAND_CGROUPS = 1 << 7,
    RINGTAIL_SIDE_BAND_KERNEL_SYMBOLS = 1 << 8, /* and BPF programs */
};

struct ringtail_event_options {
    size_t size;
    /*
     * As in perf: "cycles:u", "L1-dcache-load-misses", "r1a8", "cpu/event=0x3c/", "page-faults",
     * "sched:sched_switch", "mem:0x1000/8:w", "{cpu-clock,page-faults}". Also "kprobe:FUNCTION",
     * "uprobe:PATH:OFFSET", and "kretprobe:" and "uretprobe:". NULL means "cpu-clock".
     */
    const char *name;
    /*
     * For anything that the other fields cannot say: they are applied on top of it. With a name,
     * that says what the event is; without, the attr's type and config do. The library sets the
     * attr's clock, inheritance, wake-up, direction and enabled state itself.
     */
    const struct perf_event_attr *attr;
    /* A tracepoint or probe filter, such as "fd == 3". If the kernel refuses it, set-up fails. */
    const char *filter;
    /*
     * Samples a second, or events a sample; at most one. With neither, an event on its own only
     * counts, and one in a session samples every hit of a tracepoint, probe, breakpoint or BPF
     * output, and anything else 999 times a second.
     */
    uint64_t frequency;
    uint64_t period;
    /*
     * More PERF_SAMPLE_* bits, such as PERF_SAMPLE_RAW for a tracepoint's fields. Every sample has
     * its instruction pointer, thread and time, a leader's has its group's values, and BPF output
     * has its data.
     */
    uint64_t sample_fields;
    /* A mask of registers, numbered as in <asm/perf_regs.h>. */
    uint64_t user_registers;
    /* Bytes of user stack to copy: at most 65,528, rounded up to 8. */
    uint32_t user_stack_size;
    /* 0 to 3, as the "p" modifiers. */
    uint32_t precise_ip;
    uint32_t flags;     /* enum ringtail_event_flag */
    uint32_t side_band; /* enum ringtail_side_band; a session collects what any event asks for */
    /* In a session: gets this event's records in place of the callback of the read. */
    ringtail_record_callback *callback;
    void *context;
};

/* What the library did instead of what was wanted. Each can be turned off in `no_fallbacks`. */
enum ringtail_fallback {
    RINGTAIL_FALLBACK_CPU_CLOCK = 1 << 0,        /* there is no cycle counter */
    RINGTAIL_FALLBACK_USER_ONLY = 1 << 1,        /* not allowed to see the kernel */
    RINGTAIL_FALLBACK_FOLLOW_THREADS = 1 << 2,   /* no threads-only inheritance in this kernel */
    RINGTAIL_FALLBACK_NO_CGROUP_ID = 1 << 3,     /* none in this kernel */
    RINGTAIL_FALLBACK_NO_BUILD_ID = 1 << 4,      /* likewise */
    RINGTAIL_FALLBACK_NO_LOST_COUNT = 1 << 5,    /* likewise */
    RINGTAIL_FALLBACK_NO_GROUP_VALUES = 1 << 6,  /* not with inheritance in this kernel */
    RINGTAIL_FALLBACK_NO_GUESTS = 1 << 7,        /* the PMU cannot count guests */
    RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT = 1 << 8, /* raised, as RINGTAIL_OPEN_RAISE_LIMIT allows */
    RINGTAIL_FALLBACK_SMALLER_RINGS = 1 << 9,    /* to fit the limit on locked memory */
};

/*
 * For one fallback bit: a lasting name, such as "user-only", and a sentence that says what it costs
 * and how to avoid it. Static strings, or NULL for an unknown bit. Any thread.
 */
RINGTAIL_API const char *ringtail_fallback_name(uint32_t fallback);
RINGTAIL_API const char *ringtail_fallback_describe(uint32_t fallback);

/* Who else is watched, of those that a watched thread starts. */
enum ringtail_inherit {
    RINGTAIL_INHERIT_DEFAULT, /* NONE for an event on its own and for single threads, else ALL */
    RINGTAIL_INHERIT_NONE,
    RINGTAIL_INHERIT_THREADS,
    RINGTAIL_INHERIT_ALL, /* threads and child processes */
};

/* Hardware events accept only the first two. */
enum ringtail_clock {
    RINGTAIL_CLOCK_MONOTONIC,
    RINGTAIL_CLOCK_MONOTONIC_RAW,
    RINGTAIL_CLOCK_BOOTTIME,
    RINGTAIL_CLOCK_REALTIME,
    RINGTAIL_CLOCK_TAI,
};

/* Flags of ringtail_open_options and ringtail_session_options. */
enum ringtail_open_flag {
    /* Start at the target's next exec. A session does so by itself for a command. */
    RINGTAIL_OPEN_ENABLE_AT_EXEC = 1 << 0,
    /* A flight recorder: new records replace the oldest, and reading needs a pause. */
    RINGTAIL_OPEN_OVERWRITE = 1 << 1,
    /* Out of descriptors, the library may raise the process's soft limit to the hard one. */
    RINGTAIL_OPEN_RAISE_LIMIT = 1 << 2,
};

struct ringtail_event;

struct ringtail_open_options {
    size_t size;
    /* Join this event's group. It must stay open for as long as the follower is. */
    const struct ringtail_event *leader;
    /* Wake a poll when the ring holds this many bytes. 0 means half the ring. */
    uint64_t wakeup_bytes;
    uint32_t inherit;      /* enum ringtail_inherit */
    uint32_t clock;        /* enum ringtail_clock */
    uint32_t flags;        /* enum ringtail_open_flag */
    uint32_t no_fallbacks; /* enum ringtail_fallback; ~0u turns all off */
};

/*
 * Opens an event, or the group that a name in braces gives, disabled. As in perf_event_open(2),
 * `pid` is a thread, 0 for the calling one or -1 for all, and `cpu` is a CPU or -1 for any.
 * Either options may be NULL. In a group, `options` describes the leader; followers only count.
 *
 * The caller closes the event. Fails with -EINVAL for bad options or a refused filter, -ENOENT for
 * an unknown name, -ENODEV for a CPU that is not online, or the kernel's errno.
 */
RINGTAIL_API int ringtail_event_open(const struct ringtail_event_options *options, int pid, int cpu,
                                     const struct ringtail_open_options *how,
                                     struct ringtail_event **event, struct ringtail_error *error);

/* Closes the event, and removes a probe that was defined for it. Free its ring first. */
RINGTAIL_API void ringtail_event_close(struct ringtail_event *event);

/* On a leader, these act on its whole group. They fail with the kernel's errno. */
RINGTAIL_API int ringtail_event_enable(struct ringtail_event *event);
RINGTAIL_API int ringtail_event_disable(struct ringtail_event *event);
/* Sets the counts to 0. The enabled and running times go on. */
RINGTAIL_API int ringtail_event_reset(struct ringtail_event *event);

/* Reads this event's own count. Fails with the kernel's errno. */
RINGTAIL_API int ringtail_event_read(struct ringtail_event *event, struct ringtail_count *count);

/*
 * Reads the event's whole group at one instant: the leader, then the followers in the order of
 * their opening. `*values` is lent until the event's next call. Fails with the kernel's errno.
 */
RINGTAIL_API int ringtail_event_read_group(struct ringtail_event *event,
                                           const struct ringtail_values **values);

/* Sets a filter. Fails with the kernel's errno: it refuses a second one. */
RINGTAIL_API int ringtail_event_filter(struct ringtail_event *event, const char *filter,
                                       struct ringtail_error *error);

/*
 * Maps the event's ring. `bytes` rounds up to a power of two of pages; 0 gives room for at least 32
 * samples. The caller frees the ring. Fails with -EINVAL if it would be smaller than one record or
 * not larger than the wake-up mark, or if the event is inherited and on any CPU; with -EOVERFLOW;
 * or with -EPERM at the limit on locked memory.
 */
RINGTAIL_API int ringtail_event_map(struct ringtail_event *event, size_t bytes,
                                    struct ringtail_ring **ring, struct ringtail_error *error);

/*
 * Sends the event's records to the mapped ring of `owner`. Do so before enabling it: earlier
 * records vanish uncounted. Fails with -EXDEV across CPUs, or the kernel's errno.
 */
RINGTAIL_API int ringtail_event_redirect(struct ringtail_event *event,
                                         const struct ringtail_event *owner,
                                         struct ringtail_error *error);

struct ringtail_event_info {
    const char *name;
    /* What the kernel accepted, after any fallback. With `id`, it is what a decoder needs. */
    const struct perf_event_attr *attr;
    uint64_t id;
    /* The event keeps its descriptor: poll it, but do not close it. */
    int fd;
    uint32_t fallbacks; /* enum ringtail_fallback */
};

/* Describes the event. The result is lent until the event is closed. */
RINGTAIL_API const struct ringtail_event_info *
ringtail_event_info(const struct ringtail_event *event);

#ifdef __cplusplus
}
#endif

#endif
