/* Kinds of frame that unwinders get wrong. In each, the time is spent in leaf(). */
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "scenario.h"
#include "spin.h"

#define KEEP(value) __asm__ volatile("" : : "r"(value) : "memory")

static OWN_FRAME void leaf(void)
{
    spin(200);
}

static OWN_FRAME void plain(void)
{
    leaf();
}

static OWN_FRAME void handler(int number)
{
    (void)number;
    leaf();
}

static OWN_FRAME void signalled(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler}, NULL);
    raise(SIGUSR1);
}

static OWN_FRAME void last_handler(int number)
{
    (void)number;
    leaf();
    _exit(0);
}

static OWN_FRAME void signalled_to_exit(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = last_handler}, NULL);
    raise(SIGUSR1);
}

static OWN_FRAME void on_alternate_stack(void)
{
    static char memory[1 << 17];
    sigaltstack(&(stack_t){.ss_sp = memory, .ss_size = sizeof memory}, NULL);
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_ONSTACK}, NULL);
    raise(SIGUSR1);
}

static OWN_FRAME void ask_the_time(void)
{
    const long end = thread_microseconds() + 200000;
    struct timespec now;
    while (thread_microseconds() < end)
        for (int i = 0; i < 10000; i++)
            clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Over-aligned and of variable size, so that its caller's frame is found through an expression. */
static OWN_FRAME void aligned_frame(size_t size)
{
    _Alignas(256) char fixed[256];
    KEEP(fixed);
    KEEP(__builtin_alloca(size));
    leaf();
}

static OWN_FRAME void aligned(void)
{
    aligned_frame(100);
}

static OWN_FRAME _Noreturn void never_returns(void)
{
    leaf();
    _exit(0);
}

/* The call is its last instruction, so the return address belongs to whatever comes next. */
static OWN_FRAME void ends_in_a_call(void)
{
    never_returns();
}

#ifndef RECURSE
#define RECURSE
#endif

static OWN_FRAME RECURSE void recurse(unsigned kibibytes) // NOLINT(misc-no-recursion)
{
    char frame[1000];
    memset(frame, 1, sizeof frame);
    KEEP(frame);
    if (kibibytes > 1)
        recurse(kibibytes - 1);
    else
        leaf();
    KEEP(frame);
}

static OWN_FRAME void deep(void)
{
    recurse(48);
}

static OWN_FRAME void too_deep(void)
{
    recurse(100);
}

static OWN_FRAME int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

/* Short functions, so that many samples fall in prologues, epilogues and PLT stubs. */
static OWN_FRAME void short_calls(void)
{
    const long end = thread_microseconds() + 400000;
    int numbers[8] = {0};
    while (thread_microseconds() < end) {
        for (int i = 0; i < 8000; i++) {
            numbers[i % 8] = i * 7919 % 101;
            qsort(numbers, 8, sizeof *numbers, compare);
            void *memory = malloc(24);
            KEEP(memory);
            free(memory);
        }
    }
}

static OWN_FRAME void vforks(void)
{
    const long end = thread_microseconds() + 200000;
    while (thread_microseconds() < end) {
        if (vfork() == 0) // NOLINT(clang-analyzer-security.insecureAPI.vfork)
            _exit(0);
        wait(NULL);
    }
}

#ifdef __GLIBC__
static OWN_FRAME void in_coroutine(void)
{
    leaf();
}

/* Its stack lies inside this one, so what follows its first frame is full of return addresses. */
static OWN_FRAME void coroutine(void)
{
    char stack[32768];
    ucontext_t back;
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    context.uc_link = &back;
    makecontext(&context, in_coroutine, 0);
    swapcontext(&back, &context);
}
#endif

OWN_FRAME int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"plain", plain},
        {"signal", signalled},
        {"signal-exit", signalled_to_exit},
        {"alternate-stack", on_alternate_stack},
        {"vdso", ask_the_time},
        {"aligned", aligned},
        {"noreturn", ends_in_a_call},
        {"deep", deep},
        {"too-deep", too_deep},
        {"short-calls", short_calls},
        {"vfork", vforks},
#ifdef __GLIBC__
        {"coroutine", coroutine},
#endif
        {0},
    };
    return run_scenario(scenarios, argc, argv);
}
