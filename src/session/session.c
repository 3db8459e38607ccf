/* A session's life cycle. */
#include "session/session.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "base/sized.h"
#include "base/system.h"
#include "event/cpus.h"
#include "session/proc.h"

#define KNOWN_FLAGS                                                       \
    (RT_OPEN_FLAGS | RINGTAIL_SESSION_MACHINE | RINGTAIL_SESSION_PAUSED | \
     RINGTAIL_SESSION_STOP_TO_ATTACH)
/* Across rings, records were seen to arrive up to 68 microseconds late. */
#define DEFAULT_MARGIN RT_MILLISECOND
#define DEFAULT_TICK (100 * RT_MILLISECOND)
/* Without inheritance, new threads are found only at a tick. */
#define FOLLOWING_TICK (10 * RT_MILLISECOND)
/* Reading /proc, and the caller's own work, need descriptors too. */
#define SPARE_DESCRIPTORS 32

const char *ringtail_version(void)
{
    return RINGTAIL_VERSION;
}

int rt_session_watch(struct ringtail_session *session, int fd, bool control)
{
    struct epoll_event event = {.events = EPOLLIN, .data.u32 = control};
    return epoll_ctl(session->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0 ? rt_errno() : 0;
}

void rt_session_unwatch(struct ringtail_session *session, int *fd)
{
    if (*fd >= 0)
        epoll_ctl(session->epoll_fd, EPOLL_CTL_DEL, *fd, NULL);
    rt_close(fd);
}

void rt_session_wake(const struct ringtail_session *session)
{
    eventfd_write(session->wake_fd, 1);
}

static struct timespec timespec_of(uint64_t ns)
{
    return (struct timespec){(time_t)(ns / RT_SECOND), (long)(ns % RT_SECOND)};
}

void rt_session_tick_in(const struct ringtail_session *session, uint64_t delay_ns)
{
    const struct itimerspec timer = {
        .it_value = timespec_of(RT_MIN(delay_ns, session->options.tick_ns)),
        .it_interval = timespec_of(session->options.tick_ns),
    };
    timerfd_settime(session->timer_fd, 0, &timer, NULL);
}

void rt_session_keep_spare_descriptors(struct ringtail_session *session)
{
    struct rlimit limit;
    if (!session->policy.may_raise_limit || rt_system_limit_get(RLIMIT_NOFILE, &limit) < 0)
        return;
    /* The kernel hands out the lowest free number, so one in use this high leaves few. */
    if (limit.rlim_cur <= SPARE_DESCRIPTORS ||
        fcntl((int)(limit.rlim_cur - SPARE_DESCRIPTORS), F_GETFD) >= 0)
        rt_fallback_raise_limit(&session->policy);
}

static int import_options(struct ringtail_session_options *options,
                          const struct ringtail_session_options *theirs,
                          struct ringtail_error *error)
{
    RT_TRY(rt_options_import(options, theirs, no_fallbacks, error));
    RT_TRY(rt_flags_check(options->flags, KNOWN_FLAGS, "the session's flags", error));
    RT_TRY(rt_role_check(options->inherit, options->clock, error));
    if ((options->pid_count && !options->pids) || (options->tid_count && !options->tids))
        return rt_fail(error, -EINVAL, "a count of pids or tids comes without their list");
    int kinds = (options->pid_count || options->tid_count) + !!options->cgroup +
                !!(options->flags & RINGTAIL_SESSION_MACHINE);
    if (kinds > 1)
        return rt_fail(error, -EINVAL,
                       "the target is processes, a cgroup or the machine, not several");
    if (options->inherit == RINGTAIL_INHERIT_DEFAULT)
        options->inherit = options->tid_count && !options->pid_count ? RINGTAIL_INHERIT_NONE
                                                                     : RINGTAIL_INHERIT_ALL;
    options->order_margin_ns = options->order_margin_ns ? options->order_margin_ns : DEFAULT_MARGIN;
    options->tick_ns = options->tick_ns ? options->tick_ns : DEFAULT_TICK;
    return 0;
}

static struct ringtail_session *session_create(const struct ringtail_session_options *options)
{
    struct ringtail_session *session = malloc(sizeof *session);
    if (!session)
        return NULL;
    *session = (struct ringtail_session){
        .options = *options,
        .policy = {.forbidden = options->no_fallbacks,
                   .may_raise_limit = options->flags & RINGTAIL_OPEN_RAISE_LIMIT},
        .paused = options->flags & RINGTAIL_SESSION_PAUSED,
#ifdef __GLIBC__
        /* Busy drains overlap, and would otherwise keep the controlling thread out for ever. */
        .lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
#else
        .lock = PTHREAD_RWLOCK_INITIALIZER,
#endif
        .command = RT_NO_COMMAND,
        .command_pidfd = -1,
        .cgroup_fd = -1,
        .members.lock = PTHREAD_MUTEX_INITIALIZER,
        .epoll_fd = -1,
        .timer_fd = -1,
        .wake_fd = -1,
    };
    rt_streams_init(&session->streams);
    return session;
}

static int open_wakers(struct ringtail_session *session)
{
    session->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
    if (session->epoll_fd < 0)
        return rt_errno();
    session->timer_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
    if (session->timer_fd < 0)
        return rt_errno();
    session->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (session->wake_fd < 0)
        return rt_errno();
    RT_TRY(rt_session_watch(session, session->timer_fd, true));
    return rt_session_watch(session, session->wake_fd, true);
}

static int choose_cpus_and_cgroup(struct ringtail_session *session, struct ringtail_error *error)
{
    if (session->options.cpus)
        RT_TRY(rt_cpus_parse(session->options.cpus, &session->chosen_cpus, error));
    rt_vector_each(cpu, &session->chosen_cpus)
        RT_TRY(rt_cpu_check(*cpu, error));
    if (session->options.cgroup) {
        session->cgroup_fd = rt_cgroup_open(session->options.cgroup, error);
        RT_TRY(session->cgroup_fd);
    }
    return 0;
}

static int add_events(struct ringtail_session *session, const struct ringtail_config *config,
                      struct ringtail_error *error)
{
    if (config)
        return rt_slots_add(session, config, error);
    struct ringtail_config *standard;
    RT_TRY_MEMORY(error, ringtail_config_create(&standard));
    int result = ringtail_config_add(standard, NULL, error);
    if (result >= 0)
        result = rt_slots_add(session, standard, error);
    ringtail_config_free(standard);
    return result;
}

static int add_targets(struct ringtail_session *session, struct ringtail_error *error)
{
    const struct ringtail_session_options *options = &session->options;
    if (session->command.pid) {
        session->command_pidfd = rt_system_pidfd_open(session->command.pid);
        if (session->command_pidfd >= 0 &&
            rt_session_watch(session, session->command_pidfd, true) < 0)
            rt_close(&session->command_pidfd);
    }
    for (size_t i = 0; i < options->pid_count; i++)
        RT_TRY(rt_targets_add(session, options->pids[i], true, error));
    for (size_t i = 0; i < options->tid_count; i++)
        RT_TRY(rt_targets_add(session, options->tids[i], false, error));
    if (session->targets.count == 0 && rt_session_follows_tasks(session))
        RT_TRY(rt_targets_add(session, session->command.pid, true, error));
    return 0;
}

static int prepare(struct ringtail_session *session, const struct ringtail_config *config,
                   struct ringtail_error *error)
{
    struct ringtail_session_options *options = &session->options;
    struct rlimit limit;
    bool has_limit = rt_system_limit_get(RLIMIT_NOFILE, &limit) == 0;
    rt_session_keep_spare_descriptors(session);
    RT_TRY(choose_cpus_and_cgroup(session, error));
    RT_TRY(add_events(session, config, error));
    RT_TRY(rt_ring_size_choose(options->ring_bytes, rt_slots_sample_size(session),
                               options->wakeup_bytes, &options->ring_bytes, error));
    /* Forked before there are descriptors for it to keep alive. */
    if (options->command)
        RT_TRY(
            rt_command_hold(&session->command, options->command, has_limit ? &limit : NULL, error));
    int result = open_wakers(session);
    if (result < 0)
        return rt_fail(error, result, "cannot set up polling: %s", rt_strerror(result));
    RT_TRY(add_targets(session, error));
    rt_session_keep_spare_descriptors(session);
    RT_TRY(rt_lanes_open(session, error));

    const struct rt_attachment everything = {.cpu = RINGTAIL_NO_CPU};
    RT_TRY(rt_attach_cpus(session, &everything, error));
    RT_TRY(rt_attach_tasks(session, &everything, error));
    if (rt_slots_fallbacks(session) & RINGTAIL_FALLBACK_FOLLOW_THREADS)
        options->tick_ns = RT_MIN(options->tick_ns, FOLLOWING_TICK);
    session->last_upkeep = rt_system_now(CLOCK_MONOTONIC);
    rt_session_tick_in(session, options->tick_ns);
    return 0;
}

int ringtail_session_open(const struct ringtail_config *config,
                          const struct ringtail_session_options *options,
                          struct ringtail_session **session, struct ringtail_error *error)
{
    *session = NULL;
    struct ringtail_session_options ours;
    RT_TRY(import_options(&ours, options, error));
    struct ringtail_session *made = session_create(&ours);
    if (!made)
        return rt_fail_memory(error);
    int result = prepare(made, config, error);
    if (result < 0)
        ringtail_session_close(made);
    else
        *session = made;
    return result;
}

static void enter_phase(struct ringtail_session *session, enum rt_phase phase)
{
    __atomic_store_n(&session->phase, phase, __ATOMIC_RELAXED);
}

/*
 * The tracker starts before /proc is read, so nothing falls between the two, and the description
 * is dated before both, so that what really happens meanwhile is applied on top of it.
 */
static int start_tracking(struct ringtail_session *session)
{
    uint64_t time = ringtail_session_now(session);
    RT_TRY(rt_handles_switch(session, 0, RT_HANDLES_TRACKER | RT_HANDLES_BUT_AT_EXEC, true));
    return rt_targets_describe(session, time);
}

int ringtail_session_start(struct ringtail_session *session, struct ringtail_error *error)
{
    RT_LOCKED(session);
    if (session->phase != RT_PHASE_READY)
        return rt_fail(error, -EALREADY, "the session has been started or stopped before");
    enter_phase(session, RT_PHASE_RUNNING);
    int result = start_tracking(session);
    if (result < 0)
        rt_error_set(error, result, "cannot start the side-band records: %s", rt_strerror(result));
    if (result == 0)
        result = rt_attach_start(session, 0, error);
    if (result == 0 && session->command.pid)
        result = rt_command_release(&session->command, error);
    if (result < 0)
        rt_session_halt(session);
    return result;
}

/* The records that described the targets have likely been overwritten, so they are made again. */
int rt_session_snapshot(struct ringtail_session *session)
{
    session->snapshot_due = false;
    if (!(session->options.flags & RINGTAIL_OPEN_OVERWRITE))
        return 0;
    RT_TRY(rt_lanes_snapshot(session));
    rt_session_wake(session);
    return rt_targets_describe(session, RT_MAX(session->merge.newest, 1));
}

static bool would_replace_a_lent_record(const struct ringtail_session *session)
{
    return session->reading && (session->options.flags & RINGTAIL_OPEN_OVERWRITE);
}

int ringtail_session_pause(struct ringtail_session *session)
{
    RT_LOCKED(session);
    if (session->phase != RT_PHASE_RUNNING)
        return -EINVAL;
    if (session->paused)
        return 0;
    if (would_replace_a_lent_record(session))
        return -EBUSY;
    RT_TRY(rt_churn_switch(session, 0, RT_HANDLES_EVENTS, false));
    session->paused = true;
    return rt_session_snapshot(session);
}

int ringtail_session_resume(struct ringtail_session *session)
{
    RT_LOCKED(session);
    if (session->phase != RT_PHASE_RUNNING)
        return -EINVAL;
    if (!session->paused)
        return 0;
    session->paused = false;
    return rt_churn_switch(session, 0, RT_HANDLES_EVENTS, true);
}

bool ringtail_session_paused(const struct ringtail_session *session)
{
    return session->paused;
}

int rt_session_halt(struct ringtail_session *session)
{
    if (session->phase == RT_PHASE_STOPPED)
        return 0;
    enter_phase(session, RT_PHASE_STOPPED);
    rt_session_wake(session);
    /* The events go first, so that no sample is without its side-band records. */
    RT_TRY(rt_handles_switch(session, 0, RT_HANDLES_EVENTS, false));
    RT_TRY(rt_churn_switch(session, 0, RT_HANDLES_EVENTS | RT_HANDLES_TRACKER, false));
    rt_loss_note_stop(session);
    session->snapshot_due = !session->paused && would_replace_a_lent_record(session);
    return session->paused || session->snapshot_due ? 0 : rt_session_snapshot(session);
}

int ringtail_session_stop(struct ringtail_session *session)
{
    RT_LOCKED(session);
    return rt_session_halt(session);
}

void ringtail_session_close(struct ringtail_session *session)
{
    if (!session)
        return;
    rt_command_free(&session->command);
    rt_handles_truncate(session, 0);
    rt_lanes_close(session);
    rt_slots_truncate(session, 0);
    rt_targets_truncate(session, 0);
    rt_streams_free(&session->streams);
    rt_members_free(&session->members);
    rt_map_free(&session->ids);
    rt_vector_free(&session->handles);
    rt_vector_free(&session->slots);
    rt_vector_free(&session->targets);
    rt_vector_free(&session->chosen_cpus);
    rt_vector_free(&session->descriptions);
    rt_vector_free(&session->read_buffer);
    rt_close(&session->command_pidfd);
    rt_close(&session->cgroup_fd);
    rt_close(&session->epoll_fd);
    rt_close(&session->timer_fd);
    rt_close(&session->wake_fd);
    pthread_rwlock_destroy(&session->lock);
    free(session);
}

int ringtail_session_fd(const struct ringtail_session *session)
{
    return session->epoll_fd;
}

uint64_t ringtail_session_now(const struct ringtail_session *session)
{
    return rt_system_now(rt_clock_id(session->options.clock));
}
