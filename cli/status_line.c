/*
 * Alone on the terminal, the line is redrawn in place. Beside a command, that would erase its
 * prompts and litter its output, so the terminal's last row is set aside instead, and everything
 * else scrolls above it.
 */
#include "status_line.h"

#include <errno.h>
#include <signal.h>
#include <termios.h>

#include "base/macros.h"
#include "base/system.h"
#include "text.h"

#define INTERVAL (250 * RT_MILLISECOND)

#define SAVE_CURSOR "\0337"
#define RESTORE_CURSOR "\0338"
#define ERASE_REST "\033[K"
/* Down and up again: on the last row, that scrolls the screen by one. */
#define MAKE_ROOM "\033D\033M"
#define GIVE_ROW_BACK SAVE_CURSOR "\033[r\033[9999;1H" ERASE_REST RESTORE_CURSOR

static bool enabled;
static bool on_last_row;
static uint64_t next_draw;
static volatile sig_atomic_t drawn;

static void erase(void)
{
    const char *sequence = on_last_row ? GIVE_ROW_BACK : "\r" ERASE_REST;
    if (drawn && write(STDERR_FILENO, sequence, strlen(sequence)) < 0)
        enabled = false;
    drawn = 0;
}

static void suspend(int number)
{
    const int saved_errno = errno;
    erase();
    /* Unlike SIGSTOP, this leaves running a group that no shell could continue. */
    struct sigaction ours;
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    sigaction(number, &ours, NULL);
    errno = saved_errno;
}

void status_line_begin(bool shared)
{
    enabled = is_smart_terminal(stderr);
    on_last_row = shared && style_of(stderr).rows > 2;
    next_draw = rt_system_now(CLOCK_MONOTONIC) + INTERVAL;
    struct sigaction old;
    if (enabled && on_last_row && sigaction(SIGTSTP, NULL, &old) == 0 && old.sa_handler != SIG_IGN)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = suspend, .sa_flags = SA_RESTART},
                  NULL);
}

/* Not from the background, and not over an editor or a prompt that has taken the terminal over. */
static bool may_draw(void)
{
    struct termios modes;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return (foreground <= 0 || foreground == getpgrp()) && tcgetattr(STDERR_FILENO, &modes) == 0 &&
           (modes.c_lflag & ICANON);
}

bool status_line_is_due(void)
{
    if (!enabled || rt_system_now(CLOCK_MONOTONIC) < next_draw)
        return false;
    next_draw = rt_system_now(CLOCK_MONOTONIC) + INTERVAL;
    if (may_draw())
        return true;
    erase();
    return false;
}

void status_line_draw(const char *text)
{
    const struct style style = style_of(stderr);
    const int width = style.columns ? (int)style.columns - 1 : 79;
    if (on_last_row)
        fprintf(stderr, "%s" SAVE_CURSOR "\033[1;%ur\033[%u;1H", drawn ? "" : MAKE_ROOM,
                style.rows - 1, style.rows);
    fprintf(stderr, "\r%s%.*s%s" ERASE_REST "%s", style.dim, width, text, style.plain,
            on_last_row ? RESTORE_CURSOR : "");
    drawn = 1;
    fflush(stderr);
}

void status_line_end(void)
{
    erase();
    enabled = false;
}
