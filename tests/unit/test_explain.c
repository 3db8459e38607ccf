/* An error names the real cause, and never guesses. */
#include <linux/capability.h>

#include "harness.h"

#define CAPABILITY(name) (UINT64_C(1) << CAP_##name)

static int answer;

static int refuse_all(const struct fake_event *request)
{
    (void)request;
    return answer;
}

static void expect(int code, const struct ringtail_event_options *what, const char *cause)
{
    answer = code;
    fake.refuse = refuse_all;
    assert_fails(try_open(what), code, cause);
}

TEST(an_error_names_the_event_the_pid_and_the_cpu)
{
    assert_fails(try_open_at(WHAT(.name = "faults"), TARGET + 1, 1, NULL), ESRCH,
                 "faults for pid 5000001 on CPU 1: there is no such process");
    assert_fails(try_open_at(WHAT(.name = "branches"), -1, 0, NULL), ENOENT,
                 "branches for all processes on CPU 0");
}

TEST(the_paranoid_level_is_blamed_with_the_level_that_would_do)
{
    fake_set_privileges(2, 0);
    assert_fails(try_open(WHAT(.name = "cpu-clock:k")), EACCES,
                 "is 2, and seeing the kernel needs 1");
    assert_contains(rig.error.remedy, "CAP_PERFMON, or: sudo sysctl kernel.perf_event_paranoid=1");
    assert_fails(try_open(WHAT(.name = "cs")), EACCES, "fires only in the kernel needs 1");
    assert_fails(try_open_at(NULL, -1, 0, NULL), EACCES, "whole CPUs or a cgroup needs 0");
    fake_tracepoint("sched", "sched_switch", 1);
    assert_fails(try_open(WHAT(.name = "sched:sched_switch", .sample_fields = PERF_SAMPLE_RAW)),
                 EACCES, "a tracepoint's fields needs -1");
}

TEST(a_level_above_2_is_blamed_and_cap_perfmon_is_not_offered)
{
    fake_set_privileges(4, CAPABILITY(PERFMON));
    add_event(WHAT(.name = "faults"));
    assert_fails(try_session(NULL), EACCES, "is 4, and any use of perf events needs 2");
    assert_contains(rig.error.cause, "faults");
    assert_null(strstr(rig.error.remedy, "CAP_PERFMON"));
}

TEST(the_paranoid_level_is_not_blamed_when_a_capability_overrides_it)
{
    fake_set_privileges(2, CAPABILITY(PERFMON));
    expect(EACCES, WHAT(.name = "cpu-clock:k"), strerror(EACCES));
    assert_contains(rig.error.remedy, "security module");
}

TEST(capabilities_in_a_user_namespace_do_not_count)
{
    fake_set_privileges(2, CAPABILITY(SYS_ADMIN));
    fake_file("/proc/self/uid_map", "         0       1000          1\n");
    expect(EACCES, WHAT(.name = "cpu-clock:k"), "perf_event_paranoid is 2");
}

TEST(a_seccomp_filter_is_blamed_whatever_errno_it_gives)
{
    const int codes[] = {EPERM, EACCES, ENOSYS};
    fake_set_privileges(2, 0);
    for (size_t i = 0; i < RT_COUNT(codes); i++) {
        fake_set_seccomp(codes[i]);
        assert_fails(try_open(NULL), codes[i], "seccomp");
    }
}

TEST(a_seccomp_filter_that_allows_the_call_is_not_blamed)
{
    fake_set_privileges(2, 0);
    fake_set_seccomp(EPERM);
    fake.blocked = 0;
    assert_fails(try_open(WHAT(.name = "cs")), EACCES, "perf_event_paranoid");
}

TEST(a_kernel_without_perf_events_is_named)
{
    fake_set_seccomp(ENOSYS);
    fake_remove("/proc/sys/kernel/perf_event_paranoid");
    assert_fails(try_open(NULL), ENOSYS, "has no perf events");
}

TEST(another_user_s_process_is_named_as_such)
{
    answer = EACCES;
    fake.refuse = refuse_all;
    assert_fails(try_open_at(NULL, getpid(), -1, NULL), EACCES, strerror(EACCES));
    fake.other_user = true;
    assert_fails(try_open_at(NULL, getpid(), -1, NULL), EACCES, "belongs to user");
}

TEST(probes_and_namespace_records_name_the_capability_they_need)
{
    fake_file(PMUS "/kprobe/type", "8\n");
    expect(EACCES, WHAT(.name = "kprobe:f"), "CAP_SYS_ADMIN");
    expect(EACCES, WHAT(.side_band = RINGTAIL_SIDE_BAND_NAMESPACES), "need CAP_PERFMON");
}

TEST(what_the_machine_lacks_is_named)
{
    fake_file(PMUS "/kprobe/type", "8\n");
    expect(ENOENT, WHAT(.name = "LLC-misses"), "no hardware counter");
    assert_contains(rig.error.remedy, "cpu-clock");
    expect(EOPNOTSUPP, WHAT(.name = "branches:pp", .period = 1), "cannot sample it that precisely");
    expect(ENOENT, WHAT(.name = "kprobe:f"), "no such function");
    expect(ENOSPC, WHAT(.name = "mem:0x10"), "breakpoint registers");
    expect(EBUSY, NULL, "PMU to itself");
    expect(E2BIG, NULL, "does not know one of its attributes");
    expect(EINVAL, NULL, "rejects its attributes");
}

static int refuse_cgroups(const struct fake_event *request)
{
    return request->flags & PERF_FLAG_PID_CGROUP ? ENOENT : 0;
}

TEST(a_cgroup_without_the_controller_is_named)
{
    fake_file("/sys/fs/cgroup/work/cgroup.procs", "%s", "");
    fake_file("/proc/self/mounts", "none /sys/fs/cgroup cgroup2 rw 0 0\n");
    fake.refuse = refuse_cgroups;
    assert_fails(try_session(SESSION(.cgroup = "work")), ENOENT,
                 "for the cgroup on CPU 0: the cgroup has no perf_event controller");
}

TEST(running_out_of_descriptors_gives_both_limits)
{
    fake.descriptors = (struct rlimit){0, 9};
    assert_fails(try_open(NULL), EMFILE, "limit of 0 (hard limit 9)");
    assert_contains(rig.error.remedy, "ulimit -n");
}

TEST(an_errno_without_a_known_cause_is_given_as_it_is)
{
    expect(ENOSPC, NULL, strerror(ENOSPC));
    assert_string_equal(rig.error.remedy, "");
}
