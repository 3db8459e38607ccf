/* What the guests profile. The first argument names one of `scenarios`. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "programs/scenario.h"
#include "programs/spin.h"

#define CALLS 100
#define PAGES 300

static const char *argument;
static volatile uint64_t sink;

static void require(int holds, const char *what)
{
    if (holds)
        return;
    perror(what);
    exit(1);
}

/*
 * A guest's clocks run on while its host is busy elsewhere, and a fast host needs little time for
 * any fixed work. Only a floor on both gives enough samples everywhere.
 */
static OWN_FRAME void repeat(void (*step)(void), int rounds)
{
    const long end = thread_microseconds() + 1000L * rounds;
    for (int round = 0; round < rounds || thread_microseconds() < end; round++)
        step();
}

static OWN_FRAME void leaf(void)
{
    for (unsigned i = 0; i < 200000; i++)
        __asm__ volatile("");
}

static OWN_FRAME void call_leaf(void)
{
    leaf();
}

static OWN_FRAME void burn(void)
{
    repeat(call_leaf, 200);
}

static OWN_FRAME int compare(const void *a, const void *b)
{
    return strcmp(a, b);
}

static OWN_FRAME void sort_words(void)
{
    char words[128][16];
    for (unsigned i = 0; i < 128; i++)
        snprintf(words[i], sizeof words[i], "%x", i * 2654435761u);
    qsort(words, 128, sizeof words[0], compare);
    sink = (uint64_t)words[0][0];
}

static OWN_FRAME void *sorting_thread(void *unused)
{
    repeat(sort_words, 200);
    return unused;
}

static OWN_FRAME void read_clock(void)
{
    struct timespec now;
    for (unsigned i = 0; i < 2000; i++)
        clock_gettime(CLOCK_MONOTONIC, &now);
}

/* A call that does so little that the stub on the way to it gets its share. */
static OWN_FRAME void call_through_plt(void)
{
    for (unsigned i = 0; i < 5000; i++)
        sink = pthread_getconcurrency();
}

static OWN_FRAME void on_signal(int number)
{
    burn();
    sink = (uint64_t)number;
}

/* The signal finds a leaf, whose return address on aarch64 is in the signal's frame alone. */
static OWN_FRAME void trapping_leaf(void)
{
#ifdef __aarch64__
    register long number __asm__("x8") = SYS_kill;
    register long group __asm__("x0") = 0;
    register long signal __asm__("x1") = SIGURG;
    __asm__ volatile("svc 0" : "+r"(group) : "r"(number), "r"(signal) : "memory");
#else
    __asm__ volatile("int3");
#endif
    sink = 0;
}

static OWN_FRAME void take_signal(void)
{
    signal(SIGURG, on_signal);
    signal(SIGTRAP, on_signal);
    setpgid(0, 0);
    trapping_leaf();
}

static OWN_FRAME void mix(void)
{
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        require(pthread_create(&threads[i], NULL, sorting_thread, NULL) == 0, "pthread_create");
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    burn();
    repeat(read_clock, 200);
    repeat(call_through_plt, 300);
    take_signal();
}

/*
 * Takes the name of the second argument, goes into the background and prints its pid. Whenever the
 * FIFO of that name is read, it burns, and the read ends when it is done.
 */
static OWN_FRAME void standby(void)
{
    prctl(PR_SET_NAME, argument);
    require(mkfifo(argument, 0666) == 0, argument);
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child) {
        printf("%d\n", (int)child);
        return;
    }
    close(STDOUT_FILENO);
    for (int fifo; (fifo = open(argument, O_WRONLY)) >= 0;) {
        burn();
        /* A new FIFO, or the reader that is just leaving would count as the next one. */
        require(unlink(argument) == 0 && mkfifo(argument, 0666) == 0, argument);
        close(fifo);
    }
}

static OWN_FRAME void *make_calls(void *unused)
{
    for (int i = 0; i < CALLS; i++)
        syscall(SYS_getppid);
    return unused;
}

/* Makes its calls in the main thread, in another thread and in a child. */
static OWN_FRAME void calls(void)
{
    pthread_t thread;
    make_calls(NULL);
    require(pthread_create(&thread, NULL, make_calls, NULL) == 0, "pthread_create");
    pthread_join(thread, NULL);
    const pid_t child = fork();
    require(child >= 0, "fork");
    if (child)
        waitpid(child, NULL, 0);
    else
        make_calls(NULL);
}

static OWN_FRAME void touch_pages(void)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, "mmap");
    madvise((void *)memory, PAGES * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < PAGES; i++)
        memory[i * page] = 1;
}

static OWN_FRAME void faults(void)
{
    touch_pages();
    burn();
}

static OWN_FRAME void named(void)
{
    prctl(PR_SET_NAME, argument);
    burn();
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"burn", burn},   {"calls", calls},     {"faults", faults}, {"mix", mix},
        {"named", named}, {"standby", standby}, {NULL, NULL},
    };
    argument = argc > 2 ? argv[2] : "work";
    return run_scenario(scenarios, argc, argv);
}
