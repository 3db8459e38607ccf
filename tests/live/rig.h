/*
 * What the live tests share: one session, the records that it has delivered, and a clean-up that
 * fails any test that leaves a descriptor or a ring behind.
 */
#pragma once

#include <errno.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <ringtail/ringtail.h>

#include "live/puppet.h"
#include "support/test.h"

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define KIB UINT64_C(1024)
#define MILLISECOND UINT64_C(1000000)
#define SECOND (1000 * MILLISECOND)
/* A wait this long means a hang, on however slow a machine. */
#define PATIENCE_MS 60000
/* In place of a tid or an event's index. */
#define ANY (-2)

/* Defines a test. The program runs them all, or those that match the pattern in its argument. */
#define LIVE_TEST(name)                                       \
    static void name(void **state);                           \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        rig_register(#name, name);                            \
    }                                                         \
    static void name(void **state __attribute__((unused)))

void rig_register(const char *name, CMUnitTestFunction test);

struct rig {
    struct ringtail_config *config;
    struct ringtail_session *session;
    struct ringtail_error error;
    /* Copies, in the order of delivery. */
    struct ringtail_record **records;
    size_t record_count;
};

extern struct rig rig;

#define assert_ok(call) assert_succeeds((call), &rig.error)

/* Runs `release` when the test ends, however it does. The last one deferred runs first. */
void defer(void (*release)(void *), void *object);
/* Ends the session, and forgets its events and records. */
void rig_reset(void);
void close_session(void);

/* Each of these skips the test where the thing is missing. */
void require_perf(void);
void require_kernel_access(void);
void require_event(const char *name);
void require_two_cpus(void);
void require_no_fallback(uint32_t fallback);

#define EVENT(...) \
    (&(struct ringtail_event_options){.size = sizeof(struct ringtail_event_options), __VA_ARGS__})
#define HOW(...) \
    (&(struct ringtail_open_options){.size = sizeof(struct ringtail_open_options), __VA_ARGS__})
#define OPTIONS(...)                                                                     \
    (&(struct ringtail_session_options){.size = sizeof(struct ringtail_session_options), \
                                        __VA_ARGS__})
#define COMMAND(...) .command = ((const char *const[]){__VA_ARGS__, NULL})
#define ON(puppet) .pids = &(puppet)->pid, .pid_count = 1
/* For where other threads would be in the way: a sanitizer starts one of its own. */
#define ON_THREAD(puppet) .tids = &(puppet)->tid, .tid_count = 1
/* The options of an event that has one sample for each mark(), among others. */
#define MARKS .name = "page-faults", .period = 1, .sample_fields = PERF_SAMPLE_ADDR
/*
 * Likewise, for a second event on the same thread. Linux 6.12 would give the samples of two MARKS
 * the id of one of them.
 */
#define OTHER_MARKS .name = "minor-faults", .period = 1, .sample_fields = PERF_SAMPLE_ADDR
/* Likewise for each seek(), whose two arguments the filter knows as `fd` and `offset`. */
#define SEEK_EVENT "syscalls:sys_enter_lseek"
#define SEEKS .name = SEEK_EVENT, .sample_fields = PERF_SAMPLE_RAW

#define add_event(...) assert_ok(ringtail_config_add(rig.config, EVENT(__VA_ARGS__), &rig.error))

/* Unless the options choose, the rings hold all that a test produces without being read. */
int rig_open(struct ringtail_session_options *options);
#define try_session(...) rig_open(OPTIONS(__VA_ARGS__))
#define open_session(...) assert_ok(try_session(__VA_ARGS__))
#define start_session(...) (open_session(__VA_ARGS__), start())
void start(void);

/* An event on its own, and its ring. Both last until the test ends. */
struct ringtail_event *open_event(const struct ringtail_event_options *options, int pid, int cpu,
                                  const struct ringtail_open_options *how);
struct ringtail_ring *map_ring(struct ringtail_event *event, size_t bytes);
/* The errno with which an event fails to open. */
int refusal_of(const struct ringtail_event_options *options, int pid, int cpu,
               const struct ringtail_open_options *how);
struct ringtail_count count_of(struct ringtail_event *event);
struct ringtail_count value_at(const struct ringtail_values *values, size_t index);

/* A callback that adds the record to the rig's. */
int keep(const struct ringtail_record *record, void *context);
void forget_records(void);
int poll_once(int timeout_ms);
uint64_t clock_now(clockid_t clock);

/* Repeats the statement that follows until the condition holds; fails if it never does. */
#define until(condition)                                             \
    for (uint64_t begun_ = clock_now(CLOCK_MONOTONIC); !(condition); \
         check_patience(begun_, #condition))
void check_patience(uint64_t begun, const char *condition);

#define poll_until(condition) \
    do {                      \
        until(condition)      \
        {                     \
            poll_once(10);    \
        }                     \
    } while (0)

/* Reads until the session ends by itself. */
void run_to_end(void);
/* Stops the session, and reads the rest. */
void finish(void);

struct ringtail_session_stats session_stats(void);
struct ringtail_event_stats event_stats(size_t event);
bool is_attached(int tid);

/* The next kept record of a kind, from index `*at` on, or NULL. */
const struct ringtail_record *next_record(enum ringtail_record_kind kind, size_t *at);
/* Likewise for a sample of a mark(). */
const struct ringtail_record *next_mark(size_t *at);

size_t count_records(enum ringtail_record_kind kind, int tid);
size_t count_marks(int event, int tid);
/* Each of these fails the test if there is none. */
const struct ringtail_record *first_record(enum ringtail_record_kind kind, int tid);
const struct ringtail_record *first_mark(int event);
/* These give the last one that matches, or NULL. */
const struct ringtail_record *find_mapping(uint64_t address);
const struct ringtail_record *find_name(const char *text);

bool is_mark_sample(const struct ringtail_record *record);
/* An argument of the seek() that a sample of SEEKS stands for. */
uint64_t seek_argument(const struct ringtail_record *record, size_t index);

/* A small file's text, which lasts until the next call. */
const char *read_text(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* The descriptors of a process whose link in /proc contains `part`. */
size_t count_descriptors(int pid, const char *part);
/* The state of a thread, as ps shows it, or 0 if it is gone. */
char state_of(int tid);
/* A path in a folder of the test's own. Both are removed when the test ends. */
const char *scratch_path(const char *name);
/* Sets a soft limit until the test ends. */
void set_limit(int resource, uint64_t soft);
/* The CPUs that the test may run on, lowest first. */
int allowed_cpu(size_t index);
size_t allowed_cpu_count(void);
