/* Tracepoints, kprobes and uprobes, against a fake tracefs. */
#include <limits.h>
#include <stdio.h>

#include "harness.h"

#define KPROBE_PMU 8
#define UPROBE_PMU 9
#define DEFINED_ID 777

static void add_tracefs(void)
{
    fake_tracepoint("sched", "sched_switch", 301);
    fake_tracepoint("sched", "sched_waking", 302);
    fake_tracepoint("sched", "sched_wakeup", 303);
    fake_tracepoint("syscalls", "sys_enter_read", 304);
    fake_file(TRACEFS "/events/enable", "0\n");
    fake_file(TRACEFS "/events/sched/enable", "0\n");
    fake_file(TRACEFS "/kprobe_events", "%s", "");
    fake_file(TRACEFS "/uprobe_events", "%s", "");
}

static void add_probe_pmus(void)
{
    fake_file(PMUS "/kprobe/type", "%d\n", KPROBE_PMU);
    fake_file(PMUS "/uprobe/type", "%d\n", UPROBE_PMU);
}

/* Makes a file to probe, and gives the event's name. */
static const char *uprobe_on(const char *form, const char *file)
{
    static char name[PATH_MAX + 32];
    fake_file(file, "code");
    snprintf(name, sizeof name, "%s:%s:0x1a0", form, fake_path(file));
    return name;
}

static const char *target_of(const struct perf_event_attr *attr)
{
    return (const char *)(uintptr_t)attr->config1;
}

TEST(a_tracepoint_takes_its_id_from_tracefs)
{
    add_tracefs();
    const struct perf_event_attr *attr = attr_of(WHAT(.name = "sched:sched_switch:k"));
    assert_int_equal(attr->type, PERF_TYPE_TRACEPOINT);
    assert_int_equal(attr->config, 301);
    assert_true(attr->exclude_user);
    assert_int_equal(attr_of(WHAT(.name = "sched:sched_waking/period=5/"))->sample_period, 5);
    assert_fails(try_open(WHAT(.name = "sched:nothing")), ENOENT, "'sched:nothing'");
    assert_fails(try_open(WHAT(.name = "sched:enable")), ENOENT, "'sched:enable'");
}

TEST(a_pattern_gives_each_matching_tracepoint_in_order)
{
    struct ringtail_event_options options = {.size = sizeof options};
    add_tracefs();
    add_event(WHAT(.name = "sched:sched_wak*:k"));
    assert_int_equal(ringtail_config_count(rig.config), 2);
    assert_ok(ringtail_config_get(rig.config, 0, &options));
    assert_string_equal(options.name, "sched:sched_wakeup:k");
    add_event(WHAT(.name = "*:*"));
    assert_int_equal(ringtail_config_count(rig.config), 2 + 4);
    assert_fails(try_open(WHAT(.name = "irq:*")), ENOENT, "no tracepoint matches 'irq:*'");
}

TEST(tracefs_is_found_wherever_it_is_mounted_or_else_mounted_privately)
{
    fake_file(TRACEFS "/unmounted", "the mount point exists anyway");
    assert_fails(try_open(WHAT(.name = "a:b")), ENOENT, "not mounted");
    assert_contains(rig.error.remedy, "mount -t tracefs");

    fake_file("/private/events/a/b/id", "2\n");
    fake.private_tracefs = "/private";
    assert_int_equal(attr_of(WHAT(.name = "a:b"))->config, 2);

    fake_file("/sys/other/events/a/b/id", "3\n");
    fake_file("/proc/self/mounts", "proc /proc proc rw 0 0\nnodev /sys/other tracefs rw 0 0\n");
    assert_int_equal(attr_of(WHAT(.name = "a:b"))->config, 3);
}

TEST(an_unreadable_tracefs_is_not_mistaken_for_an_unknown_tracepoint)
{
    add_tracefs();
    const char *const denied[] = {"events", "/id"};
    for (size_t i = 0; i < RT_COUNT(denied); i++) {
        fake.unreadable = denied[i];
        assert_fails(try_open(WHAT(.name = "sched:sched_switch")), EACCES, "cannot read tracefs");
        assert_fails(try_open(WHAT(.name = "sched:*")), EACCES, "cannot read tracefs");
        assert_contains(rig.error.remedy, "remount");
    }
}

TEST(an_event_that_cannot_fire_without_the_kernel_is_refused)
{
    add_tracefs();
    fake_tracepoint("mine", "entry", 305);
    fake_file(TRACEFS "/uprobe_events", "p:mine/entry /bin/true:0x10\n");
    const char *const silent[] = {"sched:sched_switch:u", "cs:u", "migrations:u", "kprobe:f:u"};
    for (size_t i = 0; i < RT_COUNT(silent); i++)
        assert_fails(try_open(WHAT(.name = silent[i])), EINVAL, "fires only in the kernel");
    assert_ok(try_open(WHAT(.name = "syscalls:sys_enter_read:u")));
    assert_ok(try_open(WHAT(.name = "mine:entry:u")));
}

TEST(a_filter_is_set_before_the_event_is_enabled_and_only_once)
{
    add_tracefs();
    struct fake_event *event =
        open_with(WHAT(.name = "sched:sched_switch", .filter = "fd == 3"), NULL);
    assert_string_equal(event->filter, "fd == 3");
    assert_false(event->enabled);
    assert_fails(ringtail_event_filter(rig.event, "fd == 4", &rig.error), EEXIST, "one already");
    event = open_with(WHAT(.name = "sched:sched_switch"), NULL);
    assert_ok(ringtail_event_filter(rig.event, "fd == 4", &rig.error));
    assert_string_equal(event->filter, "fd == 4");
}

TEST(a_refused_filter_fails_the_set_up_and_names_event_pid_and_cpu)
{
    add_tracefs();
    add_event(WHAT(.name = "sched:sched_switch", .filter = "colour == 3"));
    assert_fails(try_session(NULL), EINVAL,
                 "'colour == 3' on sched:sched_switch for pid 5000000 on CPU 0");
    assert_int_equal(fake_open_count(), 0);
}

TEST(each_member_of_a_group_has_its_own_filter)
{
    add_tracefs();
    add_event(WHAT(.name = "sched:sched_switch", .filter = "fd == 1"));
    add_event(
        WHAT(.name = "sched:sched_waking", .filter = "fd == 2", .flags = RINGTAIL_EVENT_FOLLOWER));
    start_session(NULL);
    assert_string_equal(fake_find(301, TARGET, 1)->filter, "fd == 1");
    assert_string_equal(fake_find(302, TARGET, 1)->filter, "fd == 2");
    assert_ptr_equal(fake_find(302, TARGET, 1)->leader, fake_find(301, TARGET, 1));
}

TEST(probes_that_are_not_inherited_use_their_pmu_and_define_nothing)
{
    add_tracefs();
    add_probe_pmus();
    const struct perf_event_attr *attr = attr_of(WHAT(.name = "kprobe:vfs_read+8"));
    assert_true(attr->type == KPROBE_PMU && attr->config == 0 && attr->config2 == 8);
    assert_string_equal(target_of(attr), "vfs_read");
    assert_int_equal(attr_of(WHAT(.name = "kretprobe:vfs_read"))->config, 1);
    attr = attr_of(WHAT(.name = "kprobe:0xffff1000+8"));
    assert_true(attr->config1 == 0 && attr->config2 == 0xffff1008);
    attr = attr_of(WHAT(.name = uprobe_on("uretprobe", "/program")));
    assert_true(attr->type == UPROBE_PMU && attr->config == 1 && attr->config2 == 0x1a0);
    assert_contains(target_of(attr), "/program");
    assert_string_equal(fake_read(TRACEFS "/uprobe_events"), "");
}

TEST(a_function_whose_name_looks_like_modifiers_can_be_probed)
{
    add_probe_pmus();
    assert_string_equal(target_of(attr_of(WHAT(.name = "kprobe:up"))), "up");
    assert_string_equal(target_of(attr_of(WHAT(.name = "{kretprobe:up}:k"))), "up");
}

TEST(an_inherited_uprobe_is_defined_in_tracefs_once_and_removed_at_the_end)
{
    char definition[64];
    char rest[PATH_MAX];
    add_tracefs();
    add_probe_pmus();
    add_event(WHAT(.name = uprobe_on("uretprobe", "/program")));
    start_session(NULL);
    for (int cpu = 0; cpu < 2; cpu++) {
        const struct perf_event_attr *attr = &fake_find(DEFINED_ID, TARGET, cpu)->attr;
        assert_true(attr->inherit && attr->type == PERF_TYPE_TRACEPOINT);
    }
    const char *defined = fake_read(TRACEFS "/uprobe_events");
    assert_int_equal(sscanf(defined, "r:%63s %4000s", definition, rest), 2);
    assert_string_equal(strstr(defined, "/program"), "/program:0x1a0\n");
    close_session();
    snprintf(rest, sizeof rest, "\n-:%s\n", definition);
    assert_contains(fake_read(TRACEFS "/uprobe_events"), rest);
}

TEST(a_raw_attr_cannot_combine_a_probe_pmu_with_inheritance)
{
    add_probe_pmus();
    const struct perf_event_attr attr = {
        .size = sizeof attr, .type = UPROBE_PMU, .config1 = (uintptr_t) "/bin/true"};
    assert_ok(try_open(WHAT(.attr = &attr)));
    assert_fails(try_open_at(WHAT(.attr = &attr), 0, -1, HOW(.inherit = RINGTAIL_INHERIT_ALL)),
                 EINVAL, "fork");
    assert_contains(rig.error.remedy, "uprobe:");
}

TEST(a_probe_is_removed_when_its_event_cannot_be_opened)
{
    add_tracefs();
    fake_set_privileges(2, 0);
    assert_fails(try_open(WHAT(.name = "kprobe:vfs_read+16")), EACCES, "kprobe:vfs_read+16");
    assert_contains(fake_read(TRACEFS "/kprobe_events"), " vfs_read+0x10\n-:ringtail_");
}

TEST(only_the_probes_of_dead_processes_are_cleared_away)
{
    add_tracefs();
    fake_file(TRACEFS "/kprobe_events", "p:ringtail_%d/old f\np:ringtail_%d/live f\np:theirs/x f\n",
              TARGET, (int)getpid());
    assert_ok(try_open(WHAT(.name = "kprobe:g")));
    const char *text = fake_read(TRACEFS "/kprobe_events");
    assert_contains(text, "p:theirs/x f\n-:ringtail_5000000/old\np:ringtail_");
}

TEST(a_path_that_tracefs_cannot_quote_goes_by_a_descriptor)
{
    add_tracefs();
    assert_ok(try_open(WHAT(.name = uprobe_on("uprobe", "/my program"))));
    assert_contains(fake_read(TRACEFS "/uprobe_events"), " /proc/self/fd/");
}

TEST(a_probe_that_cannot_be_made_says_why)
{
    add_tracefs();
    assert_fails(try_open(WHAT(.name = "uprobe:/bin/true")), EINVAL, "PATH:OFFSET");
    assert_fails(try_open(WHAT(.name = "kprobe:f\n-x")), EINVAL, "FUNCTION[+OFFSET]");
    assert_fails(try_open(WHAT(.name = "uprobe:/no/such/file:1")), ENOENT, "/no/such/file");
    fake.unreadable = "kprobe_events";
    assert_fails(try_open(WHAT(.name = "kprobe:f")), EACCES, "cannot define a kprobe");
    fake.unreadable = NULL;
    fake_remove(TRACEFS "/kprobe_events");
    assert_fails(try_open(WHAT(.name = "kprobe:f")), EOPNOTSUPP, "without kprobe events");
}

TEST(a_probe_that_the_kernel_holds_for_a_moment_more_is_still_removed)
{
    add_tracefs();
    add_event(WHAT(.name = uprobe_on("uprobe", "/program")));
    start_session(NULL);
    fake.probes_busy_until = fake.now + 50 * RT_MILLISECOND;
    close_session();
    assert_contains(fake_read(TRACEFS "/uprobe_events"), "\n-:ringtail_");
}
