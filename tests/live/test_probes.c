/* Uprobes and breakpoints. */
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/sendfile.h>

/* The list of definitions is in tracefs, which may be mounted nowhere. */
#include "event/tracefs.h"
#include "live/rig.h"

static volatile uint64_t watched;

/* The threads that call it take turns, in a way that ThreadSanitizer cannot see. */
__attribute__((noinline, no_sanitize("thread"))) static void probed(void)
{
    watched++;
}

static long call_probed(long count)
{
    void (*volatile function)(void) = probed;
    while (count--)
        function();
    return 0;
}

__attribute__((no_sanitize("thread"))) static long read_watched(long count)
{
    while (count--)
        (void)watched;
    return 0;
}

/* The first object is the program. */
static int find_offset(struct dl_phdr_info *program, size_t size __attribute__((unused)),
                       void *offset)
{
    uintptr_t address = (uintptr_t)probed - program->dlpi_addr;
    for (size_t i = 0; i < program->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &program->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            *(size_t *)offset = address - segment->p_vaddr + segment->p_offset;
    }
    return 1;
}

static const char *probe_in(const char *kind, const char *path)
{
    static char name[PATH_MAX + 64];
    size_t offset = 0;
    dl_iterate_phdr(find_offset, &offset);
    snprintf(name, sizeof name, "%s:%s:0x%zx", kind, path, offset);
    return name;
}

static const char *probe_name(const char *kind)
{
    const char *name = probe_in(kind, "/proc/self/exe");
    require_event(name);
    return name;
}

static size_t definitions_of(int pid)
{
    int root = rt_tracefs_open(&rig.error);
    if (root < 0)
        skip_because("%s", rig.error.cause);
    char group[32];
    snprintf(group, sizeof group, ":ringtail_%d/", pid);
    const char *text = read_text("/proc/self/fd/%d/uprobe_events", root);
    close(root);
    size_t count = 0;
    for (; (text = strstr(text, group)); text++)
        count++;
    return count;
}

static const char *breakpoint_name(uintptr_t address, const char *access)
{
    static char name[64];
    snprintf(name, sizeof name, "mem:0x%zx%s", (size_t)address, access);
    require_event(name);
    return name;
}

static void require_breakpoints_that_sample(void)
{
#ifndef __x86_64__
    skip_because("only x86 steps past a breakpoint that a session samples");
#endif
}

LIVE_TEST(a_uprobe_alone_counts_calls_and_defines_nothing)
{
    struct ringtail_event *entries = open_event(EVENT(.name = probe_name("uprobe")), 0, -1, NULL);
    struct ringtail_event *exits = open_event(EVENT(.name = probe_name("uretprobe")), 0, -1, NULL);
    assert_int_equal(ringtail_event_enable(entries) | ringtail_event_enable(exits), 0);
    call_probed(37);
    assert_int_equal(count_of(entries).value, 37);
    assert_int_equal(count_of(exits).value, 37);
    assert_int_equal(definitions_of(getpid()), 0);
}

LIVE_TEST(a_uprobe_fires_at_the_entry_and_a_uretprobe_in_the_caller)
{
    struct puppet *puppet = puppet_start();
    add_event(.name = probe_name("uprobe"));
    add_event(.name = probe_name("uretprobe"));
    start_session(ON(puppet), .inherit = RINGTAIL_INHERIT_NONE);
    ask(puppet, call_probed, 20);
    finish();
    assert_int_equal(rig.record_count, 40);
    for (size_t i = 0; i < rig.record_count; i += 2) {
        assert_int_equal(rig.records[i]->event, 0);
        assert_int_equal(rig.records[i]->sample->ip, (uintptr_t)probed);
        assert_int_equal(rig.records[i + 1]->event, 1);
        assert_in_range(rig.records[i + 1]->sample->ip, (uintptr_t)call_probed,
                        (uintptr_t)call_probed + 512);
    }
}

LIVE_TEST(a_target_with_inherited_uprobes_can_fork_and_start_threads)
{
    struct puppet *puppet = puppet_start();
    add_event(.name = probe_name("uprobe"));
    add_event(.name = probe_name("uretprobe"));
    start_session(ON(puppet));
    struct puppet *family[] = {puppet, puppet_child(puppet), puppet_thread(puppet)};
    for (size_t i = 0; i < COUNT(family); i++)
        ask(family[i], call_probed, 10 + (long)i);
    finish();
    for (size_t i = 0; i < COUNT(family); i++)
        assert_int_equal(count_records(RINGTAIL_RECORD_SAMPLE, family[i]->tid), 2 * (10 + i));
    assert_int_equal(definitions_of(getpid()), 2);
    close_session();
    assert_int_equal(definitions_of(getpid()), 0);
}

LIVE_TEST(an_inherited_uprobe_on_its_own_is_removed_when_it_closes)
{
    struct puppet *puppet = puppet_start();
    struct ringtail_event *event;
    assert_ok(ringtail_event_open(EVENT(.name = probe_name("uprobe")), puppet->pid, -1,
                                  HOW(.inherit = RINGTAIL_INHERIT_ALL), &event, &rig.error));
    assert_int_equal(ringtail_event_enable(event), 0);
    ask(puppet_child(puppet), call_probed, 6);
    assert_int_equal(count_of(event).value, 6);
    assert_int_equal(definitions_of(getpid()), 1);
    ringtail_event_close(event);
    assert_int_equal(definitions_of(getpid()), 0);
}

LIVE_TEST(a_failed_set_up_removes_its_uprobe)
{
    struct puppet *puppet = puppet_start();
    add_event(.name = probe_name("uprobe"));
    add_event(.name = probe_name("uretprobe"), .filter = "colour == 3");
    assert_int_equal(try_session(ON(puppet)), -EINVAL);
    assert_int_equal(definitions_of(getpid()), 0);
}

LIVE_TEST(a_uprobe_can_be_defined_in_a_file_whose_name_has_a_space)
{
    probe_name("uprobe");
    const char *path = scratch_path("a program");
    int from = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    int to = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0700);
    while (sendfile(to, from, NULL, 1024 * KIB) > 0)
        continue;
    close(from);
    close(to);
    add_event(.name = probe_in("uprobe", path));
    start_session(ON(puppet_start()));
    assert_int_equal(definitions_of(getpid()), 1);
}

LIVE_TEST(a_breakpoint_samples_the_accesses_that_it_names)
{
    require_breakpoints_that_sample();
    struct puppet *puppet = puppet_start();
    add_event(.name = breakpoint_name((uintptr_t)&watched, "/8:w:u"),
              .sample_fields = PERF_SAMPLE_ADDR);
    start_session(ON(puppet));
    ask(puppet, call_probed, 5);
    ask(puppet_thread(puppet), call_probed, 7);
    ask(puppet, read_watched, 30);
    finish();
    assert_int_equal(event_stats(0).samples, 12);
    for (size_t i = 0; i < rig.record_count; i++)
        assert_int_equal(rig.records[i]->sample->address, (uintptr_t)&watched);
    rig_reset();

    /* On its own, as under QEMU's emulation only one of two breakpoints on an address fires. */
    add_event(.name = breakpoint_name((uintptr_t)&watched, "/8:rw:u"));
    start_session(ON(puppet));
    ask(puppet, call_probed, 5);
    ask(puppet_thread(puppet), call_probed, 7);
    uint64_t accesses = event_stats(0).count;
    ask(puppet, read_watched, 30);
    finish();
    assert_true(accesses >= 12);
    assert_int_equal(event_stats(0).samples, accesses + 30);
}

LIVE_TEST(a_breakpoint_on_code_samples_each_call)
{
    require_breakpoints_that_sample();
    struct puppet *puppet = puppet_start();
    add_event(.name = breakpoint_name((uintptr_t)probed, ":x"));
    start_session(ON(puppet));
    ask(puppet, call_probed, 15);
    finish();
    assert_int_equal(rig.record_count, 15);
    assert_int_equal(rig.records[0]->sample->ip, (uintptr_t)probed);
}

LIVE_TEST(running_out_of_breakpoint_registers_is_named_as_the_cause)
{
    const char *name = breakpoint_name((uintptr_t)&watched, "/8:w");
    for (int i = 0; i < 17; i++)
        add_event(.name = name);
    assert_int_equal(try_session(ON(puppet_start())), -ENOSPC);
    assert_contains(rig.error.cause, "breakpoint registers");
}
