/* Real programs are stopped at many moments, and our unwinder must agree with libdwfl's on each. */
#include "support/test.h"

#include <elfutils/libdwfl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "process/tasks.h"
#include "record/decode.h"
#include "session/describe.h"
#include "support/seeds.h"
#include "tool.h"
#include "unwind/unwind.h"

#define STOPS 60
#define STACK_BYTES (4 << 20)

struct subject {
    int pid;
    struct rt_tasks tasks;
    struct rt_rules rules;
    rt_frames ours;
    rt_frames theirs;
    /* Stops at which both reached the root, and their frames. */
    size_t whole;
    size_t frames;
};

static const struct rt_address_space *space_of(struct subject *subject)
{
    return rt_tasks_thread(&subject->tasks, subject->pid, subject->pid)->process->space;
}

static void read_mappings(struct subject *subject)
{
    RT_SCOPED_VECTOR rt_bytes records = {0};
    const struct rt_description description = {&records, RINGTAIL_SIDE_BAND_MAPPINGS,
                                               rt_system_now(CLOCK_REALTIME)};
    assert_succeeds(rt_describe_process(&description, subject->pid), NULL);
    const struct rt_layout layout = rt_trailer_layout();
    struct rt_decoded decoded;
    for (size_t at = 0; at < records.count; at += decoded.record.size) {
        assert_null(rt_decode(&layout, records.items + at, records.count - at, &decoded));
        assert_succeeds(rt_tasks_apply(&subject->tasks, &decoded.record), NULL);
    }
}

/* In the order of perf's register numbers. */
static void read_registers(int pid, uint64_t *values)
{
    struct user_regs_struct r = {0};
    assert_int_equal(ptrace(PTRACE_GETREGSET, pid, NT_PRSTATUS, &(struct iovec){&r, sizeof r}), 0);
#ifdef __x86_64__
    const uint64_t all[] = {r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                            r.r8,  r.r9,  r.r10, r.r11, r.r12, r.r13, r.r14, r.r15};
    memcpy(values, all, sizeof all);
#else
    memcpy(values, &r, RT_REGISTER_LIMIT * sizeof *values);
#endif
}

/* Every other seed has the code round its leaf, to be followed without a table. */
static void keep_stack(struct subject *subject, const struct ringtail_sample *sample)
{
    struct stack_seed seed = {0};
    memcpy(seed.registers, sample->user_registers->values, sizeof seed.registers);
    rt_vector_each(region, &space_of(subject)->regions)
        if (strstr(region->module->path, "/libc.so"))
            seed.libc_bias = region->bias;
    if (subject->whole % 2) {
        ringtail_registers_get(sample->user_registers,
                               rt_architecture_native()->perf_instruction_pointer,
                               &seed.code_address);
        seed.code_address -= sizeof seed.code / 4;
        const struct iovec remote = {(void *)(uintptr_t)seed.code_address, sizeof seed.code};
        process_vm_readv(subject->pid, &(struct iovec){seed.code, sizeof seed.code}, 1, &remote, 1,
                         0);
    }
    keep_seed("unwinder", &seed, sizeof seed, sample->stack, RT_MIN(sample->stack_size, 1024));
}

static int unwind_with_ours(struct subject *subject)
{
    static uint8_t stack[STACK_BYTES];
    const struct rt_architecture *architecture = rt_architecture_native();
    uint64_t values[RT_REGISTER_LIMIT] = {0};
    read_registers(subject->pid, values);
    const struct ringtail_registers registers = {64, rt_architecture_mask(architecture), values};
    uint64_t sp = 0;
    ringtail_registers_get(&registers, architecture->perf_numbers[architecture->stack_pointer],
                           &sp);
    ssize_t size = process_vm_readv(subject->pid, &(struct iovec){stack, sizeof stack}, 1,
                                    &(struct iovec){(void *)(uintptr_t)sp, sizeof stack}, 1, 0);
    const struct ringtail_sample sample = {
        .user_registers = &registers, .stack = stack, .stack_size = (size_t)RT_MAX(size, 0)};
    keep_stack(subject, &sample);
    subject->ours.count = 0;
    return rt_unwind(&subject->rules, &(struct rt_unwind_input){space_of(subject), &sample},
                     &subject->ours);
}

static int add_frame(Dwfl_Frame *frame, void *context)
{
    struct subject *subject = context;
    Dwarf_Addr pc;
    bool interrupted;
    if (!dwfl_frame_pc(frame, &pc, &interrupted))
        return DWARF_CB_ABORT;
    pc -= !interrupted;
    const struct rt_region *region = rt_address_space_find(space_of(subject), pc);
    if (!region || subject->theirs.count == RT_UNWIND_DEPTH_LIMIT)
        return DWARF_CB_ABORT;
    return rt_vector_push(&subject->theirs,
                          (struct rt_code_address){region->module, pc - region->bias});
}

static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
                         const char *file, const char *link, GElf_Word checksum, char **path)
{
    (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum,
        (void)path;
    return -1;
}

static int unwind_with_libdwfl(struct subject *subject)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = no_debug_file};
    Dwfl *dwfl = dwfl_begin(&callbacks);
    assert_int_equal(dwfl_linux_proc_report(dwfl, subject->pid), 0);
    assert_int_equal(dwfl_report_end(dwfl, NULL, NULL), 0);
    assert_int_equal(dwfl_linux_proc_attach(dwfl, subject->pid, true), 0);
    subject->theirs.count = 0;
    int result = dwfl_getthread_frames(dwfl, subject->pid, add_frame, subject);
    dwfl_end(dwfl);
    return result;
}

static void compare(struct subject *subject)
{
    read_mappings(subject);
    bool whole = unwind_with_ours(subject) == RINGTAIL_STACK_WHOLE;
    whole &= unwind_with_libdwfl(subject) == 0;
    /* Without a table, libdwfl follows the frame pointer blindly, so it is no judge from there on.
     */
    for (size_t i = 0; i < RT_MIN(subject->ours.count, subject->theirs.count); i++) {
        if (subject->ours.items[i].guessed)
            return;
        assert_ptr_equal(subject->ours.items[i].module, subject->theirs.items[i].module);
        assert_int_equal(subject->ours.items[i].address, subject->theirs.items[i].address);
    }
    if (whole) {
        assert_int_equal(subject->ours.count, subject->theirs.count);
        subject->whole++;
        subject->frames += subject->ours.count;
    }
}

/* Lets it run for a moment, and stops it. False if it has ended. */
static bool advance(int pid, long nanoseconds)
{
    int status;
    ptrace(PTRACE_CONT, pid, 0, 0);
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
    ptrace(PTRACE_INTERRUPT, pid, 0, 0);
    return waitpid(pid, &status, 0) == pid && WIFSTOPPED(status);
}

static void check_program(const char *package, const char *const *argv)
{
    if (!rt_architecture_native())
        skip_because("there is no unwinder for this architecture");
    if (!tool_exists(argv[0]))
        skip_missing_package(package);
    struct subject subject = {.pid = tool_start(argv, -1),
                              .rules.architecture = rt_architecture_native()};
    const bool traced = ptrace(PTRACE_SEIZE, subject.pid, 0, PTRACE_O_EXITKILL) == 0;
    assert_succeeds(rt_tasks_init(&subject.tasks, 0), NULL);
    uint64_t seed = 1;
    size_t stops = 0;
    while (traced && subject.whole < STOPS && stops < (size_t)10 * STOPS) {
        assert_true(advance(subject.pid, (long)(random_next(&seed) % (10 * RT_MILLISECOND))));
        compare(&subject);
        stops++;
    }
    kill(subject.pid, SIGKILL);
    waitpid(subject.pid, NULL, 0);
    rt_rules_free(&subject.rules);
    rt_tasks_free(&subject.tasks);
    rt_vector_free(&subject.ours);
    rt_vector_free(&subject.theirs);
    if (!traced)
        skip_because("ptrace is not allowed here");
    print_message("%s: %zu frames agree in %zu whole stacks, of %zu stops\n", argv[0],
                  subject.frames, subject.whole, stops);
    assert_int_equal(subject.whole, STOPS);
}

static void sqlite_unwinds_alike(void **state)
{
    (void)state;
    check_program("sqlite3", (const char *[]){
                                 "sqlite3", ":memory:",
                                 "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) "
                                 "SELECT count(DISTINCT printf('%x', i * 7919 % 100003)) FROM n",
                                 NULL});
}

static void python_unwinds_alike(void **state)
{
    (void)state;
    check_program("python3",
                  (const char *[]){"/usr/bin/python3", "-c",
                                   "import json, re\n"
                                   "while True:\n"
                                   "    re.purge()\n"
                                   "    re.compile('(a|b)*[c-x]{2,5}')\n"
                                   "    json.loads(json.dumps(sorted(map(str, range(99)))))",
                                   NULL});
}

static void a_shell_unwinds_alike(void **state)
{
    (void)state;
    check_program(
        "bash",
        (const char *[]){"bash", "-c",
                         "f() { [[ $1 -lt 1 ]] || f $(($1 - 1)); }; while :; do f 9; done", NULL});
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sqlite_unwinds_alike),
        cmocka_unit_test(python_unwinds_alike),
        cmocka_unit_test(a_shell_unwinds_alike),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
