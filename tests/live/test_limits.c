/* What stands in a session's way, and how that is reported. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "live/rig.h"

/* The limit that leaves exactly `spare` descriptors free. */
static uint64_t limit_leaving(size_t spare)
{
    int fd = 0;
    while (fcntl(fd, F_GETFD) >= 0 || spare--)
        fd++;
    return (uint64_t)fd;
}

static uint64_t soft_limit(void)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    return limit.rlim_cur;
}

static size_t count_inheritable(void)
{
    size_t count = 0;
    for (int fd = 0; fd < 4096; fd++)
        count += fcntl(fd, F_GETFD) == 0;
    return count;
}

/* A filter binds only the thread that sets it. */
static void *open_behind_a_filter(void *answer_with)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (uint32_t)(long)answer_with),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    const struct sock_fprog program = {COUNT(code), code};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L) < 0 ||
        prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &program) < 0)
        return (void *)1;
    return (void *)(long)ringtail_session_open(NULL, NULL, &rig.session, &rig.error);
}

LIVE_TEST(running_out_of_descriptors_at_any_point_is_reported_and_leaks_nothing)
{
    require_perf();
    struct puppet *puppet = puppet_thread(puppet_start());
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    const uint64_t roomy = soft_limit();
    const size_t before = count_descriptors(getpid(), "");
    bool explained = false;
    for (size_t spare = 0; !rig.session; spare += 1 + spare / 64) {
        assert_int_equal(count_descriptors(getpid(), ""), before);
        uint64_t limit = limit_leaving(spare);
        set_limit(RLIMIT_NOFILE, limit);
        int result = try_session(ON(puppet), .ring_bytes = 1);
        uint64_t limit_after = soft_limit();
        set_limit(RLIMIT_NOFILE, roomy);
        assert_int_equal(limit_after, limit);
        assert_int_equal(result, rig.session ? 0 : -EMFILE);
        explained |= result < 0 && strstr(rig.error.remedy, "ulimit -n");
    }
    assert_true(explained);
}

LIVE_TEST(wherever_descriptors_run_out_the_limit_is_raised_if_the_caller_allows)
{
    require_perf();
    struct puppet *puppet = puppet_thread(puppet_start());
    for (size_t spare = 0; spare < 24; spare++) {
        for (int i = 0; i < 12; i++)
            add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
        set_limit(RLIMIT_NOFILE, limit_leaving(spare));
        start_session(ON(puppet), .flags = RINGTAIL_OPEN_RAISE_LIMIT, .ring_bytes = 1);
        assert_true(session_stats().fallbacks & RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT);
        assert_int_equal(session_stats().undescribed, 0);
        rig_reset();
    }
}

LIVE_TEST(an_event_on_its_own_raises_the_limit_only_if_allowed)
{
    require_perf();
    set_limit(RLIMIT_NOFILE, limit_leaving(0));
    assert_int_equal(refusal_of(EVENT(MARKS), 0, -1, NULL), -EMFILE);
    assert_contains(rig.error.cause, "out of descriptors");
    struct ringtail_event *event =
        open_event(EVENT(MARKS), 0, -1, HOW(.flags = RINGTAIL_OPEN_RAISE_LIMIT));
    assert_true(ringtail_event_info(event)->fallbacks & RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT);
}

LIVE_TEST(every_descriptor_of_a_session_is_close_on_exec)
{
    struct puppet *puppet = puppet_start();
    size_t before = count_inheritable();
    add_event(.name = "{page-faults,task-clock}", .side_band = RINGTAIL_SIDE_BAND_NAMES);
    open_session(ON(puppet));
    assert_int_equal(count_inheritable(), before);
    close_session();
    open_session(COMMAND("true"));
    assert_int_equal(count_inheritable(), before);
}

LIVE_TEST(a_seccomp_filter_is_named_as_the_cause)
{
    require_perf();
    const long answers[] = {EPERM, EACCES, ENOSYS};
    for (size_t i = 0; i < COUNT(answers); i++) {
        pthread_t thread;
        void *result;
        assert_int_equal(pthread_create(&thread, NULL, open_behind_a_filter, (void *)answers[i]),
                         0);
        pthread_join(thread, &result);
        if (result == (void *)1)
            skip_because("this kernel has no seccomp filters");
        assert_int_equal((long)result, -answers[i]);
        assert_contains(rig.error.cause, "cpu-clock");
        assert_contains(rig.error.cause, "seccomp");
    }
}

LIVE_TEST(a_frequency_above_the_kernels_limit_is_refused_with_both_numbers)
{
    require_perf();
    assert_int_equal(ringtail_config_add(rig.config, EVENT(.frequency = 4000000000), &rig.error),
                     -EINVAL);
    char limit[32];
    snprintf(limit, sizeof limit, " %ld",
             strtol(read_text("/proc/sys/kernel/perf_event_max_sample_rate"), NULL, 10));
    assert_contains(rig.error.cause, "4000000000");
    assert_contains(rig.error.cause, limit);
}

LIVE_TEST(a_cpu_that_does_not_exist_is_refused)
{
    assert_int_equal(refusal_of(EVENT(MARKS), 0, 8000, NULL), -ENODEV);
    assert_int_equal(try_session(.cpus = "8000"), -ENODEV);
    assert_contains(rig.error.cause, "8000");
}

LIVE_TEST(a_wake_up_mark_beyond_the_ring_is_refused_with_both_numbers)
{
    assert_int_equal(try_session(.ring_bytes = 65536, .wakeup_bytes = 70000), -EINVAL);
    assert_contains(rig.error.cause, "65536");
    assert_contains(rig.error.cause, "70000");
}
