/* Each row of the table of fallbacks: taken, reported, turned off, and not taken for other reasons.
 */
#include <sys/wait.h>

#include "event/features.h"
#include "harness.h"

static int hardware_errno;
static int software_errno;

static int refuse_by_type(const struct fake_event *request)
{
    return request->attr.type == PERF_TYPE_HARDWARE ? hardware_errno : software_errno;
}

static void refuse(int hardware, int software)
{
    hardware_errno = hardware;
    software_errno = software;
    fake.refuse = refuse_by_type;
}

static uint32_t taken(void)
{
    return ringtail_event_info(rig.event)->fallbacks;
}

static int try_without(uint32_t fallback, const struct ringtail_event_options *what)
{
    return try_open_at(what, 0, -1, HOW(.no_fallbacks = fallback));
}

TEST(missing_cycles_become_the_cpu_clock_and_nothing_else_is_reported)
{
    const int codes[] = {ENOENT, ENODEV, ENXIO, EOPNOTSUPP};
    const struct ringtail_event_options *cycles = WHAT(.name = "cycles:p", .frequency = 99);
    for (size_t i = 0; i < RT_COUNT(codes); i++) {
        refuse(codes[i], 0);
        const struct perf_event_attr *attr = attr_of(cycles);
        assert_true(attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CPU_CLOCK);
        assert_true(attr->sample_freq == 99 && !attr->precise_ip && !attr->exclude_guest);
        assert_int_equal(taken(), RINGTAIL_FALLBACK_CPU_CLOCK);
        assert_string_equal(ringtail_event_info(rig.event)->name, "cpu-clock");
        assert_fails(try_without(RINGTAIL_FALLBACK_CPU_CLOCK, cycles), codes[i], "cycles");
    }
}

TEST(no_other_hardware_event_falls_back)
{
    assert_fails(try_open(WHAT(.name = "instructions")), ENOENT, "instructions");
}

TEST(any_other_errno_passes_through_after_one_try)
{
    const int codes[] = {EBUSY, ENOMEM, ENOSPC, ESRCH, EIO, E2BIG, EMFILE, ENFILE, EOVERFLOW};
    for (size_t i = 0; i < RT_COUNT(codes); i++) {
        refuse(codes[i], 0);
        assert_fails(try_open(WHAT(.name = "cycles")), codes[i], "cycles");
        assert_int_equal(fake.open_calls, i + 1);
    }
}

TEST(when_the_fallback_fails_too_its_errno_is_returned)
{
    refuse(ENOENT, EBUSY);
    assert_int_equal(try_open(WHAT(.name = "cycles")), -EBUSY);
    fake.refuse = NULL;
    fake_set_privileges(2, 0);
    assert_int_equal(try_open_at(NULL, TARGET + 1, -1, NULL), -ESRCH);
}

static int refuse_the_kernel(const struct fake_event *request)
{
    return request->attr.exclude_kernel ? 0 : EPERM;
}

TEST(a_denied_kernel_becomes_user_only_callchain_included)
{
    const struct ringtail_event_options *what =
        WHAT(.flags = RINGTAIL_EVENT_CALLCHAIN, .period = 1);
    fake_set_privileges(2, 0);
    for (int i = 0; i < 2; i++) {
        const struct perf_event_attr *attr = attr_of(what);
        assert_true(attr->exclude_kernel && attr->exclude_callchain_kernel && !attr->exclude_user);
        assert_int_equal(taken(), RINGTAIL_FALLBACK_USER_ONLY);
        assert_int_equal(try_without(RINGTAIL_FALLBACK_USER_ONLY, what), i ? -EPERM : -EACCES);
        fake.refuse = refuse_the_kernel;
    }
}

TEST(user_only_never_overrides_a_request_for_the_kernel_or_silences_an_event)
{
    fake_set_privileges(2, 0);
    assert_int_equal(try_open(WHAT(.name = "cpu-clock:k")), -EACCES);
    assert_int_equal(try_open(WHAT(.name = "cpu-clock:uk")), -EACCES);
    assert_int_equal(try_open(WHAT(.flags = RINGTAIL_EVENT_NO_USER)), -EACCES);
    assert_int_equal(try_open(WHAT(.name = "context-switches")), -EACCES);
}

TEST(an_unprivileged_session_reports_the_fallbacks_of_each_event)
{
    fake_set_privileges(2, 0);
    add_event(WHAT(.name = "cycles,faults:u", .side_band = RINGTAIL_SIDE_BAND_MAPPINGS));
    start_session(NULL);
    const uint32_t both = RINGTAIL_FALLBACK_CPU_CLOCK | RINGTAIL_FALLBACK_USER_ONLY;
    assert_int_equal(session_stats().fallbacks, both);
    assert_int_equal(event_stats(0).fallbacks, both);
    assert_int_equal(event_stats(1).fallbacks, 0);
    assert_true(event_stats(0).attr->exclude_kernel && tracker_on(1)->attr.exclude_kernel);
    assert_int_equal(try_session(SESSION(.no_fallbacks = ~0u)), -EACCES);
}

static int refuse_cycles_on_cpu_1(const struct fake_event *request)
{
    return request->attr.type == PERF_TYPE_HARDWARE && request->cpu == 1 ? ENOENT : 0;
}

TEST(an_event_that_has_opened_somewhere_does_not_change_elsewhere)
{
    fake.has_counters = true;
    fake.refuse = refuse_cycles_on_cpu_1;
    add_event(WHAT(.name = "cycles"));
    assert_fails(try_session(NULL), ENOENT, "on CPU 1");
}

static const struct ringtail_event_options demanding = {
    .name = "{cpu-clock,faults}",
    .period = 1,
    .sample_fields = PERF_SAMPLE_CGROUP,
    .side_band =
        RINGTAIL_SIDE_BAND_MAPPINGS | RINGTAIL_SIDE_BAND_BUILD_IDS | RINGTAIL_SIDE_BAND_CGROUPS,
};

TEST(an_old_kernel_goes_without_exactly_what_it_lacks)
{
    const struct {
        int version;
        uint32_t newly_lacking;
    } kernels[] = {
        {LINUX(6, 12), 0},
        {LINUX(6, 11), RINGTAIL_FALLBACK_NO_GROUP_VALUES},
        {LINUX(5, 19), RINGTAIL_FALLBACK_NO_LOST_COUNT},
        {LINUX(5, 11), RINGTAIL_FALLBACK_NO_BUILD_ID},
        {LINUX(5, 4), RINGTAIL_FALLBACK_NO_CGROUP_ID},
    };
    uint32_t lacking = 0;
    for (size_t i = 0; i < RT_COUNT(kernels); i++) {
        struct ringtail_open_options how = {.inherit = RINGTAIL_INHERIT_ALL};
        fake.version = kernels[i].version;
        lacking |= kernels[i].newly_lacking;
        const struct perf_event_attr *attr = &open_with(&demanding, &how)->attr;
        assert_int_equal(taken(), lacking);
        assert_int_equal(!attr->build_id, !!(lacking & RINGTAIL_FALLBACK_NO_BUILD_ID));
        assert_int_equal(!attr->cgroup, !!(lacking & RINGTAIL_FALLBACK_NO_CGROUP_ID));
        how.no_fallbacks = kernels[i].newly_lacking;
        assert_int_equal(try_open_at(&demanding, 0, -1, &how), lacking ? -EINVAL : 0);
    }
}

TEST(group_values_stay_on_an_old_kernel_without_inheritance)
{
    fake.version = LINUX(6, 1);
    assert_true(attr_of(&demanding)->sample_type & PERF_SAMPLE_READ);
    assert_int_equal(taken(), 0);
}

static int refuse_build_ids_with_a_period(const struct fake_event *request)
{
    return request->attr.build_id && request->attr.sample_period ? EINVAL : 0;
}

TEST(a_feature_that_the_probe_finds_is_not_dropped_for_an_unrelated_einval)
{
    fake.refuse = refuse_build_ids_with_a_period;
    assert_int_equal(try_open(&demanding), -EINVAL);
}

static int deny_probes(const struct fake_event *request)
{
    return request->attr.config == PERF_COUNT_SW_DUMMY ? EACCES : 0;
}

TEST(a_probe_denied_for_permissions_is_unknown_and_drops_nothing)
{
    fake.version = LINUX(5, 4);
    fake.refuse = deny_probes;
    assert_int_equal(rt_feature_support(&(struct rt_features){0}, RT_FEATURE_BUILD_ID),
                     RT_SUPPORT_UNKNOWN);
    assert_int_equal(try_open(&demanding), -EINVAL);
}

TEST(a_probe_is_made_once_unless_it_ran_out_of_descriptors)
{
    struct rt_features features = {0};
    fake.descriptors.rlim_cur = 0;
    assert_int_equal(rt_feature_support(&features, RT_FEATURE_LOST_COUNT), RT_SUPPORT_UNKNOWN);
    fake.descriptors.rlim_cur = 1;
    for (int i = 0; i < 2; i++)
        assert_int_equal(rt_feature_support(&features, RT_FEATURE_LOST_COUNT), RT_SUPPORT_PRESENT);
    assert_int_equal(fake.open_calls, 2);
}

TEST(without_threads_only_inheritance_new_threads_are_opened_as_they_appear)
{
    fake.version = LINUX(5, 12);
    start_session(SESSION(.inherit = RINGTAIL_INHERIT_THREADS));
    assert_true(session_stats().fallbacks & RINGTAIL_FALLBACK_FOLLOW_THREADS);
    assert_false(clock_on(0)->attr.inherit || tracker_on(0)->attr.inherit);

    fake_thread(TARGET, TARGET + 1);
    upkeep_later();
    struct fake_event *event = fake_find(PERF_COUNT_SW_CPU_CLOCK, TARGET + 1, 1);
    assert_true(event->enabled);
    event->count = 77;
    fake_thread_end(TARGET, TARGET + 1);
    upkeep_later();
    assert_int_equal(event->fd, -1);
    assert_int_equal(event_stats(0).count, 77);
}

TEST(following_threads_can_be_turned_off_and_needs_a_session)
{
    fake.version = LINUX(5, 12);
    assert_int_equal(try_session(SESSION(.inherit = RINGTAIL_INHERIT_THREADS,
                                         .no_fallbacks = RINGTAIL_FALLBACK_FOLLOW_THREADS)),
                     -EINVAL);
    assert_int_equal(try_open_at(NULL, 0, -1, HOW(.inherit = RINGTAIL_INHERIT_THREADS)), -EINVAL);
}

static int refuse_guests(const struct fake_event *request)
{
    return request->attr.exclude_guest ? 0 : hardware_errno;
}

TEST(a_pmu_that_cannot_count_guests_keeps_its_cycles_without_them)
{
    const int codes[] = {EINVAL, EOPNOTSUPP};
    fake.has_counters = true;
    fake.refuse = refuse_guests;
    for (size_t i = 0; i < RT_COUNT(codes); i++) {
        hardware_errno = codes[i];
        assert_int_equal(attr_of(WHAT(.name = "cycles"))->type, PERF_TYPE_HARDWARE);
        assert_int_equal(taken(), RINGTAIL_FALLBACK_NO_GUESTS);
        assert_int_equal(try_without(RINGTAIL_FALLBACK_NO_GUESTS, WHAT(.name = "branches")),
                         -codes[i]);
        assert_int_equal(try_open(WHAT(.name = "branches:G")), -codes[i]);
    }
}

TEST(the_descriptor_limit_is_raised_only_if_the_caller_allows)
{
    const uint32_t raise = RINGTAIL_OPEN_RAISE_LIMIT;
    fake.descriptors = (struct rlimit){0, 100};
    assert_int_equal(try_open(NULL), -EMFILE);
    assert_int_equal(
        try_open_at(NULL, 0, -1,
                    HOW(.flags = raise, .no_fallbacks = RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT)),
        -EMFILE);
    assert_int_equal(fake.descriptors.rlim_cur, 0);
    open_with(NULL, HOW(.flags = raise));
    assert_int_equal(taken(), RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT);
    assert_int_equal(fake.descriptors.rlim_cur, 100);
}

TEST(a_session_raises_the_descriptor_limit_once_and_fails_at_the_hard_one)
{
    fake.descriptors = (struct rlimit){3, 4};
    assert_fails(try_session(SESSION(.flags = RINGTAIL_OPEN_RAISE_LIMIT)), EMFILE, "hard limit 4");
    fake.descriptors = (struct rlimit){3, 100};
    start_session(SESSION(.flags = RINGTAIL_OPEN_RAISE_LIMIT));
    assert_int_equal(session_stats().fallbacks, RINGTAIL_FALLBACK_DESCRIPTOR_LIMIT);
}

static int refuse_at_the_old_limit(const struct fake_event *request)
{
    (void)request;
    return fake.descriptors.rlim_cur == 200 ? EMFILE : 0;
}

TEST(a_launched_command_keeps_its_old_descriptor_limit)
{
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){200, limit.rlim_max}), 0);
    fake.descriptors = (struct rlimit){200, limit.rlim_max};
    fake.refuse = refuse_at_the_old_limit;
    fake.sets_real_limit = true;
    start_session(SESSION(.command = (const char *[]){"sh", "-c", "test $(ulimit -n) = 200", NULL},
                          .flags = RINGTAIL_OPEN_RAISE_LIMIT));
    int status = -1;
    waitpid(session_stats().command_pid, &status, 0);
    assert_int_equal(status, 0);
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(limit.rlim_cur, limit.rlim_max);
}

TEST(all_rings_shrink_evenly_to_fit_the_lock_limit)
{
    const int codes[] = {EPERM, ENOMEM};
    fake_set_online("0-3");
    /* What an unprivileged user may lock by default. */
    fake.lockable = (uint64_t)(4 * 516 + 64) * 1024;
    add_event(WHAT(.user_stack_size = 65528));
    for (size_t i = 0; i < RT_COUNT(codes); i++) {
        fake.map_errno = codes[i];
        start_session(SESSION(.wakeup_bytes = 1 << 20));
        assert_int_equal(session_stats().fallbacks, RINGTAIL_FALLBACK_SMALLER_RINGS);
        assert_int_equal(session_stats().ring_bytes, 512 * 1024);
        for (int cpu = 0; cpu < 4; cpu++) {
            assert_int_equal(owner_on(cpu)->ring.size, 512 * 1024);
            assert_int_equal(owner_on(cpu)->attr.wakeup_watermark, 256 * 1024);
        }
        assert_int_equal(try_session(SESSION(.no_fallbacks = RINGTAIL_FALLBACK_SMALLER_RINGS)),
                         -codes[i]);
    }
}

TEST(rings_never_shrink_below_two_of_the_largest_records)
{
    add_event(WHAT(.user_stack_size = 65528));
    fake.lockable = (uint64_t)2 * (128 + 4) * 1024;
    start_session(NULL);
    assert_int_equal(session_stats().ring_bytes, 128 * 1024);
    fake.lockable--;
    assert_fails(try_session(NULL), EPERM, "limit on locked memory");
}

TEST(rings_shrink_for_no_other_errno)
{
    fake.lockable = 100000;
    fake.map_errno = EIO;
    assert_fails(try_session(NULL), EIO, "128 KiB");
}

TEST(every_fallback_has_a_name_of_its_own_and_a_description)
{
    for (uint32_t bit = 1; bit <= RINGTAIL_FALLBACK_SMALLER_RINGS; bit <<= 1) {
        assert_contains(ringtail_fallback_describe(bit), ".");
        for (uint32_t other = 1; other < bit; other <<= 1)
            assert_string_not_equal(ringtail_fallback_name(bit), ringtail_fallback_name(other));
    }
    assert_null(ringtail_fallback_name(3));
    assert_null(ringtail_fallback_describe(1u << 31));
}
