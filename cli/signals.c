/*
 * A signal for the whole process group, such as Ctrl-C, has reached the command too, and a second
 * copy from us could break off its clean-up. A signal for us alone must be passed on. The kernel
 * does not say which kind arrived, so a witness does: a child in our group that blocks these
 * signals, and tells when asked whether it got one as well.
 */
#include "signals.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/macros.h"
#include "base/system.h"

/* timeout(1) signals its child and then its group. That is one request, and so is any such echo. */
#define WITNESS_PATIENCE_NS (20 * RT_MILLISECOND)
#define ECHO (200 * RT_MILLISECOND)

static const int stopping_signals[] = {SIGINT, SIGQUIT, SIGTERM, SIGHUP};

static volatile sig_atomic_t arrived[NSIG];
static uint64_t taken_at[NSIG];
static uint64_t yield_at;
static int witness_pid;
static int witness_fd = -1;

static void note_signal(int number)
{
    const uint64_t time = __atomic_load_n(&yield_at, __ATOMIC_RELAXED);
    arrived[number] = 1;
    if (time && number != SIGPIPE && number != SIGXFSZ && rt_system_now(CLOCK_MONOTONIC) >= time) {
        signal(number, SIG_DFL);
        raise(number);
    }
}

static void handle(int number, bool even_if_ignored)
{
    struct sigaction old;
    if (sigaction(number, NULL, &old) == 0 && (even_if_ignored || old.sa_handler != SIG_IGN))
        sigaction(number, &(struct sigaction){.sa_handler = note_signal, .sa_flags = SA_RESTART},
                  NULL);
}

static _Noreturn void run_witness(int fd)
{
    /* Under its own name, so that "pkill ringtail" does not look like a signal to the group. */
    prctl(PR_SET_NAME, "signal-witness");
    for (int standard = 0; standard <= STDERR_FILENO; standard++)
        if (standard != fd)
            close(standard);
    for (unsigned char number; read(fd, &number, 1) == 1;) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        bool seen = sigtimedwait(&asked, NULL, &(struct timespec){0, WITNESS_PATIENCE_NS}) > 0;
        send(fd, &seen, 1, MSG_NOSIGNAL);
    }
    _exit(0);
}

/* Without a witness, every signal counts as ours alone. */
static void start_witness(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &mask);
    witness_pid = fork();
    if (witness_pid == 0) {
        close(ends[0]);
        run_witness(ends[1]);
    }
    sigprocmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    witness_fd = ends[0];
}

static bool witness_saw(int number)
{
    unsigned char question = (unsigned char)number;
    bool seen = false;
    return send(witness_fd, &question, 1, MSG_NOSIGNAL) == 1 && read(witness_fd, &seen, 1) == 1 &&
           seen;
}

void signals_catch(bool has_command)
{
    /* A script's background job starts with SIGINT ignored, yet "kill -INT" is how it is stopped.
     */
    for (size_t i = 0; i < RT_COUNT(stopping_signals); i++)
        handle(stopping_signals[i], !has_command && stopping_signals[i] == SIGINT);
    handle(SIGPIPE, false);
    handle(SIGXFSZ, false);
    if (has_command && witness_fd < 0)
        start_witness();
}

/* A command such as timeout(1) moves to a group of its own, which the terminal does not signal. */
static void pass_on(int number, int command_pid, bool reached_our_group)
{
    const int group = getpgid(command_pid);
    if (!reached_our_group || group != getpgrp())
        kill(reached_our_group && group == command_pid ? -group : command_pid, number);
}

void signals_yield_at(uint64_t time)
{
    __atomic_store_n(&yield_at, time, __ATOMIC_RELAXED);
}

int signals_take(int command_pid)
{
    for (size_t i = 0; i < RT_COUNT(stopping_signals); i++) {
        const int number = stopping_signals[i];
        if (!arrived[number])
            continue;
        arrived[number] = 0;
        const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
        const bool reached_our_group = witness_saw(number);
        if (command_pid && now > taken_at[number] + ECHO)
            pass_on(number, command_pid, reached_our_group);
        taken_at[number] = now;
        return number;
    }
    return 0;
}

void signals_release(void)
{
    rt_close(&witness_fd);
    if (witness_pid > 0 && kill(witness_pid, SIGKILL) == 0)
        waitpid(witness_pid, NULL, 0);
    witness_pid = 0;
}
