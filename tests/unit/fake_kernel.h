/*
 * A kernel for tests, behind src/base/system.h. It has events and rings, a clock that moves only
 * when told to, and its own /sys and /proc in a temporary folder. Each test gets a fresh one: Linux
 * 7.3 on two CPUs without hardware counters, which allows everything and runs the process TARGET.
 */
#pragma once

#include <stdbool.h>
#include <sys/resource.h>

#include "encoder.h"

/* Above the largest real pid. Lower pids are looked up in the real /proc. */
#define TARGET 5000000
#define LINUX(major, minor) ((major)*100 + (minor))
#define PMUS "/sys/bus/event_source/devices"
#define TRACEFS "/sys/kernel/tracing"

/* Declares wrap_NAME, which ld --wrap puts in place of NAME, and real_NAME. */
#define WRAP(name)                                                \
    extern __typeof__(name) wrap_##name __asm__("__wrap_" #name), \
        real_##name __asm__("__real_" #name)

struct fake_ring {
    /* NULL unless it is mapped. */
    struct perf_event_mmap_page *control;
    uint8_t *data;
    uint64_t size;
    int protection;
    bool paused;
    /* What the next LOST record will say. */
    uint64_t unreported;
};

struct fake_event {
    union {
        struct perf_event_attr attr;
        uint64_t attr_words[32];
    };
    int pid;
    int cpu;
    unsigned long flags;
    struct fake_event *leader;
    /* The owner of the ring that it writes to, if that is another event. */
    struct fake_event *output;
    /* -1 once it is closed. */
    int fd;
    uint64_t id;
    bool enabled;
    /* Its CPU has been offline. */
    bool dead;
    unsigned enables, disables, redirects;
    char filter[64];
    uint64_t count, enabled_ns, running_ns, lost;
    struct fake_ring ring;
};

struct fake_kernel {
    /* What tests may change. */
    int version;
    bool has_counters;
    size_t page_size;
    /* Gives an errno for perf_event_open, or 0 to go on to the usual checks. */
    int (*refuse)(const struct fake_event *request);
    /* If not 0, the errno of every perf_event_open, as from a seccomp filter. */
    int blocked;
    /* The limit applies to the number of open events. */
    struct rlimit descriptors;
    /* Setting it sets the process's real limit too, which a command would inherit. */
    bool sets_real_limit;
    /* Bytes of rings, control pages included, past which mapping fails with `map_errno`. */
    uint64_t lockable;
    int map_errno;
    /* Added to what a new ring's control page says. */
    uint64_t data_offset_skew, data_size_skew;
    /* Opening a path that contains this is denied. */
    const char *unreadable;
    /* Where a detached mount of tracefs leads; NULL denies it. */
    const char *private_tracefs;
    /* Until this time, a probe cannot be removed. */
    uint64_t probes_busy_until;
    bool lacks_pidfd;
    /* Not even sleeping moves the clock. */
    bool clock_stands_still;
    /* The process runs as another user than the one who owns its files in /proc. */
    bool other_user;
    /* The allocation that fails, as a value of `allocations`; 0 for none. */
    uint64_t failing_allocation;
    /* Likewise the call through the seam, as a value of `calls`, and its errno. */
    uint64_t failing_call;
    int call_errno;

    /* What tests may look at. */
    uint64_t now;
    uint64_t locked;
    uint64_t allocations;
    uint64_t calls;
    unsigned open_calls;
    /* In the order of their opening, closed ones included. */
    struct {
        struct fake_event items[1024];
        size_t count;
    } events;

    int paranoid;
    uint64_t capabilities;
    bool offline[1024];
};

extern struct fake_kernel fake;

void fake_boot(void);
void fake_shut_down(void);

/* Moves the clock, and the enabled and running times of events that are enabled. */
void fake_advance(uint64_t ns);
void fake_set_online(const char *cpus);
void fake_set_privileges(int paranoid, uint64_t capabilities);
void fake_set_seccomp(int code);

/* Counts a call through the seam. Gives a negative errno if it is the one that fails, else 0. */
static inline int fake_call(void)
{
    const uint64_t nth = __atomic_add_fetch(&fake.calls, 1, __ATOMIC_RELAXED);
    return nth == fake.failing_call ? -fake.call_errno : 0;
}

size_t fake_open_count(void);
/* The first open event with this config at this place, or NULL. */
struct fake_event *fake_lookup(uint64_t config, int pid, int cpu);
/* These fail the test if there is no such event. */
struct fake_event *fake_find(uint64_t config, int pid, int cpu);
struct fake_event *fake_by_fd(int fd);

/* fake_records.c: writing to an event's ring, which counts what does not fit as lost. */

bool fake_emit(struct fake_event *event, const struct wire *record);
/* Adds the event's id trailer first. */
bool fake_side_band(struct fake_event *event, struct wire *record, int tid, uint64_t time);
/* Values are the counts of the event's group. */
bool fake_sample(struct fake_event *event, int tid, uint64_t time, uint64_t ip);
bool fake_fork(struct fake_event *event, int parent, int child, uint64_t time);
bool fake_exit(struct fake_event *event, int tid, uint64_t time);
/* `author` is the thread that was running, which need not be the one renamed. */
bool fake_rename(struct fake_event *event, int author, int tid, uint16_t misc, uint64_t time);
struct counters fake_counters(const struct fake_event *event);

/* fake_files.c: /sys and /proc. */

void fake_files_create(void);
void fake_files_destroy(void);
/* Writes a file, and makes the folders above it. */
void fake_file(const char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));
void fake_remove(const char *path);
/* These two lend a buffer until their next call. */
const char *fake_read(const char *path);
const char *fake_path(const char *path);
void fake_tracepoint(const char *system, const char *event, int id);
void fake_thread(int pid, int tid);
bool fake_thread_exists(int tid);
/* With the main thread, the whole process ends. */
void fake_thread_end(int pid, int tid);
/* Called on every close, so that pidfds can be forgotten. */
void fake_files_closed(int fd);
