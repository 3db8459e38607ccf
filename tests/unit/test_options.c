/* From an event's options to its attr, and what is checked before anything opens. */
#include <time.h>

#include "harness.h"

#define STACK_FIELDS (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)

TEST(the_period_field_is_asked_for_only_with_a_frequency)
{
    const struct perf_event_attr *attr = attr_of(WHAT(.frequency = 99));
    assert_true(attr->freq && attr->sample_freq == 99 && (attr->sample_type & PERF_SAMPLE_PERIOD));
    attr = attr_of(WHAT(.name = "faults", .period = 100, .sample_fields = PERF_SAMPLE_PERIOD));
    assert_true(!attr->freq && attr->sample_period == 100);
    assert_false(attr->sample_type & PERF_SAMPLE_PERIOD);
}

TEST(without_a_rate_a_lone_event_counts_and_a_session_s_samples)
{
    assert_int_equal(attr_of(NULL)->sample_period, 0);
    fake_tracepoint("a", "b", 5);
    add_event(WHAT(.name = "faults,a:b,mem:0x10,bpf-output,kprobe:f"));
    fake_file(TRACEFS "/kprobe_events", "%s", "");
    start_session(NULL);
    assert_true(event_stats(0).attr->freq && event_stats(0).attr->sample_freq == 999);
    for (size_t i = 1; i <= 4; i++)
        assert_true(!event_stats(i).attr->freq && event_stats(i).attr->sample_period == 1);
}

TEST(a_sample_has_its_address_thread_time_and_the_fields_asked_for)
{
    const uint64_t more = PERF_SAMPLE_ADDR | PERF_SAMPLE_CGROUP;
    const struct perf_event_attr *attr = attr_of(WHAT(.period = 1, .sample_fields = more));
    assert_int_equal(attr->sample_type, more | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP |
                                            PERF_SAMPLE_TID | PERF_SAMPLE_TIME);
    assert_true(attr->sample_id_all && (attr->read_format & ABI_FORMAT_LOST));
}

TEST(a_callchain_can_leave_out_either_part)
{
    const uint32_t chain = RINGTAIL_EVENT_CALLCHAIN;
    const struct perf_event_attr *attr = attr_of(WHAT(.flags = chain));
    assert_true(attr->sample_type & PERF_SAMPLE_CALLCHAIN);
    assert_false(attr->exclude_callchain_user || attr->exclude_callchain_kernel);
    attr = attr_of(WHAT(.flags = chain | RINGTAIL_EVENT_NO_USER_CALLCHAIN));
    assert_true(attr->exclude_callchain_user && !attr->exclude_callchain_kernel);
    attr = attr_of(WHAT(.flags = chain | RINGTAIL_EVENT_NO_KERNEL_CALLCHAIN));
    assert_true(!attr->exclude_callchain_user && attr->exclude_callchain_kernel);
    assert_true(attr_of(WHAT(.name = "cpu-clock:u", .flags = chain))->exclude_callchain_kernel);
}

TEST(registers_and_a_stack_copy_bring_their_fields_and_the_size_rounds_to_8)
{
    const struct perf_event_attr *attr =
        attr_of(WHAT(.user_registers = 0x1c0, .user_stack_size = 1001));
    assert_int_equal(attr->sample_type & STACK_FIELDS,
                     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    assert_int_equal(attr->sample_regs_user, 0x1c0);
    assert_int_equal(attr->sample_stack_user, 1008);
    assert_int_equal(attr_of(WHAT(.user_stack_size = 65528))->sample_stack_user, 65528);
}

TEST(no_stack_wins_over_every_request_for_one)
{
    const struct perf_event_attr *attr =
        attr_of(WHAT(.flags = RINGTAIL_EVENT_CALLCHAIN | RINGTAIL_EVENT_NO_STACK,
                     .sample_fields = STACK_FIELDS, .user_registers = 1, .user_stack_size = 8));
    assert_int_equal(attr->sample_type & STACK_FIELDS, 0);
    assert_int_equal(attr->sample_regs_user | attr->sample_stack_user, 0);
}

TEST(each_level_and_idle_time_can_be_excluded_alone)
{
    const uint32_t flags[] = {RINGTAIL_EVENT_NO_USER, RINGTAIL_EVENT_NO_KERNEL,
                              RINGTAIL_EVENT_NO_HYPERVISOR, RINGTAIL_EVENT_NO_IDLE};
    for (size_t i = 0; i < RT_COUNT(flags); i++) {
        const struct perf_event_attr *attr = attr_of(WHAT(.flags = flags[i], .precise_ip = i));
        assert_int_equal(attr->exclude_user | attr->exclude_kernel << 1 | attr->exclude_hv << 2 |
                             attr->exclude_idle << 3,
                         1 << i);
        assert_int_equal(attr->precise_ip, i);
    }
}

#define BITS(...) ((struct perf_event_attr){__VA_ARGS__})

static uint64_t flag_word(struct perf_event_attr attr)
{
    uint64_t word;
    memcpy(&word, (char *)&attr + offsetof(struct perf_event_attr, read_format) + 8, sizeof word);
    return word;
}

TEST(each_kind_of_side_band_record_is_optional)
{
    const struct {
        uint32_t wanted;
        struct perf_event_attr bits;
    } cases[] = {
        {RINGTAIL_SIDE_BAND_NAMES, {.comm = 1, .comm_exec = 1}},
        {RINGTAIL_SIDE_BAND_TASKS, {.task = 1}},
        {RINGTAIL_SIDE_BAND_MAPPINGS, {.mmap = 1, .mmap2 = 1}},
        {RINGTAIL_SIDE_BAND_DATA_MAPPINGS, {.mmap = 1, .mmap2 = 1, .mmap_data = 1}},
        {RINGTAIL_SIDE_BAND_MAPPINGS | RINGTAIL_SIDE_BAND_BUILD_IDS,
         {.mmap = 1, .mmap2 = 1, .build_id = 1}},
        {RINGTAIL_SIDE_BAND_SWITCHES, {.context_switch = 1}},
        {RINGTAIL_SIDE_BAND_NAMESPACES, {.namespaces = 1}},
        {RINGTAIL_SIDE_BAND_CGROUPS, {.cgroup = 1}},
        {RINGTAIL_SIDE_BAND_KERNEL_SYMBOLS, {.ksymbol = 1, .bpf_event = 1}},
    };
    const uint64_t plain = flag_word(BITS(.disabled = 1, .sample_id_all = 1, .use_clockid = 1));
    assert_int_equal(flag_word(*attr_of(NULL)), plain);
    for (size_t i = 0; i < RT_COUNT(cases); i++)
        assert_int_equal(flag_word(*attr_of(WHAT(.side_band = cases[i].wanted))),
                         plain | flag_word(cases[i].bits));
}

TEST(inheritance_is_none_threads_or_threads_and_children)
{
    for (uint32_t inherit = 0; inherit <= RINGTAIL_INHERIT_ALL; inherit++) {
        const struct perf_event_attr *attr = &open_with(NULL, HOW(.inherit = inherit))->attr;
        assert_int_equal(attr->inherit,
                         inherit == RINGTAIL_INHERIT_THREADS || inherit == RINGTAIL_INHERIT_ALL);
        assert_int_equal(attr->inherit_thread, inherit == RINGTAIL_INHERIT_THREADS);
    }
}

TEST(an_event_can_wait_for_an_exec)
{
    const struct fake_event *event = open_with(NULL, HOW(.flags = RINGTAIL_OPEN_ENABLE_AT_EXEC));
    assert_true(event->attr.enable_on_exec && !event->enabled);
}

TEST(the_clock_is_monotonic_unless_chosen)
{
    const clockid_t ids[] = {CLOCK_MONOTONIC, CLOCK_MONOTONIC_RAW, CLOCK_BOOTTIME, CLOCK_REALTIME,
                             CLOCK_TAI};
    for (uint32_t clock = 0; clock < RT_COUNT(ids); clock++)
        assert_int_equal(open_with(NULL, HOW(.clock = clock))->attr.clockid, ids[clock]);
}

TEST(a_raw_attr_says_the_rest_but_not_what_the_library_decides)
{
    const struct perf_event_attr raw = {
        .size = sizeof raw,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 7,
        .sample_max_stack = 9,
        .inherit = 1,
        .write_backward = 1,
        .clockid = CLOCK_TAI,
    };
    const struct perf_event_attr *attr = attr_of(WHAT(.attr = &raw));
    assert_true(attr->config == raw.config && attr->sample_period == 7 &&
                attr->sample_max_stack == 9);
    assert_true(!attr->inherit && !attr->write_backward && attr->disabled);
    assert_int_equal(attr->clockid, CLOCK_MONOTONIC);
    attr = attr_of(WHAT(.attr = &raw, .name = "task-clock", .period = 8));
    assert_true(attr->config == PERF_COUNT_SW_TASK_CLOCK && attr->sample_period == 8);
}

TEST(a_rate_in_the_name_wins_even_if_the_raw_attr_has_the_same)
{
    const struct perf_event_attr raw = {.size = sizeof raw, .sample_period = 7};
    assert_int_equal(
        attr_of(WHAT(.attr = &raw, .name = "faults/period=7/", .period = 8))->sample_period, 7);
}

TEST(a_frequency_above_the_kernel_s_limit_is_refused_with_both_numbers)
{
    fake_file("/proc/sys/kernel/perf_event_max_sample_rate", "2500\n");
    assert_fails(try_open(WHAT(.frequency = 2501)), EINVAL, "2501");
    assert_contains(rig.error.cause, "2500");
    assert_fails(try_open(WHAT(.name = "cpu-clock/freq=3000/")), EINVAL, "3000");
    assert_int_equal(fake.open_calls, 0);
    assert_ok(try_open(WHAT(.frequency = 2500)));
}

TEST(a_cpu_that_does_not_exist_is_refused_before_opening)
{
    fake_set_online("0,2");
    assert_fails(try_open_at(NULL, 0, 1, NULL), ENODEV, "CPU 1 does not exist");
    assert_contains(rig.error.cause, "0,2");
    assert_fails(try_open_at(NULL, 0, -2, NULL), ENODEV, "CPU -2");
    assert_fails(try_session(SESSION(.cpus = "0-2")), ENODEV, "CPU 1");
    assert_int_equal(fake.open_calls, 0);
}

TEST(options_that_cannot_work_are_refused_before_opening)
{
    assert_fails(try_open(WHAT(.user_stack_size = 65529)), EINVAL, "65528");
    assert_fails(try_open(WHAT(.frequency = 1, .period = 1)), EINVAL, "not both");
    assert_fails(try_open(WHAT(.period = UINT64_MAX)), EINVAL, "too large");
    assert_fails(try_open(WHAT(.precise_ip = 4)), EINVAL, "precise_ip");
    assert_fails(try_open(WHAT(.name = "cpu-clock:u", .flags = RINGTAIL_EVENT_NO_USER)), EINVAL,
                 "every privilege level");
    assert_fails(try_open(WHAT(.sample_fields = UINT64_C(1) << 50)), EOPNOTSUPP, "cannot decode");
    assert_fails(try_open_at(NULL, -1, -1, NULL), EINVAL, "a thread, a CPU");
    assert_fails(try_open_at(NULL, 0, -1, HOW(.inherit = 9)), EINVAL, "ringtail_inherit");
    assert_fails(try_open_at(NULL, 0, -1, HOW(.clock = 9)), EINVAL, "ringtail_clock");
    assert_fails(try_open_at(NULL, 0, -1, HOW(.wakeup_bytes = UINT64_C(1) << 32)), EINVAL, "4 GiB");
    assert_fails(try_session(SESSION(.pid_count = 1)), EINVAL, "without their list");
    assert_fails(try_session(SESSION(.cgroup = "a", .flags = RINGTAIL_SESSION_MACHINE)), EINVAL,
                 "not several");
    assert_int_equal(fake.open_calls, 0);
}

TEST(a_session_checks_its_ring_size_and_wake_up_mark_before_anything_opens)
{
    assert_fails(try_session(SESSION(.ring_bytes = 8192, .wakeup_bytes = 9000)), EINVAL, "9000");
    assert_contains(rig.error.cause, "8192");
    assert_fails(try_session(SESSION(.ring_bytes = UINT64_MAX)), EOVERFLOW, "largest");
    add_event(WHAT(.user_stack_size = 65528));
    assert_fails(try_session(SESSION(.ring_bytes = 32768)), EINVAL, "cannot hold one sample");
    assert_int_equal(fake.open_calls, 0);
}
