/* What a user without privileges gets. Run as root, this program becomes such a user for good. */
#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "live/rig.h"

#define NOBODY 65534

static long setting(const char *name)
{
    return strtol(read_text("/proc/sys/kernel/perf_event_%s", name), NULL, 10);
}

static void drop_privileges(void)
{
    if (geteuid() == 0 && (setgroups(0, NULL) < 0 || setgid(NOBODY) < 0 || setuid(NOBODY) < 0))
        skip_because("cannot become user %d", NOBODY);
    /* A change of user clears this, and with it the right to watch one's own children. */
    prctl(PR_SET_DUMPABLE, 1L);
    if (!strstr(read_text("/proc/self/status"), "CapEff:\t0000000000000000"))
        skip_because("this user has capabilities");
    if (setting("paranoid") != 2)
        skip_because("kernel.perf_event_paranoid is not 2");
    require_perf();
}

static struct puppet *unprivileged_puppet(void)
{
    drop_privileges();
    return puppet_start();
}

static long spin_in_the_kernel(long milliseconds)
{
    static char buffer[1024 * KIB];
    int fd = open("/dev/urandom", O_RDONLY | O_CLOEXEC);
    uint64_t end = clock_now(CLOCK_THREAD_CPUTIME_ID) + (uint64_t)milliseconds * MILLISECOND;
    while (clock_now(CLOCK_THREAD_CPUTIME_ID) < end && read(fd, buffer, sizeof buffer) > 0)
        continue;
    return close(fd);
}

static long hide(long unused __attribute__((unused)))
{
    return prctl(PR_SET_DUMPABLE, 0L);
}

LIVE_TEST(without_the_kernel_a_session_falls_back_to_user_space_and_says_so)
{
    struct puppet *puppet = unprivileged_puppet();
    add_event(MARKS, .flags = RINGTAIL_EVENT_CALLCHAIN, .side_band = RINGTAIL_SIDE_BAND_MAPPINGS);
    start_session(ON(puppet));
    ask(puppet_thread(puppet), mark, 21);
    finish();
    assert_true(session_stats().fallbacks & event_stats(0).fallbacks & RINGTAIL_FALLBACK_USER_ONLY);
    assert_true(event_stats(0).attr->exclude_kernel);
    assert_int_equal(count_marks(0, ANY), 21);
    assert_true(first_mark(0)->sample->callchain_count > 1);
    assert_non_null(find_mapping(first_mark(0)->sample->ip));
}

LIVE_TEST(with_that_fallback_off_the_setting_is_named_as_the_cause)
{
    struct puppet *puppet = unprivileged_puppet();
    add_event(MARKS);
    assert_int_equal(try_session(ON(puppet), .no_fallbacks = RINGTAIL_FALLBACK_USER_ONLY), -EACCES);
    assert_contains(rig.error.cause, "perf_event_paranoid is 2");
    assert_contains(rig.error.remedy, "perf_event_paranoid=1");
}

LIVE_TEST(an_explicit_request_for_the_kernel_is_not_overridden)
{
    drop_privileges();
    assert_int_equal(refusal_of(EVENT(.name = "page-faults:k"), 0, -1, NULL), -EACCES);
    assert_int_equal(refusal_of(EVENT(.name = "page-faults:uk"), 0, -1, NULL), -EACCES);
}

LIVE_TEST(time_in_the_kernel_is_reported_as_unsampled)
{
    struct puppet *puppet = unprivileged_puppet();
    add_event(.name = "cpu-clock");
    start_session(ON(puppet));
    ask(puppet, spin_in_the_kernel, 100);
    finish();
    const struct ringtail_event_stats stats = event_stats(0);
    assert_int_equal(stats.sampled + stats.unsampled, stats.count);
    assert_true(stats.unsampled > 50 * MILLISECOND);
}

LIVE_TEST(a_thread_shorter_than_a_period_is_reported_as_unsampled)
{
    struct puppet *puppet = unprivileged_puppet();
    add_event(.name = "task-clock", .period = 1000 * SECOND);
    start_session(ON(puppet));
    struct puppet *thread = puppet_thread(puppet);
    ask(thread, spin, 10);
    puppet_exit(thread);
    finish();
    assert_int_equal(event_stats(0).samples, 0);
    assert_true(event_stats(0).unsampled > 5 * MILLISECOND);
}

LIVE_TEST(context_switch_sampling_is_refused_as_it_could_never_fire)
{
    struct puppet *puppet = unprivileged_puppet();
    add_event(.name = "context-switches", .period = 1);
    assert_int_equal(try_session(ON(puppet)), -EACCES);
    assert_contains(rig.error.cause, "fires only in the kernel");
    assert_int_equal(refusal_of(EVENT(.name = "context-switches:u"), 0, -1, NULL), -EINVAL);
}

LIVE_TEST(context_switch_records_need_no_privileges)
{
    struct puppet *puppet = unprivileged_puppet();
    add_event(.name = "dummy", .side_band = RINGTAIL_SIDE_BAND_SWITCHES);
    start_session(ON(puppet));
    ask(puppet, nap, 10);
    finish();
    assert_true(count_records(RINGTAIL_RECORD_SWITCH, puppet->tid) >= 20);
}

LIVE_TEST(rings_shrink_to_fit_the_limit_on_locked_memory)
{
    struct puppet *puppet = unprivileged_puppet();
    const uint64_t cpus = (uint64_t)sysconf(_SC_NPROCESSORS_ONLN);
    const uint64_t limit = 4096 * KIB;
    const uint64_t share = (uint64_t)setting("mlock_kb") * KIB + limit / cpus;
    set_limit(RLIMIT_MEMLOCK, limit);
    add_event(MARKS);
    assert_int_equal(try_session(ON(puppet), .ring_bytes = 8 * share,
                                 .no_fallbacks = RINGTAIL_FALLBACK_SMALLER_RINGS),
                     -EPERM);
    assert_contains(rig.error.cause, "locked memory");
    assert_contains(rig.error.remedy, "ulimit -l");

    start_session(ON(puppet), .ring_bytes = 8 * share, .wakeup_bytes = 4 * share);
    const struct ringtail_session_stats stats = session_stats();
    assert_true(stats.fallbacks & RINGTAIL_FALLBACK_SMALLER_RINGS);
    /* The user's other processes may hold the rest, but the limit is this one's alone. */
    assert_in_range(stats.ring_bytes, limit / cpus / 2, share);
    ask(puppet, mark, 30);
    finish();
    assert_int_equal(count_marks(0, ANY), 30);
}

LIVE_TEST(a_process_that_this_user_may_not_inspect_is_named_as_the_cause)
{
    struct puppet *puppet = unprivileged_puppet();
    ask(puppet, hide, 0);
    add_event(MARKS);
    assert_int_equal(try_session(ON(puppet)), -EACCES);
    assert_contains(rig.error.cause, "not dumpable");
}

LIVE_TEST(a_process_whose_main_thread_has_exited_needs_no_privileges)
{
    struct puppet *puppet = unprivileged_puppet();
    struct puppet *thread = puppet_thread(puppet);
    puppet_exit(puppet);
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_MAPPINGS);
    start_session(ON(puppet));
    ask(thread, mark, 3);
    finish();
    assert_int_equal(count_marks(0, ANY), 3);
    assert_non_null(find_mapping(first_mark(0)->sample->ip));
}

LIVE_TEST(a_command_needs_no_privileges)
{
    drop_privileges();
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    start_session(COMMAND("/bin/true"));
    run_to_end();
    assert_non_null(find_name("true"));
    assert_true(event_stats(0).samples > 0);
}
