/* The recorder's calls. They run on the caller's thread, which only drains rings into the queue. */
#include "recorder/recorder.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/system.h"
#include "profile/recording.h"
#include "recorder/setup.h"

/* Seconds of backlog at the highest rates. Past it, samples are dropped and counted. */
#define QUEUE_LIMIT ((size_t)256 << 20)
/* The worker finds its tables cold each time it wakes, so it is woken seldom. */
#define BATCH_BLOCKS 16
#define HAND_OVER_INTERVAL (400 * RT_MILLISECOND)
/*
 * For names that may soon be gone: a perf map's addresses are reused, kallsyms has a BPF program
 * only while it is loaded, and a new process may take its debug files with its mount namespace.
 */
#define PROMPT_HAND_OVER_INTERVAL (100 * RT_MILLISECOND)
/* After this long without a mapping or an exit, a target counts as settled. */
#define SETTLING_TIME RT_SECOND

static int prepare_profile(struct ringtail_recorder *recorder, const struct ringtail_config *config,
                           const rt_names *labels, const struct ringtail_session_options *target)
{
    struct rt_builder *builder = &recorder->worker.builder;
    uint64_t wall_time = rt_system_now(CLOCK_REALTIME);
    RT_TRY(rt_builder_init(builder, wall_time - ringtail_session_now(recorder->session)));
    if (target->clock != RINGTAIL_CLOCK_MONOTONIC)
        builder->jit.monotonic_offset = builder->stacks.kernel.monotonic_offset =
            rt_system_now(CLOCK_MONOTONIC) - ringtail_session_now(recorder->session);
    RT_TRY(rt_setup_add_events(&builder->profile, config, labels, recorder->session));
    if (recorder->worker.waits.events.wanted)
        RT_TRY(rt_wait_events_describe(&recorder->worker.waits.events, &builder->profile));
    RT_TRY(rt_checkpoints_init(&recorder->checkpoints, recorder->session, &recorder->worker.queue,
                               builder->profile.events.count));
    RT_TRY(rt_profile_init(&recorder->worker.overall));
    return rt_setup_describe_run(&builder->profile, target, &recorder->run);
}

static int open_session_with_waits(struct ringtail_recorder *recorder,
                                   const struct ringtail_config *config,
                                   struct ringtail_session_options target,
                                   const struct ringtail_recorder_options *options,
                                   struct ringtail_error *error)
{
    struct rt_wait_events *waits = &recorder->worker.waits.events;
    RT_SCOPED(rt_config_guard) struct ringtail_config *ours = NULL;
    RT_TRY_MEMORY(error, ringtail_config_create(&ours));
    RT_TRY(rt_wait_events_choose(waits, config, ours, &target, error));
    RT_TRY(rt_setup_session(ours, &target, options, &recorder->session, error));
    RT_TRY_MEMORY(error,
                  rt_watch_init(&recorder->watch, recorder->session, &target,
                                &recorder->worker.queue, *waits, rt_setup_stack_bytes(options)));
    return 0;
}

static int prepare(struct ringtail_recorder *recorder, const struct ringtail_config *config,
                   const struct rt_recorder_extras *extras,
                   const struct ringtail_session_options *target,
                   const struct ringtail_recorder_options *options, struct ringtail_error *error)
{
    RT_TRY(options->flags & RINGTAIL_RECORDER_OFF_CPU
               ? open_session_with_waits(recorder, config, *target, options, error)
               : rt_setup_session(config, target, options, &recorder->session, error));
    int result = prepare_profile(recorder, config, extras->labels, target);
    if (result < 0)
        return rt_fail(error, result, "cannot prepare the profile: %s", rt_strerror(result));
    RT_TRY(rt_debug_search_init(&recorder->worker.builder.tasks.modules.debug_search,
                                options->debug_dirs, options->flags & RINGTAIL_RECORDER_DEBUGINFOD,
                                error));
    if (!options->path && options->callback)
        return 0;
    struct rt_worker *worker = &recorder->worker;
    RT_TRY(rt_files_open(&worker->files, options->path ? options->path : RT_DEFAULT_RECORDING,
                         extras->rotation_ns, error));
    worker->files.watcher = extras->watcher;
    recorder->checkpoints.rotation_ns = extras->rotation_ns;
    /* A full disk shows now, before the command runs. */
    return rt_files_flush(&worker->files, &worker->builder.profile, error);
}

int ringtail_recorder_open(const struct ringtail_config *config,
                           const struct ringtail_session_options *target,
                           const struct ringtail_recorder_options *options,
                           struct ringtail_recorder **recorder, struct ringtail_error *error)
{
    return rt_recorder_open(config, &(struct rt_recorder_extras){0}, target, options, recorder,
                            error);
}

int rt_recorder_open(const struct ringtail_config *config, const struct rt_recorder_extras *extras,
                     const struct ringtail_session_options *target,
                     const struct ringtail_recorder_options *options,
                     struct ringtail_recorder **recorder, struct ringtail_error *error)
{
    *recorder = NULL;
    struct ringtail_session_options our_target;
    struct ringtail_recorder_options our_options;
    RT_TRY(rt_options_import(&our_target, target, no_fallbacks, error));
    RT_TRY(rt_options_import(&our_options, options, debug_dirs, error));
    RT_TRY(rt_flags_check(our_options.flags,
                          RINGTAIL_RECORDER_DEBUGINFOD | RINGTAIL_RECORDER_OFF_CPU, "flags",
                          error));
    struct ringtail_recorder *made = calloc(1, sizeof *made);
    if (!made)
        return rt_fail_memory(error);
    rt_queue_init(&made->worker.queue, QUEUE_LIMIT);
    made->worker.files.output.fd = -1;
    made->worker.waits.stacks.builder = &made->worker.builder;
    made->worker.callback = our_options.callback;
    made->worker.queue.batch_blocks = our_options.callback ? 0 : BATCH_BLOCKS;
    made->worker.context = our_options.context;
    made->worker.follows_command = our_target.command && !our_target.cgroup &&
                                   !our_target.pid_count && !our_target.tid_count &&
                                   !(our_target.flags & RINGTAIL_SESSION_MACHINE) &&
                                   (our_target.inherit == RINGTAIL_INHERIT_DEFAULT ||
                                    our_target.inherit == RINGTAIL_INHERIT_ALL);
    made->ticks_slowly = extras->waits_in_poll && !our_target.tick_ns &&
                         !(our_options.flags & RINGTAIL_RECORDER_OFF_CPU) &&
                         rt_setup_may_tick_slowly(config);
    if (made->ticks_slowly)
        our_target.tick_ns = RT_SLOW_TICK;
    int result = prepare(made, config, extras, &our_target, &our_options, error);
    if (result < 0)
        ringtail_recorder_close(made);
    else
        *recorder = made;
    return result;
}

/* The worker has had no message yet, so its profile is still ours to change. */
static int begin_file(struct ringtail_recorder *recorder)
{
    struct rt_worker *worker = &recorder->worker;
    struct rt_profile *profile = &worker->builder.profile;
    worker->preamble = (struct rt_preamble){profile->strings.count, profile->notes.count};
    RT_TRY(rt_vector_push(&profile->runs, recorder->run));
    return rt_files_begin(&worker->files, profile);
}

int ringtail_recorder_start(struct ringtail_recorder *recorder, struct ringtail_error *error)
{
    if (recorder->checkpoints.started)
        return rt_fail(error, -EALREADY, "the recorder has been started before");
    RT_TRY(rt_worker_start(&recorder->worker, error));
    rt_checkpoints_start(&recorder->checkpoints);
    recorder->last_urgent = recorder->checkpoints.started;
    recorder->run.start_time = ringtail_session_now(recorder->session);
    recorder->run.start_wall_time = rt_system_now(CLOCK_REALTIME);
    int result = ringtail_session_start(recorder->session, error);
    if (result < 0) {
        rt_worker_join(&recorder->worker);
        return result;
    }
    RT_TRY_MEMORY(error, begin_file(recorder));
    rt_watch_notice_pause(&recorder->watch, recorder->run.start_time);
    rt_watch_tell_of_pause(&recorder->watch, UINT64_MAX);
    return 0;
}

static bool send(struct rt_worker *worker, const struct ringtail_record *record)
{
    const bool is_sample = record->kind == RINGTAIL_RECORD_SAMPLE;
    return rt_message_send_part(&worker->queue, record,
                                is_sample ? rt_stack_roots_needed(&worker->builder.roots, record)
                                          : 0);
}

static int enqueue(const struct ringtail_record *record, void *context)
{
    struct ringtail_recorder *recorder = context;
    struct rt_queue *queue = &recorder->worker.queue;
    const bool watches = recorder->watch.session;
    if (watches)
        rt_watch_tell_of_pause(&recorder->watch, record->time);
    if (!watches && rt_is_hit(record) ? rt_hit_send(queue, record)
                                      : send(&recorder->worker, record)) {
        recorder->urgent |=
            record->kind == RINGTAIL_RECORD_MAPPING || record->kind == RINGTAIL_RECORD_EXIT;
        recorder->fleeting = recorder->fleeting || rt_worker_needs_soon(&recorder->worker, record);
        return watches ? rt_watch_apply(&recorder->watch, record) : 0;
    }
    rt_checkpoints_count_drop(&recorder->checkpoints, record);
    return 0;
}

static int check_running(const struct ringtail_recorder *recorder, struct ringtail_error *error)
{
    return recorder->worker.running ? 0 : rt_fail(error, -EINVAL, "the recorder is not running");
}

static bool has_settled(const struct ringtail_recorder *recorder, uint64_t now)
{
    return now - recorder->last_urgent > SETTLING_TIME;
}

static uint64_t hand_over_interval(const struct ringtail_recorder *recorder, uint64_t now)
{
    if (recorder->worker.queue.batch_blocks == 0)
        return 0;
    return has_settled(recorder, now) && !recorder->fleeting ? HAND_OVER_INTERVAL
                                                             : PROMPT_HAND_OVER_INTERVAL;
}

static void hand_over(struct ringtail_recorder *recorder)
{
    const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
    if (!recorder->urgent && now - recorder->last_hand_over < hand_over_interval(recorder, now))
        return;
    rt_queue_send(&recorder->worker.queue, recorder->urgent);
    if (recorder->urgent)
        recorder->last_urgent = now;
    recorder->urgent = recorder->fleeting = false;
    recorder->last_hand_over = now;
}

static int longest_wait_ms(const struct ringtail_recorder *recorder, int timeout_ms)
{
    if (recorder->watch.behind)
        return 0;
    if (!recorder->ticks_slowly || has_settled(recorder, rt_system_now(CLOCK_MONOTONIC)))
        return timeout_ms;
    const int tick_ms = (int)(RT_TICK / RT_MILLISECOND);
    return timeout_ms < 0 ? tick_ms : RT_MIN(timeout_ms, tick_ms);
}

int ringtail_recorder_poll(struct ringtail_recorder *recorder, int timeout_ms,
                           struct ringtail_error *error)
{
    struct rt_worker *worker = &recorder->worker;
    RT_TRY(check_running(recorder, error));
    rt_watch_notice_pause(&recorder->watch, ringtail_session_now(recorder->session));
    RT_TRY(ringtail_session_poll(recorder->session, longest_wait_ms(recorder, timeout_ms), enqueue,
                                 recorder, error));
    rt_watch_tell_of_pause(&recorder->watch, UINT64_MAX);
    RT_TRY(rt_checkpoints_send_if_due(&recorder->checkpoints, error));
    rt_watch_glimpse(&recorder->watch);
    hand_over(recorder);
    RT_TRY(rt_worker_check(worker, error));
    return !ringtail_session_finished(recorder->session) &&
           !__atomic_load_n(&worker->satisfied, __ATOMIC_RELAXED);
}

static int drain_to_the_end(struct ringtail_recorder *recorder, struct ringtail_error *error)
{
    rt_watch_notice_pause(&recorder->watch, ringtail_session_now(recorder->session));
    int result = ringtail_session_stop(recorder->session);
    const uint64_t stopped = ringtail_session_now(recorder->session);
    if (result < 0)
        return rt_fail(error, result, "cannot stop the events: %s", rt_strerror(result));
    while (!ringtail_session_finished(recorder->session))
        RT_TRY(ringtail_session_poll(recorder->session, 0, enqueue, recorder, error));
    rt_watch_tell_of_pause(&recorder->watch, UINT64_MAX);
    return rt_checkpoints_send(&recorder->checkpoints, RT_CHECKPOINT_LAST, stopped, error);
}

int ringtail_recorder_finish(struct ringtail_recorder *recorder,
                             const struct ringtail_summary **summary, struct ringtail_error *error)
{
    struct rt_worker *worker = &recorder->worker;
    if (summary)
        *summary = NULL;
    RT_TRY(check_running(recorder, error));
    int result = drain_to_the_end(recorder, error);
    rt_worker_join(worker);
    RT_TRY(result);
    RT_TRY(rt_worker_check(worker, error));
    RT_TRY(rt_files_finish(&worker->files, error));
    RT_TRY_MEMORY(error, rt_profile_summarize(rt_worker_outcome(worker)));
    if (summary)
        *summary = &rt_worker_outcome(worker)->summary;
    return 0;
}

void ringtail_recorder_close(struct ringtail_recorder *recorder)
{
    if (!recorder)
        return;
    struct rt_worker *worker = &recorder->worker;
    /* So that what has been drained reaches the file. */
    if (worker->running)
        rt_checkpoints_send(&recorder->checkpoints, RT_CHECKPOINT_BATCH,
                            ringtail_session_now(recorder->session), NULL);
    rt_worker_join(worker);
    ringtail_session_close(recorder->session);
    rt_files_free(&worker->files);
    rt_profile_free(&worker->overall);
    rt_expansion_free(&worker->expansion);
    rt_watch_free(&recorder->watch);
    rt_waits_free(&worker->waits);
    rt_builder_free(&worker->builder);
    rt_queue_free(&worker->queue);
    rt_checkpoints_free(&recorder->checkpoints);
    free(recorder);
}

struct ringtail_session *ringtail_recorder_session(struct ringtail_recorder *recorder)
{
    return recorder->session;
}
