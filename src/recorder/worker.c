#include "recorder/worker.h"

#include <signal.h>

#include "base/error.h"
#include "base/macros.h"
#include "recorder/overall.h"
#include "recorder/totals.h"

/* More would no longer be in the processor's cache when they are written. */
#define MOST_UNWRITTEN_SAMPLES 16384
#define PREFETCHED_BYTES 3072

/* Gives the callback the profile's samples from `first` on. */
static int offer_samples(struct rt_worker *worker, size_t first)
{
    const struct rt_profile *profile = &worker->builder.profile;
    for (size_t i = first; worker->callback && i < profile->samples.count; i++) {
        RT_TRY_MEMORY(&worker->error,
                      rt_expand(&worker->expansion, profile, &profile->samples.items[i]));
        int result = worker->callback(&worker->expansion.stack, worker->context);
        if (result < 0)
            return rt_fail(&worker->error, result, "a stack's callback failed: %s",
                           rt_strerror(result));
        if (result > 0) {
            worker->callback = NULL;
            __atomic_store_n(&worker->satisfied, true, __ATOMIC_RELAXED);
        }
    }
    return 0;
}

/* With a record of a task or a mapping lost, what these notes rest on cannot be trusted. */
static int note_unseen(struct rt_worker *worker, const struct rt_checkpoint *checkpoint)
{
    const struct ringtail_session_stats *session = &checkpoint->session;
    struct rt_builder *builder = &worker->builder;
    if (!checkpoint->last || session->lost_side_band || checkpoint->dropped_side_band)
        return 0;
    const bool ended = worker->follows_command && session->command_status != -1;
    return rt_unseen_add_notes(&builder->unseen, &builder->tasks, &builder->profile,
                               ended ? session->command_pid : 0);
}

static int take_checkpoint(struct rt_worker *worker, const struct rt_checkpoint *checkpoint)
{
    struct rt_builder *builder = &worker->builder;
    RT_TRY(rt_waits_catch_up(&worker->waits, checkpoint));
    RT_TRY(rt_jit_catch_up(&builder->jit, checkpoint->last));
    RT_TRY(rt_builder_note_limits(builder));
    RT_TRY(note_unseen(worker, checkpoint));
    if (checkpoint->rotates)
        RT_TRY(rt_renew_conclude(builder));
    return rt_totals_add(&builder->profile, checkpoint, worker->waits.stacks.unknown_ns);
}

static int take_record(struct rt_worker *worker, const struct ringtail_record *record)
{
    const int taken = worker->waits.events.wanted ? rt_waits_apply(&worker->waits, record) : 0;
    return taken ? taken : rt_builder_add(&worker->builder, record);
}

/* Fails only for lack of memory. */
static int take(struct rt_worker *worker, const struct rt_message *message)
{
    if (message->kind == RT_MESSAGE_HITS)
        return rt_hits_add(&worker->hits, &worker->builder, (const void *)message);
    worker->hits.epoch++;
    switch (message->kind) {
    case RT_MESSAGE_RECORD:
        return take_record(worker, &((const struct rt_record_message *)message)->record);
    case RT_MESSAGE_CHECKPOINT:
        return take_checkpoint(worker, (const void *)message);
    case RT_MESSAGE_GLIMPSE:
        return rt_waits_glimpse(&worker->waits, (const void *)message);
    default:
        return rt_waits_pause(&worker->waits, (const void *)message);
    }
}

static int rotate(struct rt_worker *worker, const struct rt_checkpoint *checkpoint)
{
    struct rt_profile *profile = &worker->builder.profile;
    RT_TRY(rt_files_finish(&worker->files, &worker->error));
    rt_tasks_forget_departed(&worker->builder.tasks, checkpoint->time);
    RT_TRY_MEMORY(&worker->error, rt_renew(&worker->builder, &worker->waits, worker->preamble));
    profile->runs.items[0].start_time = checkpoint->time;
    profile->runs.items[0].start_wall_time = checkpoint->wall_time;
    RT_TRY(rt_files_next(&worker->files, checkpoint->wall_time, &worker->error));
    return rt_files_flush(&worker->files, profile, &worker->error);
}

static int write_batch(struct rt_worker *worker, const struct rt_checkpoint *checkpoint)
{
    struct rt_files *files = &worker->files;
    RT_TRY(rt_files_flush(files, &worker->builder.profile, &worker->error));
    __atomic_store_n(&worker->bytes_written, files->bytes + files->writer.bytes_written,
                     __ATOMIC_RELAXED);
    if (files->stem && (checkpoint->rotates || checkpoint->last))
        RT_TRY_MEMORY(&worker->error, rt_overall_add(&worker->overall, &worker->builder.profile));
    return checkpoint->rotates ? rotate(worker, checkpoint) : 0;
}

static int handle(struct rt_worker *worker, const struct rt_message *message)
{
    const size_t first = worker->builder.profile.samples.count;
    RT_TRY_MEMORY(&worker->error, take(worker, message));
    if (worker->callback)
        RT_TRY(offer_samples(worker, first));
    if (worker->files.threads_told < worker->builder.profile.threads.count)
        rt_files_tell_of_threads(&worker->files, &worker->builder.profile);
    if (worker->builder.profile.samples.count >= MOST_UNWRITTEN_SAMPLES)
        RT_TRY(rt_files_flush(&worker->files, &worker->builder.profile, &worker->error));
    return message->kind == RT_MESSAGE_CHECKPOINT ? write_batch(worker, (const void *)message) : 0;
}

/* Another core wrote the next sample. Its stack's first frames can arrive during this one's work.
 */
static void prefetch(const struct rt_block *block, size_t at)
{
    const size_t end = RT_MIN(block->used, at + PREFETCHED_BYTES);
    for (; at < end; at += 64)
        __builtin_prefetch(block->bytes + at);
}

static void publish(struct rt_worker *worker)
{
    const struct rt_profile *profile = &worker->builder.profile;
    const struct rt_kernel_text *text = &worker->builder.stacks.kernel.listed.core;
    __atomic_store_n(&worker->samples, worker->overall.sample_count + profile->sample_count,
                     __ATOMIC_RELAXED);
    __atomic_store_n(&worker->truncated,
                     rt_profile_truncated(&worker->overall) + rt_profile_truncated(profile),
                     __ATOMIC_RELAXED);
    __atomic_store_n(&worker->follows_jit, worker->builder.jit.running.count > 0, __ATOMIC_RELAXED);
    __atomic_store_n(&worker->kernel_text.start, text->start, __ATOMIC_RELAXED);
    __atomic_store_n(&worker->kernel_text.end, text->start + rt_kernel_text_size(text),
                     __ATOMIC_RELAXED);
}

static void *run(void *context)
{
    struct rt_worker *worker = context;
    int result = 0;
    for (struct rt_block *block = NULL; (block = rt_queue_receive(&worker->queue, block));) {
        for (size_t at = 0; result == 0 && at < block->used;) {
            const struct rt_message *message = (const void *)(block->bytes + at);
            at += message->size;
            if (message->size > PREFETCHED_BYTES)
                prefetch(block, at);
            result = handle(worker, message);
        }
        publish(worker);
        /* Release: the error's text is complete before it is looked at. */
        __atomic_store_n(&worker->failed, result < 0, __ATOMIC_RELEASE);
    }
    return NULL;
}

int rt_worker_start(struct rt_worker *worker, struct ringtail_error *error)
{
    /* Signals are the caller's. With SIGPIPE and SIGXFSZ blocked, a write just fails. */
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    /* A fault with its signal blocked would end the process without the caller's handler. */
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (size_t i = 0; i < RT_COUNT(faults); i++)
        sigdelset(&all, faults[i]);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int code = -pthread_create(&worker->thread, NULL, run, worker);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    if (code < 0)
        return rt_fail(error, code, "cannot start the recorder's thread: %s", rt_strerror(code));
    pthread_setname_np(worker->thread, "ringtail-unwind");
    worker->running = true;
    return 0;
}

int rt_worker_check(const struct rt_worker *worker, struct ringtail_error *error)
{
    return __atomic_load_n(&worker->failed, __ATOMIC_ACQUIRE) ? rt_error_copy(error, &worker->error)
                                                              : 0;
}

bool rt_worker_needs_soon(const struct rt_worker *worker, const struct ringtail_record *record)
{
    if (record->kind != RINGTAIL_RECORD_SAMPLE)
        return false;
    if (__atomic_load_n(&worker->follows_jit, __ATOMIC_RELAXED))
        return true;
    if (record->level != RINGTAIL_LEVEL_KERNEL)
        return false;
    const uint64_t start = __atomic_load_n(&worker->kernel_text.start, __ATOMIC_RELAXED);
    const uint64_t end = __atomic_load_n(&worker->kernel_text.end, __ATOMIC_RELAXED);
    bool outside = record->sample->ip < start || record->sample->ip >= end;
    struct ringtail_callchain_run run = {0};
    if (ringtail_callchain_next(record->sample, &run) && run.level == RINGTAIL_LEVEL_KERNEL)
        for (size_t i = 0; i < run.count; i++)
            outside |= run.addresses[i] < start || run.addresses[i] >= end;
    return outside;
}

void rt_worker_join(struct rt_worker *worker)
{
    if (!worker->running)
        return;
    rt_queue_close(&worker->queue);
    pthread_join(worker->thread, NULL);
    worker->running = false;
}
