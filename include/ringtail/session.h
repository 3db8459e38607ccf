/* Several events on a target, with one ring per CPU, time order and exact loss counts. */
#ifndef RINGTAIL_SESSION_H
#define RINGTAIL_SESSION_H

#include <ringtail/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A list of events, which separate pieces of code can read, add to and change. */
struct ringtail_config;

/* Makes an empty configuration. The caller frees it. Fails with -ENOMEM. */
RINGTAIL_API int ringtail_config_create(struct ringtail_config **config);

RINGTAIL_API void ringtail_config_free(struct ringtail_config *config);

/*
 * Appends a copy of `options`, which may be NULL, and returns its index. A name may give several
 * events, as "a,b", "{leader,follower}" and "sched:sched_wak*" do: each gets its own entry, and the
 * index is that of the first. Followers take only the excluded levels from `options`.
 *
 * Fails with -EINVAL for bad options, or -ENOENT for an unknown name, and then adds nothing.
 */
RINGTAIL_API int ringtail_config_add(struct ringtail_config *config,
                                     const struct ringtail_event_options *options,
                                     struct ringtail_error *error);

RINGTAIL_API size_t ringtail_config_count(const struct ringtail_config *config);

/*
 * Fills `options` with entry `index`. Its strings and attr are lent until that entry is set or the
 * configuration freed. Fails with -ERANGE past the last.
 */
RINGTAIL_API int ringtail_config_get(const struct ringtail_config *config, size_t index,
                                     struct ringtail_event_options *options);

/* Replaces entry `index` with one event. Fails as ringtail_config_add() does, or with -ERANGE. */
RINGTAIL_API int ringtail_config_set(struct ringtail_config *config, size_t index,
                                     const struct ringtail_event_options *options,
                                     struct ringtail_error *error);

/* Flags of ringtail_session_options, beside those of enum ringtail_open_flag. */
enum ringtail_session_flag {
    /* The target is everything that runs: on `cpus` if given, else on the whole machine. */
    RINGTAIL_SESSION_MACHINE = 1 << 16,
    /* Only side-band records flow until ringtail_session_resume(). */
    RINGTAIL_SESSION_PAUSED = 1 << 17,
    /*
     * Stop other processes while attaching to them, and always resume them. No thread is then
     * attached twice, which makes counts exact too, but their system calls may return EINTR.
     */
    RINGTAIL_SESSION_STOP_TO_ATTACH = 1 << 18,
};

/*
 * The target is the processes and threads listed, or the cgroup, or the machine. With none of
 * these it is the command, and with no command either, the calling process.
 */
struct ringtail_session_options {
    size_t size;
    /*
     * A program and its arguments, ending in NULL, found as by execvp(3). It is held before its
     * exec until the session starts, and the session ends when it does, whatever the target.
     */
    const char *const *command;
    /* Processes, with all their threads; 0 is the calling one. */
    const int *pids;
    size_t pid_count;
    /* Single threads; 0 is the calling one. */
    const int *tids;
    size_t tid_count;
    /* A cgroup's directory: absolute, or relative to the hierarchy that has perf_event. */
    const char *cgroup;
    /* Watch the target only on these CPUs, such as "0,4-7". Side-band records come from all. */
    const char *cpus;
    /* Each ring's size, rounded up to a power of two of pages. 0 holds at least 32 samples. */
    uint64_t ring_bytes;
    /* Wake the reader when a ring holds this many bytes; below the ring's size. 0 means half. */
    uint64_t wakeup_bytes;
    /* How long a record is held back for older ones from other rings. 0 means 1 ms. */
    uint64_t order_margin_ns;
    /* The longest that records wait in a ring below the wake-up mark. 0 means 100 ms. */
    uint64_t tick_ns;
    uint32_t inherit;      /* enum ringtail_inherit */
    uint32_t clock;        /* enum ringtail_clock */
    uint32_t flags;        /* enum ringtail_session_flag and enum ringtail_open_flag */
    uint32_t no_fallbacks; /* enum ringtail_fallback; ~0u turns all off */
};

/*
 * The thread that opens a session owns its rings, and must outlive it. One thread at a time makes
 * the calls below, except where a comment says otherwise.
 */
struct ringtail_session;

/*
 * Prepares everything, and collects nothing yet. Events keep their indexes from `config`, which the
 * session does not keep; NULL means "cpu-clock" alone. `options` may be NULL.
 *
 * The caller closes the session. Fails with -EINVAL for bad options or a refused filter, -ESRCH for
 * a target that does not exist, -ENODEV for a CPU that is not online, or the kernel's errno. The
 * command has then not run.
 */
RINGTAIL_API int ringtail_session_open(const struct ringtail_config *config,
                                       const struct ringtail_session_options *options,
                                       struct ringtail_session **session,
                                       struct ringtail_error *error);

/*
 * Starts the events and lets the command run. If its exec fails, this fails with that errno, and
 * ringtail_session_stats() has the shell's exit status for it: 127 or 126. -EALREADY if repeated.
 */
RINGTAIL_API int ringtail_session_start(struct ringtail_session *session,
                                        struct ringtail_error *error);

/*
 * Stops and restarts the events; side-band records go on. In an overwrite session, a pause makes
 * the newest records readable, and must not come from a callback (-EBUSY). Both fail with -EINVAL
 * unless the session is running. In rare cases a thread that is started during the call keeps the
 * old state until the next call, and so do the threads that it starts.
 */
RINGTAIL_API int ringtail_session_pause(struct ringtail_session *session);
RINGTAIL_API int ringtail_session_resume(struct ringtail_session *session);

/* True after a pause, or an opening with RINGTAIL_SESSION_PAUSED, until it is resumed. */
RINGTAIL_API bool ringtail_session_paused(const struct ringtail_session *session);

/*
 * Ends collection for good, as happens by itself when the command, or else every process and thread
 * of the target, has exited. What the rings hold can still be read. Fails with the kernel's errno.
 */
RINGTAIL_API int ringtail_session_stop(struct ringtail_session *session);

/* True once the session has stopped and every record has been delivered. */
RINGTAIL_API bool ringtail_session_finished(const struct ringtail_session *session);

/*
 * Releases everything. A command that never started is ended. One that still runs is left running,
 * and is the caller's child to wait for.
 */
RINGTAIL_API void ringtail_session_close(struct ringtail_session *session);

/*
 * Waits until there is something to do, for at most `timeout_ms` (-1: no limit but the tick), then
 * delivers the records of all rings in time order. A signal ends the wait early. Records go to
 * their event's callback, or else to `callback`, which may be NULL. A callback may call any
 * function of the session but those that read or close it.
 *
 * Returns the number of records delivered, which may be 0, or a negative errno: a callback's own,
 * or -EBUSY if called from a callback.
 */
RINGTAIL_API int ringtail_session_poll(struct ringtail_session *session, int timeout_ms,
                                       ringtail_record_callback *callback, void *context,
                                       struct ringtail_error *error);

/*
 * Delivers what one CPU's ring holds, in ring order, without waiting. Each CPU may be drained by
 * its own thread, at the same time as the others and as any call but poll and close. Its callbacks
 * must not call the session.
 *
 * RINGTAIL_NO_CPU drains the synthetic records and the caller's own, and does the session's upkeep,
 * such as noticing exits: a program that does not poll calls it about once a tick, on the thread
 * that makes the other calls. Returns as ringtail_session_poll() does; -ENODEV for an unknown CPU.
 */
RINGTAIL_API int ringtail_session_drain(struct ringtail_session *session, int cpu,
                                        ringtail_record_callback *callback, void *context,
                                        struct ringtail_error *error);

/*
 * A descriptor for an event loop, readable when ringtail_session_poll() has something to do. Call
 * that with a timeout of 0. The session keeps the descriptor.
 */
RINGTAIL_API int ringtail_session_fd(const struct ringtail_session *session);

/*
 * Stores the numbers of the CPUs that have a ring, in rising order, as far as `capacity` allows,
 * and returns how many there are. A CPU that comes online joins them.
 */
RINGTAIL_API size_t ringtail_session_cpus(const struct ringtail_session *session, int *cpus,
                                          size_t capacity);

/*
 * A descriptor that is readable each time that CPU's ring passes the wake-up mark. Poll it with a
 * timeout, and drain either way. The session keeps it. Fails with -ENODEV for an unknown CPU.
 */
RINGTAIL_API int ringtail_session_cpu_fd(const struct ringtail_session *session, int cpu);

/*
 * The descriptor of a CPU-wide event on one CPU: for BPF output, the value to store at that CPU's
 * index in a BPF_MAP_TYPE_PERF_EVENT_ARRAY. The session keeps it, and replaces it when the CPU
 * returns from being offline (see `cpu_restarts`). Fails with -ENOENT if there is none.
 */
RINGTAIL_API int ringtail_session_event_fd(const struct ringtail_session *session, size_t event,
                                           int cpu);

/*
 * Adds events as ringtail_config_add() does, and returns the index of the first. They start at once
 * if the session is running. Fails as ringtail_session_open() does, and then adds nothing; also
 * with -EINVAL for a follower of an earlier event, or side-band records that are not yet collected.
 */
RINGTAIL_API int ringtail_session_add_event(struct ringtail_session *session,
                                            const struct ringtail_event_options *options,
                                            struct ringtail_error *error);

/*
 * Adds a process, with all its threads, to the target. For a cgroup or the machine, it only
 * describes the process again. Fails as ringtail_session_open() does, and then adds nothing.
 */
RINGTAIL_API int ringtail_session_add_process(struct ringtail_session *session, int pid,
                                              struct ringtail_error *error);

/*
 * Stores the ids of the threads that the session attached to, as far as `capacity` allows, and
 * returns how many there are. Threads that inherited the events are not among them, and those
 * that have exited since may be.
 */
RINGTAIL_API size_t ringtail_session_threads(const struct ringtail_session *session, int *tids,
                                             size_t capacity);

/* The time on the session's clock, in nanoseconds. Any thread. */
RINGTAIL_API uint64_t ringtail_session_now(const struct ringtail_session *session);

/*
 * Puts a record into the stream, stamped with the time and the calling thread. `type` is one of
 * your own, from RINGTAIL_FIRST_USER_TYPE up, or a PERF_RECORD_* type other than a sample, with
 * the kernel's layout. One thread at a time may write, at the same time as any call but close.
 * Fails as ringtail_ring_write() does, with -EINVAL for any other type, or with -EPIPE once the
 * session has stopped.
 */
RINGTAIL_API int ringtail_session_write(struct ringtail_session *session, uint32_t type,
                                        uint16_t misc, const void *payload, size_t size);

struct ringtail_session_stats {
    size_t size;
    uint64_t event_count;
    uint64_t delivered;
    /*
     * Every record that was produced and did not fit a ring, or that the hardware dropped.
     *
     * The kernel keeps no count before Linux 6.0, and hides that of an inherited group. The total
     * is then complete only once the session has finished, and its split among events is an
     * estimate. To learn it, the last reads move the calling thread to each CPU whose ring was
     * nearly full, and then restore its affinity. A CPU that the thread may not use keeps its last
     * loss untold.
     */
    uint64_t lost;
    /* The parts of `lost` that are side-band records, and the caller's own. */
    uint64_t lost_side_band;
    uint64_t lost_written;
    /* Delivered, but after a newer record. */
    uint64_t late;
    /* Passed over: not decodable; of no known event; a copy, from a thread attached twice. */
    uint64_t malformed;
    uint64_t unknown;
    uint64_t duplicates;
    /* How often the kernel stopped an event for sampling too fast. */
    uint64_t throttles;
    /* Processes whose mappings could not be read from /proc. */
    uint64_t undescribed;
    /* Attaches that gave up rescanning because new threads kept appearing. */
    uint64_t unsettled_attaches;
    /* How often a CPU came online and its events were opened. */
    uint64_t cpu_restarts;
    uint64_t ring_bytes;
    uint32_t fallbacks; /* enum ringtail_fallback */
    /* 0 without a command. */
    int32_t command_pid;
    /* As from waitpid(2); -1 until the command has ended, or if other code waited for it. */
    int32_t command_status;
};

/* Fills `stats`, which is final once the session has finished. Fails with the kernel's errno. */
RINGTAIL_API int ringtail_session_stats(struct ringtail_session *session,
                                        struct ringtail_session_stats *stats);

struct ringtail_event_stats {
    size_t size;
    /* What the kernel accepted, after any fallback. Both are lent until the session is closed. */
    const char *name;
    const struct perf_event_attr *attr;
    /* Samples delivered, and their periods added up. */
    uint64_t samples;
    uint64_t sampled;
    /* Produced = samples + lost + duplicates. */
    uint64_t lost;
    uint64_t duplicates;
    uint64_t throttles;
    /* The count over the whole target. A thread that was attached twice counts twice. */
    uint64_t count;
    /* As ringtail_count.scaled. An event opened per thread and CPU cannot be scaled, and is not. */
    uint64_t scaled;
    uint64_t enabled_ns;
    uint64_t running_ns;
    /* The part of a sampled event's count that no delivered sample stands for. */
    uint64_t unsampled;
    uint32_t fallbacks; /* enum ringtail_fallback */
};

/* Fills `stats` for one event. Fails with -ERANGE past the last, or the kernel's errno. */
RINGTAIL_API int ringtail_session_event_stats(struct ringtail_session *session, size_t event,
                                              struct ringtail_event_stats *stats);

#ifdef __cplusplus
}
#endif

#endif
