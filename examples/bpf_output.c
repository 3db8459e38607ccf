/*
 * Receives what a BPF program writes with bpf_perf_event_output(). The program runs at each page
 * fault of this thread alone, and sends the address. It needs root, or CAP_BPF and CAP_PERFMON.
 *
 *     gcc -pthread bpf_output.c $(pkg-config --cflags --libs ringtail libbpf)
 */
#include <errno.h>
#include <inttypes.h>
#include <linux/bpf_perf_event.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <ringtail/ringtail.h>

enum {
    PAGES = 5
};

struct region {
    char *start;
    size_t page_size;
};

static struct ringtail_error error = {.size = sizeof error};

/* Ends the program if a call failed. One that takes no error struct gives only its errno. */
static int check(int result)
{
    if (result >= 0)
        return result;
    fprintf(stderr, "error: %s\n", error.code ? error.cause : strerror(-result));
    if (error.remedy[0])
        fprintf(stderr, "remedy: %s\n", error.remedy);
    exit(EXIT_FAILURE);
}

/* The same for libbpf, which sets errno as a system call does. */
static int check_bpf(int result, const char *action)
{
    if (result >= 0)
        return result;
    int code = errno;
    fprintf(stderr, "error: cannot %s: %s\n", action, strerror(code));
    if (code == EPERM)
        fprintf(stderr, "remedy: Run as root, or with CAP_BPF and CAP_PERFMON.\n");
    exit(EXIT_FAILURE);
}

/* A map with the session's descriptor for each CPU, where the BPF program finds that CPU's ring. */
static int create_map(const struct ringtail_session *session)
{
    int cpu_count = check_bpf(libbpf_num_possible_cpus(), "count the CPUs");
    int map = check_bpf(bpf_map_create(BPF_MAP_TYPE_PERF_EVENT_ARRAY, "output", sizeof(int),
                                       sizeof(int), cpu_count, NULL),
                        "create the BPF map");
    for (int cpu = 0; cpu < cpu_count; cpu++) {
        /* A CPU that is offline has none. */
        int fd = ringtail_session_event_fd(session, 0, cpu);
        if (fd >= 0)
            check_bpf(bpf_map_update_elem(map, &cpu, &fd, BPF_ANY), "fill the BPF map");
    }
    return map;
}

/*
 * In C:
 *     uint64_t address = context->addr;
 *     bpf_perf_event_output(context, &map, BPF_F_CURRENT_CPU, &address, sizeof address);
 *     return 0;
 */
static int load_program(int map)
{
    /* Operation, destination, source, offset, constant. Arguments go in registers 1 to 5. */
    const struct bpf_insn code[] = {
        {BPF_LDX | BPF_MEM | BPF_DW, 2, 1, offsetof(struct bpf_perf_event_data, addr), 0},
        {BPF_STX | BPF_MEM | BPF_DW, 10, 2, -8, 0},
        {BPF_LD | BPF_IMM | BPF_DW, 2, BPF_PSEUDO_MAP_FD, 0, map},
        {0}, /* the upper half of that constant */
        {BPF_ALU | BPF_MOV, 3, 0, 0, (int32_t)BPF_F_CURRENT_CPU},
        {BPF_ALU64 | BPF_MOV | BPF_X, 4, 10, 0, 0},
        {BPF_ALU64 | BPF_ADD, 4, 0, 0, -8},
        {BPF_ALU64 | BPF_MOV, 5, 0, 0, 8},
        {BPF_JMP | BPF_CALL, 0, 0, 0, BPF_FUNC_perf_event_output},
        {BPF_ALU64 | BPF_MOV, 0, 0, 0, 0},
        {BPF_JMP | BPF_EXIT, 0, 0, 0, 0},
    };
    /* The kernel offers the helper only to programs under a GPL-compatible licence. */
    return check_bpf(bpf_prog_load(BPF_PROG_TYPE_PERF_EVENT, "send_address", "Dual MIT/GPL", code,
                                   sizeof code / sizeof *code, NULL),
                     "load the BPF program");
}

/* On a software event a program sees one thread. On a tracepoint it would see the whole machine. */
static struct ringtail_event *attach_to_own_faults(int program)
{
    struct ringtail_event_options options = {
        .size = sizeof options,
        .name = "page-faults:u",
        .period = 1,
    };
    struct ringtail_event *faults;
    check(ringtail_event_open(&options, 0, -1, NULL, &faults, &error));
    check_bpf(ioctl(ringtail_event_info(faults)->fd, PERF_EVENT_IOC_SET_BPF, program),
              "attach the BPF program");
    return faults;
}

static int print_fault(const struct ringtail_record *record, void *context)
{
    const struct region *region = context;
    uint64_t address;
    if (record->kind != RINGTAIL_RECORD_SAMPLE || record->sample->raw_size < sizeof address)
        return 0;
    memcpy(&address, record->sample->raw, sizeof address);
    uint64_t page = (address - (uintptr_t)region->start) / region->page_size;
    if (page < PAGES)
        printf("process %d touched page %" PRIu64 "\n", record->pid, page);
    else
        printf("process %d touched address %#" PRIx64 "\n", record->pid, address);
    return 0;
}

int main(void)
{
    struct ringtail_event_options output = {.size = sizeof output, .name = "bpf-output"};
    struct ringtail_config *config;
    struct ringtail_session *session;
    check(ringtail_config_create(&config));
    check(ringtail_config_add(config, &output, &error));
    check(ringtail_session_open(config, NULL, &session, &error));
    ringtail_config_free(config);

    int map = create_map(session);
    int program = load_program(map);
    struct ringtail_event *faults = attach_to_own_faults(program);
    struct region region = {.page_size = (size_t)sysconf(_SC_PAGESIZE)};
    region.start = mmap(NULL, PAGES * region.page_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(region.start == MAP_FAILED ? -errno : 0);

    check(ringtail_session_start(session, &error));
    check(ringtail_event_enable(faults));
    for (size_t i = 0; i < PAGES; i++)
        region.start[i * region.page_size] = 1;
    check(ringtail_event_disable(faults));
    check(ringtail_session_stop(session));
    while (!ringtail_session_finished(session))
        check(ringtail_session_poll(session, 0, print_fault, &region, &error));

    struct ringtail_event_stats stats = {.size = sizeof stats};
    check(ringtail_session_event_stats(session, 0, &stats));
    printf("%" PRIu64 " messages, %" PRIu64 " lost\n", stats.samples, stats.lost);

    munmap(region.start, PAGES * region.page_size);
    ringtail_event_close(faults);
    close(program);
    close(map);
    ringtail_session_close(session);
    return 0;
}
