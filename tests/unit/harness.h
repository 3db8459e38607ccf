/*
 * What every test of this suite starts from. harness.c has the main function. It boots a fake
 * kernel for each test, then closes what `rig` holds and fails the test if anything is left open.
 */
#pragma once

#include <errno.h>

#include <ringtail/ringtail.h>

#include "base/macros.h"
#include "fake_kernel.h"
#include "support/test.h"

/* Defines a test, and adds it to those that the program runs. */
#define TEST(name)                                            \
    static void name(void **state);                           \
    __attribute__((constructor)) static void add_##name(void) \
    {                                                         \
        harness_add(#name, name);                             \
    }                                                         \
    static void name(__attribute__((unused)) void **state)

void harness_add(const char *name, CMUnitTestFunction function);

struct rig {
    struct ringtail_error error;
    struct ringtail_decoder *decoder;
    struct ringtail_ring *ring;
    struct ringtail_event *event;
    struct ringtail_config *config;
    struct ringtail_session *session;
    /* Copies of the records that keep_record() got. */
    struct ringtail_record *seen[4096];
    size_t seen_count;
};

extern struct rig rig;

#define assert_ok(call) assert_succeeds((call), &rig.error)

/* The call fails with this errno, and rig.error says so, with `part` in its cause. */
#define assert_fails(call, number, part)             \
    do {                                             \
        rig.error = (struct ringtail_error){0};      \
        assert_int_equal((call), -(number));         \
        assert_int_equal(rig.error.code, -(number)); \
        assert_contains(rig.error.cause, (part));    \
    } while (0)

#define WHAT(...) (&(struct ringtail_event_options){__VA_ARGS__})
#define HOW(...) (&(struct ringtail_open_options){__VA_ARGS__})
#define SESSION(...) (&(struct ringtail_session_options){__VA_ARGS__})

/* Replaces rig.decoder with one that knows this event alone. */
void use_decoder(const struct perf_event_attr *attr);
int try_decode(const struct wire *wire);
const struct ringtail_record *decode(const struct wire *wire);

/* Replace rig.event. The short forms open it on the calling thread and any CPU. */
int try_open_at(const struct ringtail_event_options *what, int pid, int cpu,
                const struct ringtail_open_options *how);
int try_open(const struct ringtail_event_options *what);
/* These give the event as the fake kernel saw it. */
struct fake_event *open_with(const struct ringtail_event_options *what,
                             const struct ringtail_open_options *how);
const struct perf_event_attr *attr_of(const struct ringtail_event_options *what);

/* Adds to rig.config. */
int add_event(const struct ringtail_event_options *what);
/* Replace rig.session. Unless the options name a target, it is the process TARGET. */
int try_session(const struct ringtail_session_options *options);
void start_session(const struct ringtail_session_options *options);
void close_session(void);

int keep_record(const struct ringtail_record *record, void *context);
void forget_records(void);
/* Replace rig.seen with what one poll gives: at once, or after the clock has moved a second. */
size_t poll_now(void);
size_t poll_later(void);
/* Does the session's upkeep a second later, and replaces rig.seen with the user-memory records. */
size_t upkeep_later(void);
struct ringtail_session_stats session_stats(void);
struct ringtail_event_stats event_stats(size_t event);

/* The session's events on one CPU: the ring's owner, and TARGET's side-band and cpu-clock events.
 */
struct fake_event *owner_on(int cpu);
struct fake_event *tracker_on(int cpu);
struct fake_event *clock_on(int cpu);

/* The descriptors that this process has open. */
size_t descriptor_count(void);
