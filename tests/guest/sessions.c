/*
 * Sessions that the command line cannot set up or watch closely enough. Each scenario prints what
 * it saw as lines of a name and numbers, and leaves the judging to the host.
 */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ringtail/ringtail.h>

#include "programs/scenario.h"

#define CPUS 8
/* Only a failure takes this long. */
#define PATIENCE_NS UINT64_C(20000000000)
#define SAMPLES_WANTED 3
#define TOUCHES ((size_t)50)

struct tally {
    /* Samples of this process since `since`, and changes of its name, by CPU. */
    uint64_t since;
    uint64_t samples[CPUS];
    uint64_t names[CPUS];
    /* Samples of `stranger`, by event. */
    int stranger;
    uint64_t strangers[2];
    uint64_t own[2];
    /* Synthetic names of `stranger`, and its samples before the first. */
    uint64_t descriptions;
    uint64_t undescribed;
    /* Samples with an address in these pages, by the third that they are in. */
    volatile char *pages;
    size_t page_bytes;
    uint64_t touches[3];
};

static struct ringtail_error error = {.size = sizeof error};
static struct ringtail_session *session;
static struct tally tally;
/* Each CPU is drained on its own. */
static bool unmerged;
/* "machine", "process", or a cgroup. */
static const char *target;

static void require(int result)
{
    if (result >= 0)
        return;
    fprintf(stderr, "%s (%s)\n", error.cause, strerror(-result));
    exit(1);
}

static void require_call(bool worked, const char *what)
{
    if (worked)
        return;
    perror(what);
    exit(1);
}

static int count_record(const struct ringtail_record *record, void *context)
{
    (void)context;
    const bool own = record->pid == getpid();
    if (record->kind == RINGTAIL_RECORD_NAME && own && !record->synthetic)
        tally.names[record->cpu]++;
    if (record->kind == RINGTAIL_RECORD_NAME && record->synthetic)
        tally.descriptions += record->pid == tally.stranger;
    if (record->kind != RINGTAIL_RECORD_SAMPLE)
        return 0;
    const uint64_t offset = record->sample->address - (uintptr_t)tally.pages;
    if (offset < tally.page_bytes)
        tally.touches[3 * offset / tally.page_bytes]++;
    tally.undescribed += record->pid == tally.stranger && !tally.descriptions;
    tally.samples[record->cpu] += own && record->time >= tally.since;
    tally.own[record->event] += own;
    tally.strangers[record->event] += record->pid == tally.stranger;
    return 0;
}

static void start(const struct ringtail_event_options *events, size_t count, const char *cpus)
{
    struct ringtail_session_options options = {.size = sizeof options, .cpus = cpus};
    if (strcmp(target, "machine") == 0)
        options.flags = RINGTAIL_SESSION_MACHINE;
    else if (strcmp(target, "process") != 0)
        options.cgroup = target;
    struct ringtail_config *config;
    require(ringtail_config_create(&config));
    for (size_t i = 0; i < count; i++) {
        struct ringtail_event_options event = events[i];
        event.size = sizeof event;
        require(ringtail_config_add(config, &event, &error));
    }
    require(ringtail_session_open(config, &options, &session, &error));
    ringtail_config_free(config);
    require(ringtail_session_start(session, &error));
}

static void poll_once(void)
{
    for (int cpu = RINGTAIL_NO_CPU; unmerged && cpu < CPUS; cpu++)
        require(ringtail_session_drain(session, cpu, count_record, NULL, &error));
    if (!unmerged)
        require(ringtail_session_poll(session, 0, count_record, NULL, &error));
}

static struct ringtail_session_stats finish(void)
{
    struct ringtail_session_stats stats = {.size = sizeof stats};
    require(ringtail_session_stop(session));
    while (!ringtail_session_finished(session))
        poll_once();
    require(ringtail_session_stats(session, &stats));
    ringtail_session_close(session);
    return stats;
}

static void move_to(int cpu)
{
    cpu_set_t set;
    CPU_ZERO(&set);
    CPU_SET(cpu, &set);
    require_call(sched_setaffinity(0, sizeof set, &set) == 0, "sched_setaffinity");
}

static void work_a_little(void)
{
    for (unsigned i = 0; i < 1000000; i++)
        __asm__ volatile("");
}

/* Works and polls until `*count` has enough samples, or until it is clear that none will come. */
static void wait_for(const uint64_t *count)
{
    const uint64_t deadline = ringtail_session_now(session) + PATIENCE_NS;
    while (*count < SAMPLES_WANTED && ringtail_session_now(session) < deadline) {
        work_a_little();
        poll_once();
    }
}

static void sample_on(int cpu, const char *label)
{
    move_to(cpu);
    tally.since = ringtail_session_now(session);
    tally.samples[cpu] = 0;
    wait_for(&tally.samples[cpu]);
    printf("%s %" PRIu64 "\n", label, tally.samples[cpu]);
    move_to(0);
}

static void print_counts(const char *label, const uint64_t *counts, size_t count)
{
    fputs(label, stdout);
    for (size_t i = 0; i < count; i++)
        printf(" %" PRIu64, counts[i]);
    putchar('\n');
}

static void print_cpus(const char *label)
{
    int cpus[CPUS];
    const size_t count = ringtail_session_cpus(session, cpus, CPUS);
    fputs(label, stdout);
    for (size_t i = 0; i < count; i++)
        printf(" %d", cpus[i]);
    putchar('\n');
}

static void write_number(const char *path, int number)
{
    FILE *file = fopen(path, "w");
    require_call(file && fprintf(file, "%d\n", number) > 0 && fclose(file) == 0, path);
}

static void set_online(int cpu, bool online)
{
    char path[64];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/online", cpu);
    write_number(path, online);
}

/* Longer than a session goes without looking at its CPUs. */
static void poll_for_a_while(void)
{
    const uint64_t end = ringtail_session_now(session) + 400000000;
    while (ringtail_session_now(session) < end)
        require(ringtail_session_poll(session, 50, count_record, NULL, &error));
}

static void hotplug(void)
{
    set_online(2, false);
    start(&(struct ringtail_event_options){.frequency = 99, .side_band = RINGTAIL_SIDE_BAND_NAMES},
          1, NULL);
    print_cpus("cpus-at-start");
    sample_on(3, "past-the-gap");
    set_online(3, false);
    poll_for_a_while();
    sample_on(4, "while-away");
    set_online(3, true);
    sample_on(3, "returned");
    set_online(4, false);
    set_online(4, true);
    sample_on(4, "returned-unseen");
    set_online(2, true);
    sample_on(2, "first-online");
    print_cpus("cpus-at-end");
    const struct ringtail_session_stats stats = finish();
    print_counts("restarts", &stats.cpu_restarts, 1);
    print_counts("undecodable", &(uint64_t){stats.unknown + stats.malformed}, 1);
}

static _Noreturn void flap(void)
{
    for (int round = 0; round < 5; round++) {
        set_online(5, false);
        set_online(6, false);
        set_online(5, true);
        set_online(6, true);
    }
    _exit(0);
}

/* CPUs come and go while the session is in the middle of opening events on them. */
static void flapping(void)
{
    set_online(6, false);
    start(&(struct ringtail_event_options){.frequency = 19}, 1, NULL);
    const pid_t child = fork();
    require_call(child >= 0, "fork");
    if (child == 0)
        flap();
    while (waitpid(child, NULL, WNOHANG) == 0)
        require(ringtail_session_poll(session, 20, count_record, NULL, &error));
    sample_on(5, "first");
    sample_on(6, "second");
    finish();
}

static void side_band(void)
{
    start(&(struct ringtail_event_options){.side_band = RINGTAIL_SIDE_BAND_NAMES}, 1, "1,6");
    for (int cpu = 0; cpu < CPUS; cpu++) {
        move_to(cpu);
        prctl(PR_SET_NAME, "renamed");
        for (int i = 0; i < 5; i++)
            work_a_little();
        if (cpu == 1 || cpu == 6)
            wait_for(&tally.samples[cpu]);
    }
    finish();
    print_counts("samples", tally.samples, CPUS);
    print_counts("names", tally.names, CPUS);
}

/* Forked before the session opens, it is no part of the target. */
static void start_stranger(void)
{
    tally.stranger = fork();
    require_call(tally.stranger >= 0, "fork");
    if (tally.stranger == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        for (;;)
            work_a_little();
    }
}

static void all_cpus_beside(void)
{
    start_stranger();
    const struct ringtail_event_options events[] = {
        {.frequency = 99},
        {.frequency = 99, .flags = RINGTAIL_EVENT_ALL_CPUS},
    };
    start(events, 2, NULL);
    wait_for(&tally.own[0]);
    wait_for(&tally.own[1]);
    wait_for(&tally.strangers[1]);
    finish();
    print_counts("own", tally.own, 2);
    print_counts("stranger", tally.strangers, 2);
}

static void newcomer_merged(void)
{
    char members[256];
    snprintf(members, sizeof members, "%s/cgroup.procs", target);
    start_stranger();
    start(&(struct ringtail_event_options){.frequency = 99, .side_band = RINGTAIL_SIDE_BAND_NAMES},
          1, NULL);
    write_number(members, tally.stranger);
    wait_for(&tally.strangers[0]);
    finish();
    print_counts("samples", tally.strangers, 1);
    print_counts("descriptions", &tally.descriptions, 1);
    print_counts("samples-before", &tally.undescribed, 1);
}

static void newcomer_drained(void)
{
    unmerged = true;
    newcomer_merged();
}

static void touch_pages(int cpu, size_t first)
{
    move_to(cpu);
    for (size_t i = first; i < first + TOUCHES; i++)
        tally.pages[i * (size_t)sysconf(_SC_PAGESIZE)] = 1;
}

/* A child that inherited an event is given it again, and then faults on the same CPU and another.
 */
static void attached_twice(void)
{
    tally.page_bytes = (size_t)sysconf(_SC_PAGESIZE) * TOUCHES * 3;
    tally.pages =
        mmap(NULL, tally.page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require_call(tally.pages != MAP_FAILED, "mmap");
    madvise((void *)tally.pages, tally.page_bytes, MADV_NOHUGEPAGE);
    start(&(struct ringtail_event_options){.name = "page-faults",
                                           .period = 1,
                                           .sample_fields = PERF_SAMPLE_ADDR},
          1, NULL);
    const pid_t child = fork();
    require_call(child >= 0, "fork");
    if (child == 0) {
        touch_pages(1, 0);
        raise(SIGSTOP);
        touch_pages(1, TOUCHES);
        touch_pages(2, 2 * TOUCHES);
        _exit(0);
    }
    waitpid(child, NULL, WUNTRACED);
    require(ringtail_session_add_process(session, child, &error));
    kill(child, SIGCONT);
    waitpid(child, NULL, 0);
    finish();
    print_counts("touches", tally.touches, 3);
}

/* The command line checks a probe's name itself, so the library's own refusal shows only here. */
static void open_event(void)
{
    const struct ringtail_event_options event = {.name = target};
    target = "process";
    start(&event, 1, NULL);
    finish();
}

static void ring_sizes(void)
{
    print_counts("page", &(uint64_t){(uint64_t)sysconf(_SC_PAGESIZE)}, 1);
    for (uint32_t stack = 0; stack <= 65528; stack += 65528) {
        start(&(struct ringtail_event_options){.user_stack_size = stack}, 1, NULL);
        sample_on(1, stack ? "samples-with-stacks" : "samples-plain");
        print_counts(stack ? "with-stacks" : "plain", &(uint64_t){finish().ring_bytes}, 1);
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"hotplug", hotplug},
        {"flapping", flapping},
        {"side-band", side_band},
        {"beside", all_cpus_beside},
        {"ring-sizes", ring_sizes},
        {"newcomer-merged", newcomer_merged},
        {"newcomer-drained", newcomer_drained},
        {"open", open_event},
        {"attached-twice", attached_twice},
        {NULL, NULL},
    };
    target = argc > 2 ? argv[2] : "process";
    return run_scenario(scenarios, argc, argv);
}
