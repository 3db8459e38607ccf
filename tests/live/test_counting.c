/* Counting without sampling. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "live/rig.h"

static struct ringtail_event *count_self(const char *name)
{
    struct ringtail_event *event = open_event(EVENT(.name = name), 0, -1, NULL);
    assert_int_equal(ringtail_event_enable(event), 0);
    return event;
}

static struct rusage usage_now(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage;
}

LIVE_TEST(a_counter_counts_only_while_enabled)
{
    struct ringtail_event *event = open_event(EVENT(.name = "page-faults"), 0, -1, NULL);
    mark(100);
    assert_int_equal(count_of(event).value, 0);
    assert_int_equal(count_of(event).enabled_ns, 0);

    const struct rusage before = usage_now();
    assert_int_equal(ringtail_event_enable(event), 0);
    mark(1000);
    assert_int_equal(ringtail_event_disable(event), 0);
    const struct rusage after = usage_now();
    long most = after.ru_minflt - before.ru_minflt + after.ru_majflt - before.ru_majflt;
    const struct ringtail_count counted = count_of(event);
    assert_in_range(counted.value, 1000, most);

    mark(100);
    assert_int_equal(count_of(event).value, counted.value);
    assert_int_equal(count_of(event).enabled_ns, counted.enabled_ns);
}

LIVE_TEST(a_reset_clears_the_count_and_keeps_the_times)
{
    struct ringtail_event *event = count_self("minor-faults");
    mark(100);
    assert_int_equal(ringtail_event_disable(event), 0);
    const struct ringtail_count before = count_of(event);
    assert_true(before.value >= 100 && before.enabled_ns > 0);
    assert_int_equal(ringtail_event_reset(event), 0);
    assert_int_equal(count_of(event).value, 0);
    assert_int_equal(count_of(event).enabled_ns, before.enabled_ns);
}

LIVE_TEST(a_counter_that_always_ran_is_not_scaled)
{
    struct ringtail_event *event = count_self("task-clock");
    spin(5);
    const struct ringtail_count count = count_of(event);
    assert_true(count.value > 0);
    assert_int_equal(count.running_ns, count.enabled_ns);
    assert_int_equal(count.scaled, count.value);
    assert_int_equal(count.id, ringtail_event_info(event)->id);
}

LIVE_TEST(a_counter_that_ran_part_of_the_time_is_scaled)
{
    require_two_cpus();
    struct ringtail_event *event = open_event(EVENT(.name = "faults"), 0, allowed_cpu(0), NULL);
    assert_int_equal(ringtail_event_enable(event), 0);
    for (size_t i = 0; i < 2; i++) {
        assert_int_equal(pin(allowed_cpu(i)), 0);
        mark(1000);
    }
    const struct ringtail_count count = count_of(event);
    assert_true(count.running_ns > 0 && count.running_ns < count.enabled_ns);
    uint64_t expected = count.value * count.enabled_ns / count.running_ns;
    assert_in_range(count.scaled, expected - 1, expected + 1);
}

LIVE_TEST(a_group_is_switched_read_and_reset_as_one)
{
    struct ringtail_event *group = count_self("{task-clock,page-faults,dummy}");
    mark(300);
    assert_int_equal(ringtail_event_disable(group), 0);
    const struct ringtail_values *values;
    assert_int_equal(ringtail_event_read_group(group, &values), 0);
    assert_int_equal(values->count, 3);
    uint64_t faults = value_at(values, 1).value;
    assert_true(value_at(values, 0).value > 0 && faults >= 300);
    assert_int_equal(value_at(values, 2).value, 0);

    mark(300);
    assert_int_equal(ringtail_event_read_group(group, &values), 0);
    assert_int_equal(value_at(values, 1).value, faults);
    assert_int_equal(ringtail_event_reset(group), 0);
    assert_int_equal(ringtail_event_read_group(group, &values), 0);
    assert_int_equal(value_at(values, 0).value + value_at(values, 1).value, 0);
}

LIVE_TEST(a_follower_opened_later_joins_the_group)
{
    struct ringtail_event *leader = open_event(EVENT(.name = "task-clock"), 0, -1, NULL);
    struct ringtail_event *follower =
        open_event(EVENT(.name = "page-faults"), 0, -1, HOW(.leader = leader));
    mark(50);
    assert_int_equal(count_of(follower).value, 0);
    assert_int_equal(ringtail_event_enable(leader), 0);
    mark(50);
    assert_int_equal(ringtail_event_disable(leader), 0);
    const struct ringtail_values *values;
    assert_int_equal(ringtail_event_read_group(leader, &values), 0);
    assert_true(value_at(values, 1).value >= 50);
    assert_int_equal(value_at(values, 1).id, ringtail_event_info(follower)->id);
    assert_int_equal(value_at(values, 1).value, count_of(follower).value);
}

LIVE_TEST(every_software_event_opens_by_its_name)
{
    require_kernel_access();
    static const char *const names[] = {
        [PERF_COUNT_SW_CPU_CLOCK] = "cpu-clock",
        [PERF_COUNT_SW_TASK_CLOCK] = "task-clock",
        [PERF_COUNT_SW_PAGE_FAULTS] = "page-faults",
        [PERF_COUNT_SW_CONTEXT_SWITCHES] = "context-switches",
        [PERF_COUNT_SW_CPU_MIGRATIONS] = "cpu-migrations",
        [PERF_COUNT_SW_PAGE_FAULTS_MIN] = "minor-faults",
        [PERF_COUNT_SW_PAGE_FAULTS_MAJ] = "major-faults",
        [PERF_COUNT_SW_ALIGNMENT_FAULTS] = "alignment-faults",
        [PERF_COUNT_SW_EMULATION_FAULTS] = "emulation-faults",
        [PERF_COUNT_SW_DUMMY] = "dummy",
        [PERF_COUNT_SW_BPF_OUTPUT] = "bpf-output",
    };
    for (size_t i = 0; i < COUNT(names); i++) {
        const struct perf_event_attr *attr = ringtail_event_info(count_self(names[i]))->attr;
        assert_int_equal(attr->type, PERF_TYPE_SOFTWARE);
        assert_int_equal(attr->config, i);
    }
}

LIVE_TEST(context_switches_and_migrations_are_counted)
{
    require_kernel_access();
    require_two_cpus();
    assert_int_equal(pin(allowed_cpu(0)), 0);
    struct ringtail_event *switches = count_self("context-switches");
    struct ringtail_event *migrations = count_self("cpu-migrations");
    nap(20);
    for (size_t i = 1; i <= 6; i++)
        assert_int_equal(pin(allowed_cpu(i)), 0);
    assert_true(count_of(switches).value >= 20);
    assert_int_equal(count_of(migrations).value, 6);
}

LIVE_TEST(a_page_read_from_disk_is_a_major_fault)
{
    int fd = open(".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        skip_because("no file can be made in the current folder");
    assert_int_equal(write(fd, "x", 1), 1);
    fdatasync(fd);
    posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
    char *page = mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0);
    close(fd);
    unsigned char resident = 1;
    if (mincore(page, 1, &resident) < 0 || resident)
        skip_because("this file system keeps its pages in memory");
    long before = usage_now().ru_majflt;
    struct ringtail_event *event = count_self("major-faults");
    mark(100);
    assert_int_equal(*(volatile char *)page, 'x');
    uint64_t counted = count_of(event).value;
    assert_in_range(counted, 1, usage_now().ru_majflt - before);
    munmap(page, 1);
}

LIVE_TEST(a_named_pmu_counts_by_alias_and_by_term)
{
    require_kernel_access();
    if (access("/sys/bus/event_source/devices/msr/events/tsc", R_OK) < 0)
        skip_because("there is no msr PMU");
    /* Each lives within the one before, so it can count no more than that one. */
    struct ringtail_event *outer = count_self("msr/tsc/");
    struct ringtail_event *inner = count_self("msr/event=0x00/");
    spin(2);
    uint64_t cycles = count_of(inner).value;
    assert_in_range(cycles, 1, count_of(outer).value);
    assert_int_equal(ringtail_event_info(outer)->attr->type,
                     strtol(read_text("/sys/bus/event_source/devices/msr/type"), NULL, 10));
}

LIVE_TEST(a_session_counts_without_delivering_samples)
{
    require_event(SEEK_EVENT);
    struct puppet *puppet = puppet_start();
    add_event(.name = SEEK_EVENT, .filter = "fd == 70001", .flags = RINGTAIL_EVENT_COUNT_ONLY);
    start_session(ON(puppet));
    ask(puppet, seek_both, 40);
    assert_int_equal(event_stats(0).count, 40);
    ask(puppet_thread(puppet), seek_both, 2);
    ask(puppet_child(puppet), seek_both, 300);
    finish();
    const struct ringtail_event_stats stats = event_stats(0);
    assert_int_equal(stats.count, 342);
    assert_int_equal(stats.scaled, 342);
    assert_true(stats.enabled_ns > 0);
    assert_int_equal(stats.unsampled, 0);
    assert_int_equal(rig.record_count, 0);
}

LIVE_TEST(a_sessions_events_on_each_cpu_are_not_scaled)
{
    require_two_cpus();
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet));
    for (size_t i = 0; i < 2; i++) {
        ask(puppet, pin, allowed_cpu(i));
        ask(puppet, mark, 200);
    }
    finish();
    const struct ringtail_event_stats stats = event_stats(0);
    assert_int_equal(count_marks(0, ANY), 400);
    assert_int_equal(stats.count, stats.samples);
    assert_int_equal(stats.scaled, stats.count);
    assert_int_equal(stats.enabled_ns, stats.running_ns);
}
