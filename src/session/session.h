/*
 * The inside of a session, shared by the files that each do one of its jobs:
 *
 *   session.c   the life cycle           slots.c    the events
 *   lanes.c     the rings                handles.c  the kernel's descriptors
 *   targets.c   who is watched           attach.c   opening events on them
 *   deliver.c   reading                  upkeep.c   exits, gaps, new threads and CPUs
 *   stats.c     the totals               grow.c     adding events and processes
 *   loss.c      what was lost            churn.c    threads born during a change
 *   members.c   a cgroup's newcomers
 */
#pragma once

#include <pthread.h>

#include <ringtail/session.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/map.h"
#include "event/open.h"
#include "record/decode.h"
#include "session/command.h"
#include "session/merge.h"
#include "session/streams.h"

/* Slot 0 is a dummy that carries the side-band records, so that they have their own lost count. */
#define RT_TRACKER 0

/* The side-band records that a description from /proc stands in for. */
#define RT_DESCRIBED_SIDE_BAND \
    (RINGTAIL_SIDE_BAND_NAMES | RINGTAIL_SIDE_BAND_MAPPINGS | RINGTAIL_SIDE_BAND_DATA_MAPPINGS)

/* What the kernel says of one descriptor, or a sum of that. */
struct rt_totals {
    uint64_t count;
    uint64_t scaled;
    uint64_t enabled_ns;
    uint64_t running_ns;
    uint64_t lost;
};

/* One event. The caller's event N is in slot N + 1. */
struct rt_slot {
    struct rt_spec spec;
    struct rt_layout layout;
    /* How many of the next slots follow this one. */
    size_t followers;
    bool follows;
    /* A tracker that nothing needs is never opened. */
    bool unused;
    ringtail_record_callback *callback;
    void *context;
    /* Of descriptors that have been closed. */
    struct rt_totals retired;
    /* Records that did not fit a ring, as of the last rt_loss_update(). */
    uint64_t lost;
};

/* One open descriptor of a slot. */
struct rt_handle {
    int fd;
    /* -1 for a whole CPU or a cgroup. */
    int tid;
    int cpu;
    size_t slot;
    uint64_t id;
    /* The kernel enables it at the next exec, so starting the session does not. */
    bool enabled_at_exec;
    /* From the last read that worked. */
    struct rt_totals totals;
};

/* What one lane has seen of one slot. */
struct rt_tally {
    uint64_t records;
    uint64_t samples;
    uint64_t sampled;
    uint64_t duplicates;
    uint64_t duplicate_periods;
    uint64_t throttles;
    /* By LOST_SAMPLES records. */
    uint64_t lost_by_hardware;
};

/* One ring, and all that its reader changes, so that lanes can be read at the same time. */
struct rt_lane {
    struct rt_source source;
    struct ringtail_session *session;
    /* RINGTAIL_NO_CPU in user memory. */
    int cpu;
    int owner_fd;
    /* A CPU-wide dummy whose enabled time stops when the CPU goes offline, and that time. */
    int sentinel_fd;
    uint64_t sentinel_ns;

    struct rt_decoded decoded;
    rt_deltas deltas;
    RT_VECTOR(struct rt_tally) tallies;
    /* The last id looked up, and its slot + 1. */
    uint64_t last_id;
    uint64_t last_slot;
    uint64_t delivered;
    uint64_t late;
    uint64_t malformed;
    uint64_t unknown;

    uint64_t lost_by_records;
    /* The ring has never held more than this, and its tail when that was last worked out. */
    uint64_t peak_bytes;
    uint64_t noted_tail;
    /* It may have a loss to report, but no more records will come. Other threads load this. */
    bool needs_prompt;
    /* The id of the event that then writes one. */
    uint64_t prompt_id;
};

/* A process or a thread that the caller named. */
struct rt_target {
    int pid;
    /* 0 for the whole process. */
    int tid;
    /* -1 where the kernel offers none; exits are then looked for at each tick. */
    int pidfd;
    /* When it was attached, in the unit of rt_proc_now(). What it starts from then on inherits. */
    uint64_t since;
    bool gone;
};

struct rt_newcomer {
    int pid;
    /* Of its first record. */
    uint64_t time;
};

/* The processes of a cgroup whose names and mappings the caller has, or is about to get. */
struct rt_members {
    /* For drains, which may run at once. The session's exclusive lock does as well. */
    pthread_mutex_t lock;
    struct rt_map known;
    RT_VECTOR(struct rt_newcomer) waiting;
    /* Accessed atomically. */
    bool any_waiting;
    /* On CLOCK_MONOTONIC. */
    uint64_t next_sweep;
};

enum rt_phase {
    RT_PHASE_READY,
    RT_PHASE_RUNNING,
    RT_PHASE_STOPPED,
};

struct ringtail_session {
    /* The caller's, with the defaults filled in. Its pointers are not kept. */
    struct ringtail_session_options options;
    struct rt_policy policy;
    /* Written with the lock held; ringtail_session_write() loads it atomically. */
    enum rt_phase phase;
    bool paused;
    /* A read on the controlling thread is under way. */
    bool reading;
    /* A callback stopped a flight recorder, whose records could not be replaced just then. */
    bool snapshot_due;

    /* Shared while one CPU is drained; exclusive for any change that such a drain could see. */
    pthread_rwlock_t lock;

    RT_VECTOR(struct rt_slot *) slots;
    RT_VECTOR(struct rt_handle) handles;
    /* From an id to its slot + 1. Ids stay after their handle closes: records may be unread. */
    struct rt_map ids;
    uint32_t side_band;
    rt_bytes read_buffer;

    struct rt_command command;
    int command_pidfd;
    RT_VECTOR(struct rt_target) targets;
    int cgroup_fd;
    struct rt_members members;
    /* Where the target is watched; empty for everywhere. */
    rt_ints chosen_cpus;
    /* Some event is CPU-wide, so the lanes have sentinels. */
    bool watches_cpus;
    /* Some thread may have an event both directly and by inheritance. */
    bool may_duplicate;
    struct rt_streams streams;

    /* In CPU order. */
    RT_VECTOR(struct rt_lane *) lanes;
    struct rt_lane *synthetic;
    struct rt_lane *written;
    /* Synthetic records on their way to their ring, which can grow only between reads. */
    rt_bytes descriptions;
    struct rt_layout user_layout;
    struct rt_merge merge;

    int epoll_fd;
    int timer_fd;
    int wake_fd;

    /* On CLOCK_MONOTONIC. */
    uint64_t last_upkeep;
    uint64_t next_cpu_check;
    /* 0 before the first check, or if it is not known. */
    size_t possible_cpus;
    uint64_t next_gap_repair;
    /* The time of a LOST record that has not been looked into, or 0. Accessed atomically. */
    uint64_t gap_time;
    uint64_t side_band_lost_before;

    uint64_t undescribed;
    uint64_t unsettled_attaches;
    uint64_t cpu_restarts;
};

/* `RT_LOCKED(session);` holds the exclusive lock to the end of the scope. */
#define RT_LOCKED(session)       \
    RT_SCOPED(rt_session_unlock) \
    __attribute__((unused)) pthread_rwlock_t *held_ = rt_session_lock(session)

static inline pthread_rwlock_t *rt_session_lock(struct ringtail_session *session)
{
    pthread_rwlock_wrlock(&session->lock);
    return &session->lock;
}

static inline void rt_session_unlock(pthread_rwlock_t **lock)
{
    pthread_rwlock_unlock(*lock);
}

/* The target is made of threads, not of CPUs or a cgroup. */
static inline bool rt_session_follows_tasks(const struct ringtail_session *session)
{
    return session->cgroup_fd < 0 && !(session->options.flags & RINGTAIL_SESSION_MACHINE);
}

/* Unless said otherwise, the functions below need the exclusive lock, or a session not yet shared.
 */

/* session.c */

/* Adds a descriptor to the session's own. `control` is anything but a ring. */
int rt_session_watch(struct ringtail_session *session, int fd, bool control);
/* Takes it out again, and closes it. A forked child's copy would keep it in. */
void rt_session_unwatch(struct ringtail_session *session, int *fd);
/* Makes the session's descriptor readable. Any thread, no lock. */
void rt_session_wake(const struct ringtail_session *session);
/* Sets the next tick, after which they come at the usual interval. */
void rt_session_tick_in(const struct ringtail_session *session, uint64_t delay_ns);
int rt_session_halt(struct ringtail_session *session);
/* In an overwrite session, makes the newest records readable. */
int rt_session_snapshot(struct ringtail_session *session);
/* Raises the limit on descriptors, if that is allowed and few are left. */
void rt_session_keep_spare_descriptors(struct ringtail_session *session);

/* slots.c */

/* Adds the configuration's events; the first call also adds the tracker. */
int rt_slots_add(struct ringtail_session *session, const struct ringtail_config *config,
                 struct ringtail_error *error);
void rt_slots_truncate(struct ringtail_session *session, size_t count);
size_t rt_slots_sample_size(const struct ringtail_session *session);
/* Says why an event of the session's own was denied, as if it were the caller's that needs it. */
int rt_slots_explain_denial(const struct ringtail_session *session, const struct rt_spec *denied,
                            struct rt_place place, int code, struct ringtail_error *error);
/* The fallbacks that any event, or the session itself, has taken. */
uint32_t rt_slots_fallbacks(const struct ringtail_session *session);

/* lanes.c */

/* Makes the user-memory lanes, and one for each online CPU, with rings that fit the lock limit. */
int rt_lanes_open(struct ringtail_session *session, struct ringtail_error *error);
int rt_lanes_add_cpu(struct ringtail_session *session, int cpu, struct ringtail_error *error);
/* Gives every lane a tally for every slot. */
int rt_lanes_fit_tallies(struct ringtail_session *session);
struct rt_lane *rt_lanes_find(const struct ringtail_session *session, int cpu);
/* Makes the newest records of overwrite rings readable. */
int rt_lanes_snapshot(struct ringtail_session *session);
void rt_lanes_close(struct ringtail_session *session);
/* For rt_lane_slot_of(). */
void rt_lane_look_up(struct rt_lane *lane, uint64_t id);

/* The slot that a record belongs to, or -1. It needs only the shared lock. */
static inline long rt_lane_slot_of(struct rt_lane *lane, const struct perf_event_header *header,
                                   const void *bytes)
{
    /* Every event has PERF_SAMPLE_IDENTIFIER: first in a sample, and last in other records. */
    const uint64_t id = rt_decode_word(header, bytes, sizeof *header, sizeof id);
    if (id != lane->last_id || !lane->last_slot)
        rt_lane_look_up(lane, id);
    return (long)lane->last_slot - 1;
}

/* handles.c */

enum rt_handle_choice {
    RT_HANDLES_TRACKER = 1,
    RT_HANDLES_EVENTS = 2,
    /* Not those that the kernel will enable at exec. */
    RT_HANDLES_BUT_AT_EXEC = 4,
};

/* Opens the slot and its followers at one place, or none of them. */
int rt_handles_open(struct ringtail_session *session, size_t slot, struct rt_place place,
                    struct ringtail_error *error);
/* Enables or disables the chosen handles from index `first` on. */
int rt_handles_switch(struct ringtail_session *session, size_t first, unsigned choice, bool on);
/* Closes the handles from index `count` on, and forgets their counts. */
void rt_handles_truncate(struct ringtail_session *session, size_t count);
/* Closes the handles of a thread, or for tid -1 the CPU-wide ones of a CPU, and keeps their counts.
 */
void rt_handles_retire(struct ringtail_session *session, int tid, int cpu);
int rt_handles_total(struct ringtail_session *session, size_t slot, struct rt_totals *totals);
/* Fills a set with the threads that have handles. */
int rt_handles_threads(const struct ringtail_session *session, struct rt_map *tids);

/* targets.c */

/* Adds a thread, or its whole process. Gives 0 if it was a target already, and 1 if it is new. */
int rt_targets_add(struct ringtail_session *session, int id, bool whole_process,
                   struct ringtail_error *error);
void rt_targets_truncate(struct ringtail_session *session, size_t count);
/* Appends the threads of the targets from `first` on, and if asked, all that inherit from them. */
int rt_targets_threads(const struct ringtail_session *session, size_t first, bool offspring,
                       rt_ints *tids);
/* Queues synthetic records, stamped with `time`: for one process, or for all that are watched. */
int rt_targets_describe_process(struct ringtail_session *session, int pid, uint64_t time);
int rt_targets_describe(struct ringtail_session *session, uint64_t time);
/* Whether the command, or else every target, has exited. */
bool rt_targets_ended(struct ringtail_session *session);

/* members.c */

/* The target is a cgroup, and side-band records come only from inside it. No lock. */
static inline bool rt_members_are_tracked(const struct ringtail_session *session)
{
    return session->cgroup_fd >= 0 && (session->side_band & RT_DESCRIBED_SIDE_BAND) &&
           !session->slots.items[RT_TRACKER]->spec.cpu_wide;
}

/* For a process that has just been described. */
int rt_members_add(struct ringtail_session *session, int pid);
/* Gives 1 if the record is a newcomer's first. It needs only the shared lock. */
int rt_members_notice(struct ringtail_session *session, const struct ringtail_record *record);
/* Queues their descriptions, dated at those records. It takes the lock itself. */
int rt_members_describe_newcomers(struct ringtail_session *session);
/* Once a second, forgets those that have left: they may return changed, or their pid another's. */
int rt_members_sweep(struct ringtail_session *session);
void rt_members_free(struct rt_members *members);

/* attach.c */

/* What an attach opens. Zeros and RINGTAIL_NO_CPU mean everything. */
struct rt_attachment {
    size_t first_slot;
    size_t first_target;
    int cpu;
    /* The targets have been running with the session, so their offspring are included. */
    bool offspring;
};

int rt_attach_tasks(struct ringtail_session *session, const struct rt_attachment *attachment,
                    struct ringtail_error *error);
/* Opens the slots that watch whole CPUs or a cgroup. */
int rt_attach_cpus(struct ringtail_session *session, const struct rt_attachment *attachment,
                   struct ringtail_error *error);
/* -ESRCH if the thread has exited. */
int rt_attach_thread(struct ringtail_session *session, const struct rt_attachment *attachment,
                     int tid, struct ringtail_error *error);
/* Starts new handles, from index `first` on, as far as the session's own state says. */
int rt_attach_start(struct ringtail_session *session, size_t first, struct ringtail_error *error);

/* churn.c */

/* Attaches every thread, and as far as can be, also those that are born meanwhile. */
int rt_churn_attach(struct ringtail_session *session, const struct rt_attachment *attachment,
                    struct ringtail_error *error);
/* As rt_handles_switch(), and it also reaches the threads that are born meanwhile. */
int rt_churn_switch(struct ringtail_session *session, size_t first, unsigned choice, bool on);

/* loss.c */

/* The kernel's count of this slot's loss cannot be relied on. */
bool rt_loss_is_hidden(const struct ringtail_session *session, size_t index);
/* Called by a lane's reader before and after each read. It needs only the shared lock. */
void rt_loss_note_fill(struct rt_lane *lane);
/* Called once the events are disabled for good. */
void rt_loss_note_stop(struct ringtail_session *session);
/* Called by a lane's reader after each read. True if the ring is to be read once more. */
bool rt_loss_prompt(struct rt_lane *lane);
/* Works out every slot's `lost`. */
int rt_loss_update(struct ringtail_session *session);

/* upkeep.c: these take the lock themselves. */

int rt_upkeep(struct ringtail_session *session, struct ringtail_error *error);
/* Describes the targets again if side-band records were lost, at most every 100 ms. */
int rt_upkeep_repair_gap(struct ringtail_session *session);
/* Whether that would look into a gap now. */
bool rt_upkeep_gap_is_due(const struct ringtail_session *session);
