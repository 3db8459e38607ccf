/* What a sample holds, and how often one is taken. */
#include <asm/perf_regs.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "live/rig.h"

#if defined(__x86_64__)
#define STACK_POINTER PERF_REG_X86_SP
#define PROGRAM_COUNTER PERF_REG_X86_IP
#elif defined(__aarch64__)
#define STACK_POINTER PERF_REG_ARM64_SP
#define PROGRAM_COUNTER PERF_REG_ARM64_PC
#endif
#define REGISTERS (UINT64_C(1) << STACK_POINTER | UINT64_C(1) << PROGRAM_COUNTER)
#define CANARY UINT64_C(0x5ca1ab1e0ddba115)

static const struct ringtail_sample *sample_of(int event)
{
    return first_mark(event)->sample;
}

/* Gives the address that it returns to, which a callchain from inside it must have. */
__attribute__((noinline)) static long mark_in_a_call(long count)
{
    mark(count);
    return (long)__builtin_return_address(0);
}

/* Gives the address of a canary on the stack. */
__attribute__((noinline, no_sanitize("address"))) static long mark_below_a_canary(long count)
{
    volatile uint64_t canary = CANARY;
    volatile long address = (long)&canary;
    mark(count);
    return address; /* NOLINT(clang-analyzer-core.StackAddressEscape): it is only compared. */
}

/* The call in here faults on a page of the stack that has never been touched. */
__attribute__((noinline, no_sanitize("address"))) static long mark_far_down_the_stack(long count)
{
    volatile char room[1024 * KIB];
    /* Given a constant index, clang keeps only that one byte of the array. */
    volatile size_t last = sizeof room - 1;
    room[last] = 0;
    return mark(count) + room[last];
}

/* The kernel writes to a mark's page, which is read-only, so the fault is the kernel's own. */
static long fault_in_the_kernel(long address)
{
    return (long)getcwd((char *)address, 4096);
}

static uint64_t a_mark_address(const struct puppet *puppet)
{
    add_event(MARKS);
    start_session(ON(puppet));
    ask(puppet, mark, 1);
    finish();
    uint64_t address = sample_of(0)->address;
    rig_reset();
    return address;
}

static size_t frames_at(const struct ringtail_sample *sample, enum ringtail_level level)
{
    size_t count = 0;
    struct ringtail_callchain_run run = {.size = sizeof run};
    while (ringtail_callchain_next(sample, &run))
        count += run.level == level ? run.count : 0;
    return count;
}

LIVE_TEST(a_sample_has_its_thread_time_cpu_and_address)
{
    struct puppet *puppet = puppet_thread(puppet_start());
    int cpu = allowed_cpu(1);
    ask(puppet, pin, cpu);
    add_event(.name = "page-faults", .period = 1,
              .sample_fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID);
    start_session(ON(puppet));
    uint64_t before = ringtail_session_now(rig.session);
    long number = ask(puppet, mark, 1);
    uint64_t after = ringtail_session_now(rig.session);
    finish();
    const struct ringtail_record *record = first_mark(0);
    assert_int_equal(record->pid, puppet->pid);
    assert_int_equal(record->tid, puppet->tid);
    assert_int_equal(record->cpu, cpu);
    assert_in_range(record->time, before, after);
    assert_int_equal(record->level, RINGTAIL_LEVEL_USER);
    assert_int_equal(record->stream_id, record->id);
    assert_int_equal(mark_number(record->sample->address), number);
    assert_in_range(record->sample->ip, (uintptr_t)mark, (uintptr_t)mark + 1024);
    assert_false(record->synthetic || record->sample->callchain || record->sample->stack);
}

LIVE_TEST(each_clock_stamps_the_records)
{
    static const clockid_t clocks[] = {
        [RINGTAIL_CLOCK_MONOTONIC] = CLOCK_MONOTONIC,
        [RINGTAIL_CLOCK_MONOTONIC_RAW] = CLOCK_MONOTONIC_RAW,
        [RINGTAIL_CLOCK_BOOTTIME] = CLOCK_BOOTTIME,
        [RINGTAIL_CLOCK_REALTIME] = CLOCK_REALTIME,
        [RINGTAIL_CLOCK_TAI] = CLOCK_TAI,
    };
    struct puppet *puppet = puppet_start();
    for (uint32_t i = 0; i < COUNT(clocks); i++) {
        add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
        uint64_t before = clock_now(clocks[i]);
        start_session(ON(puppet), .clock = i);
        ask(puppet, mark, 1);
        ask(puppet, take_name, i);
        poll_until(count_records(RINGTAIL_RECORD_NAME, puppet->tid) == 2);
        uint64_t now = ringtail_session_now(rig.session);
        assert_in_range(now, before, clock_now(clocks[i]));
        assert_int_equal(count_marks(0, ANY), 1);
        for (size_t k = 0; k < rig.record_count; k++)
            assert_in_range(rig.records[k]->time, before, now);
        assert_int_equal(event_stats(0).attr->clockid, clocks[i]);
        rig_reset();
    }
}

LIVE_TEST(a_fixed_period_is_kept_even_if_the_period_field_is_asked_for)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(.name = "page-faults", .period = 100, .sample_fields = PERF_SAMPLE_PERIOD);
    start_session(ON(puppet));
    ask(puppet, mark, 1050);
    finish();
    const struct ringtail_event_stats stats = event_stats(0);
    assert_true(stats.count >= 1050);
    assert_int_equal(stats.samples, stats.count / 100);
    assert_int_equal(stats.sampled, stats.samples * 100);
    assert_int_equal(stats.unsampled, stats.count % 100);
    assert_int_equal(first_record(RINGTAIL_RECORD_SAMPLE, ANY)->sample->period, 100);
}

LIVE_TEST(a_frequency_gives_samples_weighed_in_nanoseconds)
{
    struct puppet *puppet = puppet_start();
    add_event(.name = "cpu-clock", .frequency = 500);
    start_session(ON(puppet));
    poll_until((ask(puppet, spin, 10), rig.record_count >= 10));
    finish();
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(RINGTAIL_RECORD_SAMPLE, &at));)
        assert_int_equal(record->sample->period, SECOND / 500);
    assert_int_equal(event_stats(0).sampled, event_stats(0).samples * (SECOND / 500));
}

LIVE_TEST(with_no_options_a_session_samples_its_callers_cpu_clock)
{
    require_perf();
    assert_ok(ringtail_session_open(NULL, NULL, &rig.session, &rig.error));
    start();
    poll_until((spin(5), count_records(RINGTAIL_RECORD_SAMPLE, gettid()) > 0));
    assert_string_equal(event_stats(0).name, "cpu-clock");
    assert_int_equal(event_stats(0).attr->sample_freq, 999);
    assert_int_equal(session_stats().ring_bytes, 32 * sysconf(_SC_PAGESIZE));
}

LIVE_TEST(a_user_callchain_has_the_callers)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS, .flags = RINGTAIL_EVENT_CALLCHAIN);
    start_session(ON(puppet));
    long caller = ask(puppet, mark_in_a_call, 1);
    finish();
    struct ringtail_callchain_run run = {.size = sizeof run};
    assert_true(ringtail_callchain_next(sample_of(0), &run));
    assert_int_equal(run.level, RINGTAIL_LEVEL_USER);
    assert_true(run.count >= 3);
    assert_int_equal(run.addresses[0], sample_of(0)->ip);
    assert_int_equal(run.addresses[2], caller);
}

LIVE_TEST(a_callchain_can_go_without_its_user_or_its_kernel_part)
{
    require_kernel_access();
    struct puppet *puppet = puppet_start();
    uint64_t address = a_mark_address(puppet);
    /* One at a time, as a fault that fails is no sample of OTHER_MARKS. */
    const uint32_t without[] = {0, RINGTAIL_EVENT_NO_USER_CALLCHAIN,
                                RINGTAIL_EVENT_NO_KERNEL_CALLCHAIN};
    for (size_t i = 0; i < COUNT(without); i++) {
        add_event(MARKS, .flags = RINGTAIL_EVENT_CALLCHAIN | without[i]);
        start_session(ON(puppet));
        ask(puppet, fault_in_the_kernel, (long)address);
        finish();
        assert_int_equal(first_mark(0)->level, RINGTAIL_LEVEL_KERNEL);
        assert_int_equal(frames_at(sample_of(0), RINGTAIL_LEVEL_USER) > 0, i != 1);
        assert_int_equal(frames_at(sample_of(0), RINGTAIL_LEVEL_KERNEL) > 0, i != 2);
        rig_reset();
    }
}

static void assert_user_is_event_0_and_kernel_event_1(const struct puppet *puppet, uint64_t address)
{
    start_session(ON(puppet));
    ask(puppet, mark, 25);
    ask(puppet, fault_in_the_kernel, (long)address);
    finish();
    assert_int_equal(count_marks(0, ANY), 25);
    assert_int_equal(first_mark(0)->level, RINGTAIL_LEVEL_USER);
    assert_int_equal(first_mark(1)->level, RINGTAIL_LEVEL_KERNEL);
}

LIVE_TEST(an_excluded_privilege_level_is_not_sampled)
{
    require_kernel_access();
    struct puppet *puppet = puppet_start();
    uint64_t address = a_mark_address(puppet);
    add_event(MARKS, .flags = RINGTAIL_EVENT_NO_KERNEL | RINGTAIL_EVENT_NO_IDLE);
    add_event(MARKS, .flags = RINGTAIL_EVENT_NO_USER);
    assert_user_is_event_0_and_kernel_event_1(puppet, address);
    assert_true(event_stats(0).attr->exclude_idle);
    rig_reset();
    add_event(.name = "faults:u,faults:k", .period = 1, .sample_fields = PERF_SAMPLE_ADDR);
    assert_user_is_event_0_and_kernel_event_1(puppet, address);
}

LIVE_TEST(registers_and_the_stack_show_the_thread_as_it_was)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS, .user_registers = REGISTERS, .user_stack_size = 1021);
    start_session(ON(puppet));
    uint64_t canary = (uint64_t)ask(puppet, mark_below_a_canary, 1);
    finish();
    const struct ringtail_sample *sample = sample_of(0);
    uint64_t ip = 0;
    uint64_t sp = 0;
    assert_int_equal(sample->user_registers->bits, 64);
    assert_int_equal(sample->user_registers->mask, REGISTERS);
    assert_true(ringtail_registers_get(sample->user_registers, PROGRAM_COUNTER, &ip));
    assert_true(ringtail_registers_get(sample->user_registers, STACK_POINTER, &sp));
    assert_int_equal(ip, sample->ip);
    assert_int_equal(event_stats(0).attr->sample_stack_user, 1024);
    assert_in_range(sample->stack_size, canary - sp + 8, 1024);
    assert_int_equal(*(const ringtail_word *)((const char *)sample->stack + (canary - sp)), CANARY);
}

LIVE_TEST(the_largest_stack_copy_shows_only_its_used_part)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, mark, 1);
    add_event(MARKS, .user_registers = REGISTERS, .user_stack_size = 65528);
    start_session(ON(puppet), .ring_bytes = 2048 * KIB);
    ask(puppet, mark, 1);
    finish();
    uint64_t sp = 0;
    assert_true(ringtail_registers_get(sample_of(0)->user_registers, STACK_POINTER, &sp));
    const char *line = strstr(read_text("/proc/%d/maps", puppet->pid), "[stack]");
    while (line[-1] != '\n')
        line--;
    uint64_t stack_end = strtoull(strchr(line, '-') + 1, NULL, 16);
    assert_in_range(sample_of(0)->stack_size, 8, stack_end - sp);
    assert_true(first_mark(0)->size > 65000);
}

LIVE_TEST(a_stack_copy_ends_at_the_first_page_that_is_not_resident)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, mark, 1);
    add_event(MARKS, .user_stack_size = 64);
    start_session(ON(puppet));
    ask(puppet, mark_far_down_the_stack, 1);
    finish();
    size_t cut = 0;
    for (size_t i = 0; i < rig.record_count; i++) {
        assert_non_null(rig.records[i]->sample->stack);
        cut += rig.records[i]->sample->stack_size < 64;
    }
    assert_true(cut > 0);
}

LIVE_TEST(an_event_can_do_without_the_stack_that_all_are_given)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, mark, 1);
    add_event(MARKS);
    add_event(OTHER_MARKS, .flags = RINGTAIL_EVENT_NO_STACK);
    for (size_t i = 0; i < ringtail_config_count(rig.config); i++) {
        struct ringtail_event_options options = {.size = sizeof options};
        assert_int_equal(ringtail_config_get(rig.config, i, &options), 0);
        options.flags |= RINGTAIL_EVENT_CALLCHAIN;
        options.user_registers = REGISTERS;
        options.user_stack_size = 256;
        assert_ok(ringtail_config_set(rig.config, i, &options, &rig.error));
    }
    start_session(ON(puppet));
    ask(puppet, mark, 1);
    finish();
    assert_true(sample_of(0)->stack && sample_of(0)->user_registers && sample_of(0)->callchain);
    assert_false(sample_of(1)->stack || sample_of(1)->user_registers || sample_of(1)->callchain);
}

LIVE_TEST(a_raw_attr_says_what_the_options_cannot)
{
    struct puppet *puppet = puppet_start();
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_PAGE_FAULTS,
        .sample_period = 1,
        .sample_type = PERF_SAMPLE_ADDR | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_INTR,
        .sample_regs_intr = REGISTERS,
        .sample_max_stack = 2,
        .exclude_kernel = 1,
    };
    add_event(.attr = &attr);
    start_session(ON(puppet));
    ask(puppet, mark_in_a_call, 9);
    finish();
    assert_int_equal(count_marks(0, ANY), 9);
    assert_int_equal(frames_at(sample_of(0), RINGTAIL_LEVEL_USER), 2);
    uint64_t ip = 0;
    assert_true(ringtail_registers_get(sample_of(0)->interrupt_registers, PROGRAM_COUNTER, &ip));
    assert_int_equal(ip, sample_of(0)->ip);
}

LIVE_TEST(a_sample_has_the_id_of_its_cgroup)
{
    const char *root = access("/sys/fs/cgroup/unified", F_OK) == 0 ? "/unified" : "";
    const char *cgroups = read_text("/proc/self/cgroup");
    const char *line = strstr(cgroups, "0::");
    if (!line || strstr(cgroups, "perf_event"))
        skip_because("perf events do not use the version 2 cgroup hierarchy");
    char path[512];
    struct stat status;
    struct statfs system;
    snprintf(path, sizeof path, "/sys/fs/cgroup%s%.*s", root, (int)strcspn(line + 3, "\n"),
             line + 3);
    if (stat(path, &status) < 0 || statfs(path, &system) < 0 ||
        system.f_type != CGROUP2_SUPER_MAGIC)
        skip_because("the version 2 cgroup hierarchy is not under /sys/fs/cgroup");
    struct puppet *puppet = puppet_start();
    add_event(.name = "faults", .period = 1,
              .sample_fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_CGROUP);
    start_session(ON(puppet));
    require_no_fallback(RINGTAIL_FALLBACK_NO_CGROUP_ID);
    ask(puppet, mark, 1);
    finish();
    assert_int_equal(sample_of(0)->cgroup, status.st_ino);
}

LIVE_TEST(cycles_sample_as_precisely_as_they_can_or_become_the_cpu_clock)
{
    struct puppet *puppet = puppet_start();
    add_event(.name = "cycles:P");
    start_session(ON(puppet));
    poll_until((ask(puppet, spin, 5), count_records(RINGTAIL_RECORD_SAMPLE, puppet->tid) > 0));
    const struct ringtail_event_stats stats = event_stats(0);
    bool replaced = stats.fallbacks & RINGTAIL_FALLBACK_CPU_CLOCK;
    assert_int_equal(stats.attr->type, replaced ? PERF_TYPE_SOFTWARE : PERF_TYPE_HARDWARE);
    assert_string_equal(stats.name, replaced ? "cpu-clock" : "cycles:P");
    if (replaced) {
        close_session();
        assert_true(try_session(ON(puppet), .no_fallbacks = RINGTAIL_FALLBACK_CPU_CLOCK) < 0);
        assert_contains(rig.error.cause, "cycles");
    }
}
