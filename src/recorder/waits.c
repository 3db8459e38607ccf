#include "recorder/waits.h"

#include <stdio.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "base/system.h"

/* A new thread that has not run by then is taken for one that the events do not follow. */
#define LONGEST_FIRST_WAIT (10 * RT_SECOND)

enum state {
    /* For a thread that was there at the start, until its first record: what /proc said, if
     * anything. */
    UNSEEN,
    RUNNABLE,
    /* A fork is reported also if the child is not followed, so only its own record counts. */
    FORKED,
    RUNNING,
    BLOCKED,
    PREEMPTED,
};

struct thread {
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    enum state state;
    /* /proc has been asked about its present wait. */
    bool glimpsed;
    /* The time of its latest record, and up to when it has been charged. */
    uint64_t heard;
    uint64_t since;
    /* When /proc was found to lack it, or 0. */
    uint64_t gone_by;
    /* Running time, less the weight of the clock's samples. */
    int64_t unsampled;
    /* That of its wait, or while it runs, of the switch that is about to begin one. */
    struct rt_wait_stack stack;
};

static struct thread *find(const struct rt_waits *waits, int32_t tid)
{
    return rt_map_get_pointer(&waits->threads, (uint32_t)tid, 0);
}

static void thread_free(struct thread *thread)
{
    rt_vector_free(&thread->stack.frames);
    free(thread);
}

static void forget(struct rt_waits *waits, struct thread *thread)
{
    rt_map_remove(&waits->threads, (uint32_t)thread->tid, 0);
    thread_free(thread);
}

static struct thread *create(struct rt_waits *waits, int32_t pid, int32_t tid, enum state state,
                             uint64_t time)
{
    struct thread *thread = malloc(sizeof *thread);
    if (!thread || rt_map_put(&waits->threads, (uint32_t)tid, 0, (uintptr_t)thread) < 0) {
        free(thread);
        return NULL;
    }
    *thread = (struct thread){pid, tid, RINGTAIL_NO_CPU, state, .since = time};
    return thread;
}

static int add_sample(struct rt_waits *waits, struct thread *thread, enum rt_event_role role,
                      struct rt_wait_stack *stack, uint64_t weight)
{
    const struct rt_sample_row row = {
        .time = thread->since,
        .weight = weight,
        .cpu = thread->cpu,
        .event = (uint16_t)(waits->events.blocked + role - RT_EVENT_BLOCKED),
    };
    return rt_wait_stacks_charge(&waits->stacks, thread->pid, thread->tid, stack, row);
}

/* Charges the time up to `until` to the thread's present state. */
static int charge(struct rt_waits *waits, struct thread *thread, uint64_t until)
{
    const uint64_t span = rt_subtract_or_zero(until, thread->since);
    thread->since += span;
    if (span == 0 || waits->paused || thread->state == FORKED)
        return 0;
    if (thread->state == RUNNING || thread->state == RUNNABLE) {
        thread->unsampled += (int64_t)span;
        return 0;
    }
    /* A glimpse counts only if the thread stayed off the CPU until it was over. */
    const bool known = thread->stack.known && thread->stack.time <= until;
    return add_sample(waits, thread,
                      thread->state == PREEMPTED ? RT_EVENT_PREEMPTED : RT_EVENT_BLOCKED,
                      known ? &thread->stack : NULL, span);
}

/* Up to `allowance` stays, for the sample that is still to come. */
static int charge_unsampled(struct rt_waits *waits, struct thread *thread, int64_t allowance)
{
    if (thread->unsampled <= 2 * allowance)
        return 0;
    const uint64_t weight = (uint64_t)(thread->unsampled - allowance);
    thread->unsampled = allowance;
    return add_sample(waits, thread, RT_EVENT_UNSAMPLED, NULL, weight);
}

static int switch_in(struct rt_waits *waits, struct thread *thread, uint64_t time)
{
    if (thread->state == RUNNABLE)
        thread->state = PREEMPTED;
    RT_TRY(charge(waits, thread, time));
    thread->state = RUNNING;
    thread->stack.known = false;
    return 0;
}

/* For any other sign that a thread runs. If it was waiting, the record of when that ended is lost.
 */
static int see_running(struct rt_waits *waits, struct thread *thread, uint64_t time)
{
    if (thread->state == RUNNING)
        return 0;
    thread->stack.known = false;
    if (thread->state == BLOCKED || thread->state == PREEMPTED)
        RT_TRY(charge(waits, thread, time));
    thread->state = RUNNING;
    return 0;
}

static int switch_out(struct rt_waits *waits, struct thread *thread,
                      const struct ringtail_record *record)
{
    RT_TRY(see_running(waits, thread, record->time));
    RT_TRY(charge(waits, thread, record->time));
    thread->glimpsed = false;
    thread->state = record->context_switch->preempted ? PREEMPTED : BLOCKED;
    return 0;
}

static int end(struct rt_waits *waits, struct thread *thread, uint64_t time)
{
    int result = charge(waits, thread, time);
    if (result == 0)
        result = charge_unsampled(waits, thread, 0);
    forget(waits, thread);
    return result;
}

/* A thread that calls exec takes the id of its process, and no record ends its old one. */
static int end_other_threads(struct rt_waits *waits, const struct ringtail_record *exec)
{
    RT_SCOPED_VECTOR RT_VECTOR(struct thread *) others = {0};
    rt_map_each(entry, &waits->threads) {
        struct thread *thread = (struct thread *)(uintptr_t)entry->value;
        if (thread->pid == exec->pid && thread->tid != exec->tid)
            RT_TRY(rt_vector_push(&others, thread));
    }
    rt_vector_each(thread, &others)
        RT_TRY(end(waits, *thread, exec->time));
    return 0;
}

/* CPU-wide events see a thread's last switches, which come after its exit. */
static bool has_exited(const struct rt_waits *waits, int32_t tid)
{
    const struct rt_thread *thread =
        rt_map_get_pointer(&waits->stacks.builder->tasks.threads, (uint32_t)tid, 0);
    return thread && thread->exit_time;
}

static int take_sample(struct rt_waits *waits, struct thread *thread,
                       const struct ringtail_record *record)
{
    RT_TRY(see_running(waits, thread, record->time));
    if (record->event == (int32_t)waits->events.blocked)
        return rt_wait_stack_sample(&waits->stacks, record, &thread->stack);
    /* Were there a stack, the switches after it would have been lost. */
    thread->stack.known = false;
    return 0;
}

static int take(struct rt_waits *waits, struct thread *thread, const struct ringtail_record *record)
{
    if (thread->state == FORKED)
        thread->state = PREEMPTED;
    if (record->kind == RINGTAIL_RECORD_SAMPLE && record->event == (int32_t)waits->events.clock)
        thread->unsampled -= (int64_t)record->sample->period;
    if (record->kind == RINGTAIL_RECORD_EXIT) {
        RT_TRY(see_running(waits, thread, record->time));
        return end(waits, thread, record->time);
    }
    /* A record that arrives out of order would undo a newer one. */
    if (record->time < thread->heard)
        return 0;
    thread->heard = record->time;
    thread->cpu = record->cpu;
    if (record->kind == RINGTAIL_RECORD_SAMPLE)
        return take_sample(waits, thread, record);
    if (record->kind != RINGTAIL_RECORD_SWITCH)
        return see_running(waits, thread, record->time);
    return record->context_switch->out ? switch_out(waits, thread, record)
                                       : switch_in(waits, thread, record->time);
}

static int follow(struct rt_waits *waits, const struct ringtail_record *record)
{
    struct thread *thread = find(waits, record->tid);
    const bool forked = record->kind == RINGTAIL_RECORD_FORK;
    if (thread && (forked || thread->pid != record->pid)) {
        /* Its exit was lost. */
        RT_TRY(end(waits, thread, thread->since));
        thread = NULL;
    }
    if (forked)
        return create(waits, record->pid, record->tid, FORKED, record->time) ? 0 : -ENOMEM;
    if (record->kind == RINGTAIL_RECORD_NAME)
        RT_TRY(end_other_threads(waits, record));
    else if (!thread && has_exited(waits, record->tid))
        return 0;
    thread = thread ?: create(waits, record->pid, record->tid, RUNNING, record->time);
    return thread ? take(waits, thread, record) : -ENOMEM;
}

static bool tells_of_running(const struct rt_waits *waits, const struct ringtail_record *record)
{
    switch (record->kind) {
    case RINGTAIL_RECORD_SAMPLE:
        return record->event == (int32_t)waits->events.clock ||
               record->event == (int32_t)waits->events.blocked;
    case RINGTAIL_RECORD_NAME:
        return record->name->exec;
    default:
        return record->kind == RINGTAIL_RECORD_SWITCH || record->kind == RINGTAIL_RECORD_FORK ||
               record->kind == RINGTAIL_RECORD_EXIT;
    }
}

int rt_waits_apply(struct rt_waits *waits, const struct ringtail_record *record)
{
    /* Thread 0 is an idle CPU. */
    if (record->pid > 0 && record->tid > 0 && !record->synthetic && tells_of_running(waits, record))
        RT_TRY(follow(waits, record));
    return record->kind == RINGTAIL_RECORD_SWITCH ||
           (record->kind == RINGTAIL_RECORD_SAMPLE &&
            record->event == (int32_t)waits->events.blocked);
}

static int note_refusal(struct rt_waits *waits, enum rt_sight sight)
{
    if (waits->noted_sights >> sight & 1)
        return 0;
    waits->noted_sights |= 1u << sight;
    const int64_t scope = rt_file_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    const char *cause = sight == RT_SIGHT_FAILED ? "reading them through /proc failed"
                        : scope > 0 ? "Yama (kernel.yama.ptrace_scope) or their owner forbids "
                                      "reading them through /proc"
                                    : "this user may not read them through /proc";
    return rt_profile_note(&waits->stacks.builder->profile, RT_NOTE_WARNING, "wait-stack-unread",
                           "The stacks of some blocked threads are missing, as %s. Their time is "
                           "charged to [unknown wait].",
                           cause);
}

int rt_waits_glimpse(struct rt_waits *waits, const struct rt_glimpse_message *message)
{
    const struct rt_glimpse *glimpse = &message->glimpse;
    struct thread *thread = find(waits, glimpse->tid);
    if (!thread && glimpse->sight == RT_SIGHT_FOUND && !has_exited(waits, glimpse->tid))
        return create(waits, glimpse->pid, glimpse->tid, UNSEEN, glimpse->time) ? 0 : -ENOMEM;
    if (!thread || (thread->state != UNSEEN && thread->state != BLOCKED) || thread->stack.known)
        return 0;
    thread->glimpsed = glimpse->sight != RT_SIGHT_FOUND;
    switch (glimpse->sight) {
    case RT_SIGHT_BLOCKED:
        return rt_wait_stack_glimpse(&waits->stacks, message, &thread->stack);
    case RT_SIGHT_RUNNABLE:
        thread->state = thread->state == UNSEEN ? RUNNABLE : thread->state;
        return 0;
    case RT_SIGHT_NOTHING:
        if (thread->state == UNSEEN)
            forget(waits, thread);
        return 0;
    case RT_SIGHT_FOUND:
        return 0;
    default:
        return note_refusal(waits, glimpse->sight);
    }
}

static int64_t clock_period(const struct rt_waits *waits)
{
    const struct rt_event_row *clock =
        &waits->stacks.builder->profile.events.items[waits->events.clock];
    return (int64_t)RT_MIN(clock->frequency ? RT_SECOND / clock->frequency : clock->period,
                           INT32_MAX);
}

/* A wait whose stack is still to come, or to be proved, is left for the next checkpoint. */
static bool can_wait(const struct thread *thread, uint64_t time)
{
    if (thread->stack.known)
        return thread->stack.time > time;
    return (thread->state == UNSEEN || thread->state == BLOCKED) && !thread->glimpsed;
}

static int charge_all(struct rt_waits *waits, uint64_t time, bool in_full)
{
    const int64_t allowance = in_full ? 0 : clock_period(waits);
    rt_map_each(entry, &waits->threads) {
        struct thread *thread = (struct thread *)(uintptr_t)entry->value;
        if (thread->state == FORKED && !waits->paused)
            continue;
        if (in_full || !can_wait(thread, time))
            RT_TRY(charge(waits, thread, time));
        RT_TRY(charge_unsampled(waits, thread, allowance));
    }
    return 0;
}

int rt_waits_pause(struct rt_waits *waits, const struct rt_pause_message *message)
{
    RT_TRY(charge_all(waits, message->time, true));
    waits->paused = message->paused;
    return 0;
}

/*
 * A thread whose exit was lost would be charged for ever. One that /proc lacks may still have
 * records on their way, so it ends only once those from before that moment have all come.
 */
static int end_vanished(struct rt_waits *waits, uint64_t time, bool look)
{
    const uint64_t now =
        rt_system_now(CLOCK_MONOTONIC) - waits->stacks.builder->jit.monotonic_offset;
    RT_SCOPED_VECTOR RT_VECTOR(struct thread *) vanished = {0};
    rt_map_each(entry, &waits->threads) {
        struct thread *thread = (struct thread *)(uintptr_t)entry->value;
        if ((thread->gone_by && thread->gone_by < time) ||
            (thread->state == FORKED && thread->since + LONGEST_FIRST_WAIT < time))
            RT_TRY(rt_vector_push(&vanished, thread));
        if (!look || thread->gone_by)
            continue;
        char path[64];
        snprintf(path, sizeof path, "/proc/%d/task/%d", thread->pid, thread->tid);
        thread->gone_by = access(path, F_OK) < 0 && errno == ENOENT ? now : 0;
    }
    rt_vector_each(thread, &vanished)
        RT_TRY(end(waits, *thread, (*thread)->since));
    return 0;
}

int rt_waits_catch_up(struct rt_waits *waits, const struct rt_checkpoint *checkpoint)
{
    if (!waits->events.wanted)
        return 0;
    const uint64_t lost = checkpoint->session.lost_side_band + checkpoint->dropped_side_band;
    RT_TRY(end_vanished(waits, checkpoint->time, lost > waits->lost));
    if (lost > waits->lost) {
        RT_TRY(rt_profile_note(&waits->stacks.builder->profile, RT_NOTE_WARNING, "switches-lost",
                               "Records of context switches were lost, so some waits take in later "
                               "ones and the work between them. Smaller samples would help: "
                               "--call-graph dwarf,8192, or fp."));
    }
    waits->lost = lost;
    return charge_all(waits, checkpoint->time, checkpoint->last || checkpoint->rotates);
}

void rt_waits_end_profile(struct rt_waits *waits)
{
    rt_wait_stacks_reset(&waits->stacks);
    waits->noted_sights = 0;
    waits->lost = 0;
}

void rt_waits_mark_modules(const struct rt_waits *waits, bool *needed)
{
    rt_map_each(entry, &waits->threads) {
        const struct thread *thread = (const void *)(uintptr_t)entry->value;
        if (thread->stack.known)
            rt_vector_each(frame, &thread->stack.frames)
                needed[frame->module->index] = true;
    }
}

void rt_waits_free(struct rt_waits *waits)
{
    rt_map_each(entry, &waits->threads)
        thread_free((struct thread *)(uintptr_t)entry->value);
    rt_map_free(&waits->threads);
    rt_wait_stacks_reset(&waits->stacks);
}
