/*
 * Drains each CPU's ring on a thread of its own, while the main thread faults pages on every CPU.
 *
 *     gcc -pthread drain_cpus.c $(pkg-config --cflags --libs ringtail)
 */
#define _GNU_SOURCE
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ringtail/ringtail.h>

enum {
    PAGES_PER_CPU = 2000,
    TICK_MS = 100
};

struct reader {
    pthread_t thread;
    struct ringtail_session *session;
    int cpu;
    int fd;
    uint64_t samples;
};

static atomic_bool stopped;
static _Thread_local struct ringtail_error error = {.size = sizeof error};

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

/* Causes one page fault for each page. */
static void touch_pages(size_t count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = count * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory == MAP_FAILED ? -errno : 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
    munmap(memory, size);
}

/* Only this reader's thread gets here, so the count needs no lock. */
static int count_sample(const struct ringtail_record *record, void *context)
{
    struct reader *reader = context;
    reader->samples += record->kind == RINGTAIL_RECORD_SAMPLE;
    return 0;
}

static void *read_cpu(void *argument)
{
    struct reader *reader = argument;
    bool last;
    do {
        /* A drain that begins after the stop leaves the ring empty. */
        last = stopped;
        /* A ring below its wake-up mark wakes nobody, so drain after a timeout too. */
        poll(&(struct pollfd){.fd = reader->fd, .events = POLLIN}, 1, last ? 0 : TICK_MS);
        check(ringtail_session_drain(reader->session, reader->cpu, count_sample, reader, &error));
    } while (!last);
    return NULL;
}

static struct ringtail_session *watch_own_faults(void)
{
    struct ringtail_event_options faults = {
        .size = sizeof faults,
        .name = "page-faults",
        .period = 1,
    };
    /* The calling thread alone, so that the readers do not sample themselves. */
    struct ringtail_session_options target = {
        .size = sizeof target,
        .tids = (int[]){0},
        .tid_count = 1,
    };
    struct ringtail_config *config;
    struct ringtail_session *session;
    check(ringtail_config_create(&config));
    check(ringtail_config_add(config, &faults, &error));
    check(ringtail_session_open(config, &target, &session, &error));
    ringtail_config_free(config);
    return session;
}

static bool move_to(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_setaffinity(0, sizeof only, &only) == 0;
}

int main(void)
{
    struct ringtail_session *session = watch_own_faults();
    size_t count = ringtail_session_cpus(session, NULL, 0);
    int *cpus = calloc(count, sizeof *cpus);
    struct reader *readers = calloc(count, sizeof *readers);
    check(cpus && readers ? 0 : -ENOMEM);
    ringtail_session_cpus(session, cpus, count);
    for (size_t i = 0; i < count; i++) {
        int fd = check(ringtail_session_cpu_fd(session, cpus[i]));
        readers[i] = (struct reader){.session = session, .cpu = cpus[i], .fd = fd};
        check(-pthread_create(&readers[i].thread, NULL, read_cpu, &readers[i]));
    }

    check(ringtail_session_start(session, &error));
    for (size_t i = 0; i < count; i++) {
        if (move_to(cpus[i]))
            touch_pages(PAGES_PER_CPU);
        /* The session's upkeep, which ringtail_session_poll() would otherwise do. */
        check(ringtail_session_drain(session, RINGTAIL_NO_CPU, NULL, NULL, &error));
    }
    check(ringtail_session_stop(session));
    stopped = true;

    for (size_t i = 0; i < count; i++) {
        pthread_join(readers[i].thread, NULL);
        printf("CPU %d: %" PRIu64 " samples\n", readers[i].cpu, readers[i].samples);
    }
    struct ringtail_event_stats stats = {.size = sizeof stats};
    check(ringtail_session_event_stats(session, 0, &stats));
    printf("%" PRIu64 " page faults: %" PRIu64 " delivered, %" PRIu64 " lost\n", stats.count,
           stats.samples, stats.lost);

    free(readers);
    free(cpus);
    ringtail_session_close(session);
    return 0;
}
