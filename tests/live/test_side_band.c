/* Records other than samples, as the kernel makes them. */
#include <linux/bpf.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "live/rig.h"

static struct puppet *watch(uint32_t side_band)
{
    struct puppet *puppet = puppet_start();
    add_event(.name = "dummy", .side_band = side_band);
    start_session(ON(puppet));
    return puppet;
}

static const struct ringtail_mapping *mapping_at(long address)
{
    const struct ringtail_record *record = find_mapping((uint64_t)address);
    if (!record || record->synthetic) {
        fail_msg("the kernel reported no mapping at %lx", address);
        abort();
    }
    return record->mapping;
}

static long leave_host_name(long unused __attribute__((unused)))
{
    return unshare(CLONE_NEWUTS);
}

/* The program is attached to nothing, and is unloaded at once. */
static long load_bpf_program(long unused __attribute__((unused)))
{
    const struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                    {.code = BPF_JMP | BPF_EXIT}};
    union bpf_attr attr;
    memset(&attr, 0, sizeof attr);
    attr.prog_type = BPF_PROG_TYPE_SOCKET_FILTER;
    attr.insns = (uintptr_t)code;
    attr.insn_cnt = COUNT(code);
    attr.license = (uintptr_t) "";
    memcpy(attr.prog_name, "ringtail", sizeof "ringtail");
    long fd = syscall(SYS_bpf, BPF_PROG_LOAD, &attr, sizeof attr);
    return fd < 0 ? -errno : close((int)fd);
}

LIVE_TEST(side_band_records_come_only_when_asked_for)
{
    struct puppet *puppet = watch(0);
    ask(puppet, take_name, 1);
    ask(puppet, map_program, 0);
    ask(puppet, nap, 1);
    puppet_exec(puppet_child(puppet));
    finish();
    assert_int_equal(rig.record_count, 0);
}

LIVE_TEST(a_new_name_and_an_exec_are_told_apart)
{
    struct puppet *puppet = watch(RINGTAIL_SIDE_BAND_NAMES);
    ask(puppet, take_name, 7);
    puppet_exec(puppet);
    run_to_end();
    const struct ringtail_record *named = find_name("name-7");
    const struct ringtail_record *replaced = find_name("true");
    assert_true(named && !named->name->exec && named->tid == puppet->tid);
    assert_true(named && replaced && replaced->name->exec && replaced->time > named->time);
    assert_int_equal(count_records(RINGTAIL_RECORD_MAPPING, ANY), 0);
}

LIVE_TEST(forks_and_exits_name_the_thread_and_its_parent)
{
    struct puppet *puppet = watch(RINGTAIL_SIDE_BAND_TASKS);
    struct puppet *child = puppet_child(puppet);
    struct puppet *offspring[] = {child, puppet_thread(puppet)};
    puppet_exec(child);
    puppet_exit(offspring[1]);
    finish();
    for (size_t i = 0; i < COUNT(offspring); i++) {
        int tid = offspring[i]->tid;
        const struct ringtail_record *born = first_record(RINGTAIL_RECORD_FORK, tid);
        assert_int_equal(born->pid, offspring[i]->pid);
        assert_int_equal(born->task->parent_tid, puppet->tid);
        assert_int_equal(born->event, RINGTAIL_NO_EVENT);
        assert_true(first_record(RINGTAIL_RECORD_EXIT, tid)->time > born->time);
        assert_int_equal(count_records(RINGTAIL_RECORD_FORK, tid), 1);
        assert_int_equal(count_records(RINGTAIL_RECORD_EXIT, tid), 1);
    }
}

LIVE_TEST(an_executable_mapping_names_its_file_by_path_and_inode)
{
    struct puppet *puppet = watch(RINGTAIL_SIDE_BAND_MAPPINGS);
    long code = ask(puppet, map_program, 0);
    long jit = ask(puppet, map_anonymous, PROT_READ | PROT_EXEC);
    long data = ask(puppet, map_anonymous, PROT_READ);
    finish();
    char path[4096] = "";
    struct stat status;
    assert_true(readlink("/proc/self/exe", path, sizeof path - 1) > 0);
    assert_int_equal(stat("/proc/self/exe", &status), 0);
    const struct ringtail_mapping *mapping = mapping_at(code);
    assert_string_equal(mapping->path, path);
    assert_int_equal(mapping->address, code);
    assert_int_equal(mapping->offset, sysconf(_SC_PAGESIZE));
    assert_int_equal(mapping->inode, status.st_ino);
    assert_int_equal(mapping->protection, PROT_READ | PROT_EXEC);
    assert_true(mapping->executable && !mapping->build_id_size);
    assert_string_equal(mapping_at(jit)->path, "//anon");
    assert_null(find_mapping((uint64_t)data));
}

LIVE_TEST(data_mappings_come_if_asked_for)
{
    struct puppet *puppet = watch(RINGTAIL_SIDE_BAND_DATA_MAPPINGS);
    long data = ask(puppet, map_anonymous, PROT_READ | PROT_WRITE);
    long code = ask(puppet, map_program, 0);
    finish();
    assert_false(mapping_at(data)->executable);
    assert_true(mapping_at(code)->executable);
}

LIVE_TEST(a_mapping_can_name_its_file_by_build_id)
{
    struct puppet *puppet = watch(RINGTAIL_SIDE_BAND_MAPPINGS | RINGTAIL_SIDE_BAND_BUILD_IDS);
    require_no_fallback(RINGTAIL_FALLBACK_NO_BUILD_ID);
    long code = ask(puppet, map_program, 0);
    finish();
    const struct ringtail_mapping *mapping = mapping_at(code);
    assert_in_range(mapping->build_id_size, 8, 20);
    assert_int_equal(mapping->inode, 0);
    /* The note with the id is in the program's first page. */
    assert_non_null(
        memmem(read_text("/proc/self/exe"), 4096, mapping->build_id, mapping->build_id_size));
}

LIVE_TEST(context_switches_alternate_out_and_in)
{
    struct puppet *puppet = watch(RINGTAIL_SIDE_BAND_SWITCHES);
    ask(puppet, nap, 1);
    uint64_t begun = ringtail_session_now(rig.session);
    ask(puppet, nap, 10);
    uint64_t ended = ringtail_session_now(rig.session);
    finish();
    size_t sleeps = 0;
    const struct ringtail_record *previous = NULL;
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(RINGTAIL_RECORD_SWITCH, &at));) {
        if (record->time < begun || record->time > ended)
            continue;
        assert_int_equal(record->tid, puppet->tid);
        assert_true(!previous || previous->context_switch->out != record->context_switch->out);
        sleeps += record->context_switch->out && !record->context_switch->preempted;
        previous = record;
    }
    assert_true(sleeps >= 10);
}

LIVE_TEST(a_change_of_namespace_is_reported)
{
    struct puppet *puppet = puppet_start();
    if (ask(puppet, leave_host_name, 0) < 0)
        skip_because("this user may not make namespaces");
    add_event(.name = "dummy", .side_band = RINGTAIL_SIDE_BAND_NAMESPACES);
    start_session(ON(puppet));
    assert_int_equal(ask(puppet, leave_host_name, 0), 0);
    finish();
    char path[32];
    struct stat status;
    snprintf(path, sizeof path, "/proc/%d/ns/uts", puppet->pid);
    assert_int_equal(stat(path, &status), 0);
    const struct ringtail_namespaces *namespaces =
        first_record(RINGTAIL_RECORD_NAMESPACES, puppet->tid)->namespaces;
    assert_true(namespaces->count >= NR_NAMESPACES);
    assert_int_equal(namespaces->entries[2 * UTS_NS_INDEX + 1], status.st_ino);
}

LIVE_TEST(a_bpf_program_is_reported_with_its_kernel_symbol)
{
    struct puppet *puppet = watch(RINGTAIL_SIDE_BAND_KERNEL_SYMBOLS);
    long loaded = ask(puppet, load_bpf_program, 0);
    if (loaded < 0)
        skip_because("cannot load a BPF program: %s", strerror((int)-loaded));
    finish();
    assert_int_equal(first_record(RINGTAIL_RECORD_BPF_PROGRAM, ANY)->bpf_program->type,
                     PERF_BPF_EVENT_PROG_LOAD);
    assert_contains(first_record(RINGTAIL_RECORD_KERNEL_SYMBOL, ANY)->kernel_symbol->name,
                    "_ringtail");
}

LIVE_TEST(side_band_records_asked_for_by_two_events_come_once)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_TASKS);
    add_event(.name = "cpu-clock", .side_band = RINGTAIL_SIDE_BAND_TASKS);
    start_session(ON(puppet));
    struct puppet *thread = puppet_thread(puppet);
    finish();
    assert_int_equal(count_records(RINGTAIL_RECORD_FORK, thread->tid), 1);
}

LIVE_TEST(side_band_records_come_from_cpus_that_are_not_sampled)
{
    require_two_cpus();
    struct puppet *puppet = puppet_start();
    char cpus[16];
    snprintf(cpus, sizeof cpus, "%d", allowed_cpu(0));
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    start_session(ON(puppet), .cpus = cpus);
    ask(puppet, pin, allowed_cpu(0));
    ask(puppet, mark, 10);
    ask(puppet, pin, allowed_cpu(1));
    ask(puppet, mark, 500);
    ask(puppet, take_name, 3);
    finish();
    assert_int_equal(count_marks(0, ANY), 10);
    const struct ringtail_record *named = find_name("name-3");
    assert_true(named && named->cpu == allowed_cpu(1));
}
