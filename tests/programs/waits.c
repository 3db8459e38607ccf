/*
 * Threads that wait in known places. Each scenario prints how long those places took by its own
 * clock, as "FUNCTION NANOSECONDS", since a busy machine lengthens them.
 */
#include <alloca.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"
#include "spin.h"

#define ROUNDS 10

static long long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

#define TIMED(total, call)              \
    do {                                \
        const long long start_ = now(); \
        call;                           \
        (total) += now() - start_;      \
    } while (0)

static inline __attribute__((always_inline)) void nap(long milliseconds)
{
    nanosleep(&(struct timespec){milliseconds / 1000, milliseconds % 1000 * 1000000}, NULL);
}

static OWN_FRAME void wait_long(void)
{
    nap(60);
}

static OWN_FRAME void wait_short(void)
{
    nap(20);
}

static OWN_FRAME void work(void)
{
    spin(20);
}

static OWN_FRAME void sleeps(void)
{
    long long totals[3] = {0};
    for (int i = 0; i < ROUNDS; i++) {
        TIMED(totals[0], wait_long());
        TIMED(totals[1], wait_short());
        TIMED(totals[2], work());
    }
    printf("wait_long %lld\nwait_short %lld\nwork %lld\n", totals[0], totals[1], totals[2]);
}

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t second = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int there[2];
static int back[2];

static pthread_t start(void *(*run)(void *))
{
    pthread_t thread;
    if (pthread_barrier_init(&barrier, NULL, 2) || pipe(there) || pipe(back) ||
        pthread_create(&thread, NULL, run, NULL))
        exit(1);
    return thread;
}

static OWN_FRAME void *hold_then_write(void *unused)
{
    pthread_mutex_lock(&first);
    pthread_barrier_wait(&barrier);
    nap(300);
    pthread_mutex_unlock(&first);
    nap(300);
    return write(there[1], "", 1) == 1 ? unused : NULL;
}

static OWN_FRAME void wait_on_mutex(void)
{
    pthread_mutex_lock(&first);
}

static OWN_FRAME void wait_on_pipe(void)
{
    char byte;
    if (read(there[0], &byte, 1) != 1)
        exit(1);
}

/* It leaves return addresses on the stack, for the next function's frame to hold. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static OWN_FRAME int litter(int depth)
{
    return depth ? litter(depth - 1) + 1 : 0;
}

static OWN_FRAME void wait_in_varying_frame(size_t bytes)
{
    struct timespec *time = alloca(bytes);
    *time = (struct timespec){.tv_nsec = 300000000};
    nanosleep(time, NULL);
}

static OWN_FRAME void locks(void)
{
    long long totals[3] = {0};
    const pthread_t other = start(hold_then_write);
    pthread_barrier_wait(&barrier);
    TIMED(totals[0], wait_on_mutex());
    TIMED(totals[1], wait_on_pipe());
    pthread_join(other, NULL);
    TIMED(totals[2], wait_in_varying_frame(16 * (size_t)litter(100)));
    printf("wait_on_mutex %lld\nwait_on_pipe %lld\nwait_in_varying_frame %lld\n", totals[0],
           totals[1], totals[2]);
}

static OWN_FRAME void lock_both(pthread_mutex_t *one, pthread_mutex_t *other)
{
    pthread_mutex_lock(one);
    pthread_barrier_wait(&barrier);
    pthread_mutex_lock(other);
}

static OWN_FRAME void *lock_backward(void *unused)
{
    lock_both(&second, &first);
    return unused;
}

static OWN_FRAME void lock_forward(void)
{
    /* Under Yama, only this lets a process that is not its ancestor read it. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    start(lock_backward);
    lock_both(&first, &second);
}

static OWN_FRAME void secretive(void)
{
    prctl(PR_SET_DUMPABLE, 0);
    nap(300);
}

/* The time is mostly in the kernel, where not every user may sample. */
static OWN_FRAME void *mixed_life(void *unused)
{
    prctl(PR_SET_NAME, "mixed");
    const long long begun = now();
    for (int i = 0; i < 300; i++) {
        for (long until = thread_microseconds() + 1000; thread_microseconds() < until;)
            continue;
        usleep(i % 10 ? 200 : 10000);
    }
    printf("mixed %lld\n", now() - begun);
    return unused;
}

/* Two threads on one CPU preempt each other. */
static OWN_FRAME void lifetimes(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    const pthread_t other = start(mixed_life);
    spin(400);
    pthread_join(other, NULL);
}

static OWN_FRAME void wait_in_coroutine(void)
{
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pause();
}

/* Its stack is below 4 GiB, as is the heap of a program that is not position-independent. */
static OWN_FRAME void low_stack(void)
{
    static ucontext_t caller;
    static ucontext_t coroutine;
    getcontext(&coroutine);
    coroutine.uc_link = &caller;
    coroutine.uc_stack.ss_size = 1 << 16;
    coroutine.uc_stack.ss_sp =
        mmap((void *)0x10000000, coroutine.uc_stack.ss_size, PROT_READ | PROT_WRITE,
             MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (coroutine.uc_stack.ss_sp == MAP_FAILED)
        exit(1);
    makecontext(&coroutine, wait_in_coroutine, 0);
    swapcontext(&caller, &coroutine);
}

static void *become_true(void *unused)
{
    execlp("true", "true", NULL);
    return unused;
}

static void exec_from_thread(void)
{
    pthread_join(start(become_true), NULL);
    exit(1);
}

static void bounce(int from, int to)
{
    char byte = 0;
    if (write(to, &byte, 1) != 1 || read(from, &byte, 1) != 1)
        exit(1);
}

static OWN_FRAME void *pong(void *unused)
{
    for (char byte; read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1;)
        continue;
    return unused;
}

static OWN_FRAME void ping(void)
{
    const char *rounds = getenv("ROUNDS");
    start(pong);
    long long total = 0;
    for (long left = rounds ? strtol(rounds, NULL, 10) : 1000; left > 0; left--)
        TIMED(total, bounce(back[0], there[1]));
    printf("ping %lld\n", total);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"sleeps", sleeps},       {"locks", locks},           {"deadlock", lock_forward},
        {"secretive", secretive}, {"lifetimes", lifetimes},   {"ping", ping},
        {"low-stack", low_stack}, {"exec", exec_from_thread}, {0},
    };
    return run_scenario(scenarios, argc, argv);
}
