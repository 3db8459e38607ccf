/* Known numbers of system calls and function calls. Usage: calls SCENARIO [COUNT] */
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "spin.h"

static long count;
static int null_fd;
volatile long watched;

static OWN_FRAME void seeks(void)
{
    for (long i = 0; i < count; i++)
        lseek(null_fd, i, SEEK_SET);
}

/* From one CPU to the next, so that only a merge of the rings gives the right order. */
static void hops(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (long i = 0, cpu = 0; i < count; i++) {
        if (i % 50 == 0) {
            do
                cpu = (cpu + 1) % CPU_SETSIZE;
            while (!CPU_ISSET(cpu, &allowed));
            cpu_set_t only;
            CPU_ZERO(&only);
            CPU_SET(cpu, &only);
            sched_setaffinity(0, sizeof only, &only);
        }
        lseek(null_fd, i, SEEK_SET);
    }
}

static void tell(const char *word)
{
    puts(word);
    fflush(stdout);
}

static void await_line(void)
{
    for (int c = 0; c != '\n' && c != EOF;)
        c = getchar();
}

static void on_cue(void)
{
    tell("ready");
    await_line();
    seeks();
    tell("done");
    await_line();
}

/* Each sample then carries most of a stack copy. The pauses let the rings be drained. */
static OWN_FRAME void deep(void)
{
    volatile char filler[56 * 1024];
    for (size_t i = 0; i < sizeof filler; i++)
        filler[i] = 0;
    for (long i = 0; i < count; i++) {
        lseek(null_fd, i, SEEK_SET);
        if (i % 32 == 0)
            usleep(500);
    }
    tell("done");
}

static void odd(void)
{
    prctl(PR_SET_NAME, "a\"\n\033[2J\xff");
    /* The kernel ignores the upper half of an int's register. */
    syscall(SYS_lseek, 0x1234500000000L | null_fd, -5L, SEEK_CUR);
    syscall(SYS_faccessat, 0xffffff9cL, "/no/such/file", 0);
}

OWN_FRAME void probed(void);
OWN_FRAME void probed(void)
{
    watched = 1;
}

static OWN_FRAME void *caller(void *unused)
{
    for (long i = 0; i < count; i++)
        probed();
    return unused;
}

/* The calls once in the main thread, once in another, and once in a child. */
static void family(void)
{
    caller(NULL);
    pthread_t thread;
    if (pthread_create(&thread, NULL, caller, NULL) != 0 || pthread_join(thread, NULL) != 0)
        exit(3);
    int child = fork();
    if (child == 0)
        _exit(caller(NULL) != NULL);
    int status;
    if (child < 0 || waitpid(child, &status, 0) != child || status != 0)
        exit(4);
}

static long due;
static long made;

/* Each thread makes some of the seeks that are due, starts its successor, and ends. */
static void *relay(void *unused)
{
    pthread_detach(pthread_self());
    for (int i = 0; i < 10 && __atomic_load_n(&due, __ATOMIC_SEQ_CST) > 0; i++) {
        if (__atomic_fetch_sub(&due, 1, __ATOMIC_SEQ_CST) > 0) {
            lseek(null_fd, 0, SEEK_SET);
            __atomic_add_fetch(&made, 1, __ATOMIC_SEQ_CST);
        }
    }
    usleep(200);
    pthread_t next;
    if (pthread_create(&next, NULL, relay, NULL) != 0)
        abort();
    return unused;
}

static void churn(void)
{
    pthread_t thread;
    for (int i = 0; i < 8; i++)
        pthread_create(&thread, NULL, relay, NULL);
    tell("ready");
    await_line();
    __atomic_store_n(&due, count, __ATOMIC_SEQ_CST);
    while (__atomic_load_n(&made, __ATOMIC_SEQ_CST) < count)
        usleep(1000);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"seeks", seeks}, {"hops", hops},     {"on-cue", on_cue}, {"deep", deep},
        {"odd", odd},     {"family", family}, {"churn", churn},   {NULL, NULL},
    };
    count = argc > 2 ? atol(argv[2]) : 0;
    null_fd = open("/dev/null", O_RDONLY);
    /* At a normal exit, stdio would seek in its input. */
    _exit(run_scenario(scenarios, argc, argv));
}
