/* What a session opens, where, and in what state. */
#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "base/vector.h"
#include "harness.h"
#include "session/proc.h"

#define FAULTS PERF_COUNT_SW_PAGE_FAULTS

TEST(each_ring_is_owned_by_a_disabled_uninherited_dummy_on_the_collector_s_thread)
{
    start_session(SESSION(.clock = RINGTAIL_CLOCK_REALTIME, .wakeup_bytes = 1000,
                          .flags = RINGTAIL_OPEN_OVERWRITE));
    for (int cpu = 0; cpu < 2; cpu++) {
        const struct fake_event *owner = owner_on(cpu);
        assert_true(owner->attr.type == PERF_TYPE_SOFTWARE &&
                    owner->attr.config == PERF_COUNT_SW_DUMMY);
        assert_true(owner->pid == 0 && owner->cpu == cpu && owner->ring.control);
        assert_true(!owner->enabled && !owner->attr.inherit && owner->attr.exclude_kernel);
        assert_true(owner->attr.watermark && owner->attr.wakeup_watermark == 1000);
        assert_true(owner->attr.write_backward);
    }
    rt_vector_each(event, &fake.events)
        if (event->fd >= 0)
            assert_true(event->attr.use_clockid && event->attr.clockid == CLOCK_REALTIME);
    assert_int_equal(ringtail_session_now(rig.session), fake.now + RT_SECOND);
}

TEST(every_event_writes_to_its_cpu_s_ring_from_the_moment_it_opens)
{
    fake_thread(TARGET, TARGET + 1);
    add_event(WHAT(.name = "cpu-clock,faults"));
    start_session(NULL);
    size_t writers = 0;
    rt_vector_each(event, &fake.events) {
        if (event->fd < 0 || event->ring.control)
            continue;
        assert_int_equal(event->flags,
                         PERF_FLAG_FD_CLOEXEC | PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP);
        assert_ptr_equal(event->output, owner_on(event->cpu));
        assert_int_equal(event->redirects, 0);
        writers++;
    }
    /* The two events and the side-band one, on two threads and two CPUs. */
    assert_int_equal(writers, 3 * 2 * 2);
}

TEST(events_wait_for_the_start_and_are_then_enabled_twice)
{
    assert_ok(try_session(NULL));
    assert_false(clock_on(0)->enabled || tracker_on(0)->enabled);
    assert_ok(ringtail_session_start(rig.session, &rig.error));
    for (int cpu = 0; cpu < 2; cpu++)
        assert_true(clock_on(cpu)->enables >= 2 && tracker_on(cpu)->enables >= 2);
    assert_fails(ringtail_session_start(rig.session, &rig.error), EALREADY, "started");
}

TEST(a_pause_stops_the_events_but_not_the_side_band_records)
{
    start_session(SESSION(.flags = RINGTAIL_SESSION_PAUSED));
    assert_true(!clock_on(1)->enabled && tracker_on(1)->enabled);
    assert_ok(ringtail_session_resume(rig.session));
    assert_true(clock_on(1)->enabled);
    assert_ok(ringtail_session_pause(rig.session));
    assert_true(!clock_on(1)->enabled && tracker_on(1)->enabled);
    assert_ok(ringtail_session_stop(rig.session));
    assert_false(tracker_on(1)->enabled);
    assert_int_equal(ringtail_session_resume(rig.session), -EINVAL);
}

TEST(a_command_s_events_are_left_for_its_exec_to_enable)
{
    start_session(SESSION(.command = (const char *[]){"sh", "-c", "exit 3", NULL}));
    const int pid = session_stats().command_pid;
    const struct fake_event *event = fake_find(PERF_COUNT_SW_CPU_CLOCK, pid, 0);
    assert_true(event->attr.enable_on_exec && event->enables == 0);
    siginfo_t info;
    assert_int_equal(waitid(P_PID, pid, &info, WEXITED | WNOWAIT), 0);
    upkeep_later();
    assert_true(ringtail_session_finished(rig.session));
    assert_int_equal(WEXITSTATUS(session_stats().command_status), 3);
}

TEST(without_a_target_the_session_watches_the_caller)
{
    assert_ok(ringtail_session_open(NULL, NULL, &rig.session, &rig.error));
    assert_true(fake_find(PERF_COUNT_SW_CPU_CLOCK, (int)syscall(SYS_gettid), 1)->attr.inherit);
}

TEST(a_process_brings_all_its_threads_and_a_thread_only_itself)
{
    int tids[4];
    fake_thread(TARGET, TARGET + 1);
    start_session(NULL);
    assert_int_equal(ringtail_session_threads(rig.session, tids, 4), 2);
    assert_int_equal(tids[0] + tids[1], TARGET + TARGET + 1);
    start_session(SESSION(.tids = (int[]){TARGET + 1}, .tid_count = 1));
    assert_int_equal(ringtail_session_threads(rig.session, tids, 4), 1);
    assert_false(fake_find(PERF_COUNT_SW_CPU_CLOCK, TARGET + 1, 0)->attr.inherit);
    assert_fails(try_session(SESSION(.pids = (int[]){TARGET + 9}, .pid_count = 1)), ESRCH,
                 "5000009");
}

TEST(a_cgroup_is_watched_by_its_descriptor_on_each_cpu)
{
    fake_file("/sys/fs/cgroup/work/cgroup.procs", "%s", "");
    fake_file("/proc/self/mounts", "none /sys/fs/cgroup cgroup2 rw 0 0\n");
    start_session(SESSION(.cgroup = "/work"));
    unsigned cpus = 0;
    rt_vector_each(event, &fake.events)
        if (event->attr.config == PERF_COUNT_SW_CPU_CLOCK && (event->flags & PERF_FLAG_PID_CGROUP))
            cpus |= 1u << event->cpu;
    assert_int_equal(cpus, 3);
}

TEST(side_band_records_come_from_every_cpu_when_sampling_is_limited_to_some)
{
    add_event(WHAT(.side_band = RINGTAIL_SIDE_BAND_MAPPINGS));
    start_session(SESSION(.cpus = "1"));
    assert_null(fake_lookup(PERF_COUNT_SW_CPU_CLOCK, TARGET, 0));
    assert_false(clock_on(1)->attr.mmap);
    assert_true(tracker_on(0)->attr.mmap && tracker_on(1)->attr.mmap);
}

TEST(one_event_can_watch_all_cpus_whatever_the_target)
{
    add_event(NULL);
    add_event(WHAT(.name = "{cs,faults}", .flags = RINGTAIL_EVENT_ALL_CPUS));
    start_session(SESSION(.cpus = "1"));
    for (int cpu = 0; cpu < 2; cpu++)
        assert_false(fake_find(FAULTS, -1, cpu)->leader->attr.inherit);
    assert_true(clock_on(1)->attr.inherit);
}

TEST(bpf_output_is_cpu_wide_and_hands_back_its_descriptors)
{
    add_event(WHAT(.name = "cpu-clock,bpf-output"));
    start_session(NULL);
    for (int cpu = 0; cpu < 2; cpu++) {
        const struct fake_event *event = fake_find(PERF_COUNT_SW_BPF_OUTPUT, -1, cpu);
        assert_int_equal(ringtail_session_event_fd(rig.session, 1, cpu), event->fd);
        assert_true(!event->attr.inherit && (event->attr.sample_type & PERF_SAMPLE_RAW));
    }
    assert_int_equal(ringtail_session_event_fd(rig.session, 0, 0), -ENOENT);
}

TEST(cpu_numbers_may_have_gaps)
{
    int cpus[4];
    fake_set_online("0,3,700");
    start_session(NULL);
    assert_int_equal(ringtail_session_cpus(rig.session, cpus, 4), 3);
    assert_memory_equal(cpus, ((int[]){0, 3, 700}), 3 * sizeof(int));
    for (size_t i = 0; i < 3; i++) {
        fake_sample(clock_on(cpus[i]), TARGET, fake.now + i, 0);
        assert_int_equal(owner_on(cpus[i])->cpu, cpus[i]);
    }
    assert_int_equal(poll_later(), 3);
    assert_int_equal(rig.seen[2]->cpu, 700);
    assert_int_equal(ringtail_session_cpu_fd(rig.session, 1), -ENODEV);
    assert_fails(ringtail_session_drain(rig.session, 2, NULL, NULL, &rig.error), ENODEV, "CPU 2");
}

TEST(a_cpu_wide_event_is_reopened_when_its_cpu_returns_and_keeps_its_count)
{
    start_session(SESSION(.flags = RINGTAIL_SESSION_MACHINE));
    struct fake_event *old = fake_find(PERF_COUNT_SW_CPU_CLOCK, -1, 1);
    old->count = 30;
    upkeep_later();
    fake_sample(old, TARGET, fake.now, 0);
    fake_set_online("0");
    upkeep_later();
    assert_int_equal(session_stats().cpu_restarts, 0);
    fake_set_online("0-1");
    upkeep_later();
    upkeep_later();

    struct fake_event *new = fake_find(PERF_COUNT_SW_CPU_CLOCK, -1, 1);
    assert_true(new != old &&new->enabled && !new->dead);
    new->count = 12;
    fake_sample(new, TARGET, fake.now, 0);
    assert_int_equal(poll_later(), 2);
    assert_int_equal(event_stats(0).count, 42);
    assert_int_equal(session_stats().cpu_restarts, 1);
}

TEST(a_cpu_that_was_offline_only_between_two_looks_is_noticed)
{
    start_session(SESSION(.flags = RINGTAIL_SESSION_MACHINE));
    fake_advance(1000);
    fake_set_online("0");
    fake_set_online("0-1");
    upkeep_later();
    upkeep_later();
    assert_false(fake_find(PERF_COUNT_SW_CPU_CLOCK, -1, 1)->dead);
}

TEST(a_cpu_that_comes_online_for_the_first_time_joins_in_order)
{
    int cpus[3];
    fake_set_online("0,2");
    start_session(NULL);
    fake_set_online("0-2");
    upkeep_later();
    assert_int_equal(ringtail_session_cpus(rig.session, cpus, 3), 3);
    assert_memory_equal(cpus, ((int[]){0, 1, 2}), sizeof cpus);
    assert_true(clock_on(1)->enabled);
    fake_sample(clock_on(1), TARGET, fake.now, 0);
    assert_int_equal(poll_later(), 1);
}

TEST(new_cpus_are_looked_for_until_every_possible_one_has_a_ring)
{
    fake_file("/sys/devices/system/cpu/possible", "0-2\n");
    start_session(NULL);
    upkeep_later();
    fake_set_online("0-2");
    upkeep_later();
    assert_int_equal(ringtail_session_cpus(rig.session, NULL, 0), 3);
    fake_file("/sys/devices/system/cpu/online", "not read\n");
    upkeep_later();
    assert_true(clock_on(2)->enabled);
}

/* The kernel lists a CPU as online a moment before it takes events for it. */
static int refuse_cpu_1(const struct fake_event *request)
{
    return request->pid == -1 && request->cpu == 1 ? ENODEV : 0;
}

TEST(a_cpu_that_is_not_quite_back_is_tried_again)
{
    start_session(SESSION(.flags = RINGTAIL_SESSION_MACHINE));
    fake_set_online("0");
    upkeep_later();
    fake_set_online("0-1");
    fake.refuse = refuse_cpu_1;
    upkeep_later();
    upkeep_later();
    fake.refuse = NULL;
    upkeep_later();
    const struct fake_event *clock = fake_find(PERF_COUNT_SW_CPU_CLOCK, -1, 1);
    assert_true(clock->enabled && !clock->dead);
}

static int last_born;
static int birth_limit;

/* Each thread starts another just before it is attached. */
static int start_a_thread(const struct fake_event *request)
{
    if (request->pid == last_born && last_born < birth_limit) {
        fake_thread(TARGET, ++last_born);
        fake_advance(100 * RT_MILLISECOND);
    }
    return 0;
}

static void attach_under_churn(int births)
{
    last_born = TARGET;
    birth_limit = TARGET + births;
    fake.refuse = start_a_thread;
    start_session(NULL);
}

TEST(threads_born_during_the_attach_are_found_by_rescanning)
{
    attach_under_churn(5);
    assert_int_equal(ringtail_session_threads(rig.session, NULL, 0), 6);
    assert_int_equal(session_stats().unsettled_attaches, 0);
}

TEST(rescanning_has_a_bound_and_reports_reaching_it)
{
    attach_under_churn(100);
    assert_true(last_born < birth_limit);
    assert_int_equal(session_stats().unsettled_attaches, 1);
}

static int end_a_thread_halfway(const struct fake_event *request)
{
    if (request->pid == TARGET + 1 && request->cpu == 1 && fake_thread_exists(TARGET + 1))
        fake_thread_end(TARGET, TARGET + 1);
    return 0;
}

TEST(a_thread_that_exits_during_the_attach_is_tolerated)
{
    fake_thread(TARGET, TARGET + 1);
    fake.refuse = end_a_thread_halfway;
    start_session(NULL);
    assert_false(fake_thread_exists(TARGET + 1));
    assert_true(clock_on(1)->enabled);
}

static bool stopped_at_open;

static int note_stop_and_refuse(const struct fake_event *request)
{
    if (request->pid <= 0)
        return 0;
    struct rt_task_state state;
    stopped_at_open = rt_proc_state(request->pid, &state) == 0 && state.state == 'T';
    return EIO;
}

TEST(a_target_that_is_stopped_for_the_attach_is_resumed_even_if_that_fails)
{
    const int child = assert_succeeds(fork(), NULL);
    while (child == 0)
        pause();
    fake.refuse = note_stop_and_refuse;
    fake.clock_stands_still = true;
    int result = try_session(
        SESSION(.pids = &child, .pid_count = 1, .flags = RINGTAIL_SESSION_STOP_TO_ATTACH));
    siginfo_t info = {0};
    waitid(P_PID, child, &info, WCONTINUED | WNOHANG);
    kill(child, SIGKILL);
    waitpid(child, NULL, 0);
    assert_int_equal(result, -EIO);
    assert_true(stopped_at_open);
    assert_int_equal(info.si_code, CLD_CONTINUED);
}

TEST(events_and_processes_added_while_it_runs_start_at_once)
{
    fake_thread(TARGET + 10, TARGET + 10);
    start_session(NULL);
    assert_int_equal(ringtail_session_add_event(rig.session, WHAT(.name = "faults"), &rig.error),
                     1);
    assert_true(fake_find(FAULTS, TARGET, 1)->enabled);
    assert_ok(ringtail_session_add_process(rig.session, TARGET + 10, &rig.error));
    assert_true(fake_find(PERF_COUNT_SW_CPU_CLOCK, TARGET + 10, 0)->enabled);
    fake_sample(fake_find(FAULTS, TARGET + 10, 1), TARGET + 10, fake.now, 0);
    assert_int_equal(poll_later(), 1);
    assert_int_equal(rig.seen[0]->event, 1);
}

TEST(a_failed_addition_leaves_the_session_as_it_was)
{
    start_session(NULL);
    const size_t open = fake_open_count();
    assert_fails(
        ringtail_session_add_event(rig.session, WHAT(.name = "faults,branches"), &rig.error),
        ENOENT, "branches");
    assert_fails(ringtail_session_add_process(rig.session, TARGET + 10, &rig.error), ESRCH,
                 "process");
    assert_int_equal(fake_open_count(), open);
    assert_int_equal(session_stats().event_count, 1);
}

static unsigned failing_call;

static int fail_one_call(const struct fake_event *request)
{
    (void)request;
    return fake.open_calls == failing_call ? EIO : 0;
}

TEST(a_set_up_that_fails_at_any_open_releases_everything_and_says_where)
{
    const size_t descriptors = descriptor_count();
    fake_thread(TARGET, TARGET + 1);
    add_event(WHAT(.name = "{cpu-clock,faults},bpf-output"));
    fake.refuse = fail_one_call;
    bool named_the_follower = false;
    for (failing_call = 1; try_session(NULL) < 0; failing_call++) {
        assert_null(rig.session);
        assert_int_equal(rig.error.code, -EIO);
        assert_contains(rig.error.cause, "CPU ");
        named_the_follower |= !!strstr(rig.error.cause, "faults for pid 5000001 on CPU 1");
        assert_int_equal(descriptor_count(), descriptors);
        assert_int_equal(fake.locked, 0);
        fake.open_calls = 0;
    }
    assert_true(named_the_follower);
    assert_int_equal(failing_call, fake_open_count() + 1);
}

TEST(a_wrong_data_offset_fails_a_session)
{
    fake.data_offset_skew = 8;
    assert_fails(try_session(NULL), EPROTO, "offset 4104");
}
