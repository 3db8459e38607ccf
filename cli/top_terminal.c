#include "top_terminal.h"

#include <curses.h>
#include <fcntl.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <term.h>
#include <termios.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"

/* In memory that forks share. */
static struct rescue {
    /* Atomic. */
    bool taken;
    struct termios their_modes;
    struct termios our_modes;
    char sequence[256];
    size_t length;
} * rescue;

static SCREEN *screen;
static FILE *keys;
static int wake_fd = -1;
static volatile sig_atomic_t suspend_asked;
static volatile sig_atomic_t disturbed;

static bool in_foreground(void)
{
    const pid_t group = tcgetpgrp(STDOUT_FILENO);
    return group <= 0 || group == getpgrp();
}

static int add_to_sequence(int byte)
{
    if (rescue->length < sizeof rescue->sequence)
        rescue->sequence[rescue->length++] = (char)byte;
    return byte;
}

static int read_description(struct ringtail_error *error)
{
    int cause;
    const bool known = setupterm(NULL, STDOUT_FILENO, &cause) == OK;
    const bool usable = known && cursor_address;
    if (usable) {
        const char *const parts[] = {exit_attribute_mode, keypad_local, cursor_normal,
                                     exit_ca_mode};
        for (size_t i = 0; i < RT_COUNT(parts); i++)
            if (parts[i])
                tputs(parts[i], 1, add_to_sequence);
    }
    if (known)
        del_curterm(cur_term);
    if (usable)
        return 0;
    const char *name = getenv("TERM");
    rt_error_set(error, -ENOTTY, "top cannot draw on a terminal of type '%s'", name ? name : "");
    rt_error_remedy(error, "Set TERM to one that this machine knows, such as xterm.");
    return -ENOTTY;
}

int terminal_prepare(struct ringtail_error *error)
{
    /* With standard input taken, it is a command's. */
    const int fd = isatty(STDIN_FILENO) ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                        : open("/dev/tty", O_RDONLY | O_CLOEXEC);
    keys = fd >= 0 ? fdopen(fd, "r") : NULL;
    if (!keys || !isatty(STDOUT_FILENO)) {
        rt_error_set(error, -ENOTTY, "top needs a terminal, and its standard %s is not one",
                     isatty(STDOUT_FILENO) ? "input" : "output");
        rt_error_remedy(error, "Without one, use 'ringtail record' and 'ringtail report'.");
        return -ENOTTY;
    }
    if (!in_foreground())
        return rt_fail(error, -ENOTTY, "top cannot start in the background");
    void *shared =
        mmap(NULL, sizeof *rescue, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (shared == MAP_FAILED || wake_fd < 0)
        return rt_fail_memory(error);
    rescue = shared;
    setlocale(LC_CTYPE, "");
    return read_description(error);
}

void terminal_rescue(void)
{
    if (!__atomic_exchange_n(&rescue->taken, false, __ATOMIC_SEQ_CST))
        return;
    rt_file_write_all(STDOUT_FILENO, rescue->sequence, rescue->length);
    /* A shell that is back at its prompt has set modes of its own. */
    struct termios modes;
    if (tcgetattr(STDOUT_FILENO, &modes) == 0 && modes.c_lflag == rescue->our_modes.c_lflag &&
        modes.c_iflag == rescue->our_modes.c_iflag && modes.c_oflag == rescue->our_modes.c_oflag)
        tcsetattr(STDOUT_FILENO, TCSANOW, &rescue->their_modes);
}

void terminal_wake(void)
{
    eventfd_write(wake_fd, 1);
}

static void note_signal(int number)
{
    const int saved_errno = errno;
    if (number == SIGTSTP)
        suspend_asked = 1;
    disturbed = 1;
    terminal_wake();
    errno = saved_errno;
}

static void die(int number)
{
    terminal_rescue();
    signal(number, SIG_DFL);
    raise(number);
}

/* Those with a handler, or ignored, are left so. ncurses then adds none of its own. */
static void catch_signals(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction old;
        if (sigaction(number, NULL, &old) < 0 || old.sa_handler != SIG_DFL || number == SIGCHLD ||
            number == SIGURG || number == SIGTTIN || number == SIGTTOU)
            continue;
        const bool survived = number == SIGTSTP || number == SIGCONT || number == SIGWINCH;
        struct sigaction action = {.sa_handler = survived ? note_signal : die,
                                   .sa_flags = SA_RESTART};
        sigfillset(&action.sa_mask);
        sigaction(number, &action, NULL);
    }
}

int terminal_open(struct ringtail_error *error)
{
    catch_signals();
    tcgetattr(STDOUT_FILENO, &rescue->their_modes);
    screen = newterm(NULL, stdout, keys);
    if (!screen)
        return rt_fail(error, -ENOTTY, "cannot set the terminal up");
    __atomic_store_n(&rescue->taken, true, __ATOMIC_SEQ_CST);
    cbreak();
    noecho();
    nonl();
    tcgetattr(STDOUT_FILENO, &rescue->our_modes);
    keypad(stdscr, true);
    nodelay(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    return 0;
}

static void leave(void)
{
    if (!isendwin() && in_foreground())
        endwin();
    __atomic_store_n(&rescue->taken, false, __ATOMIC_SEQ_CST);
}

void terminal_close(void)
{
    if (!screen)
        return;
    leave();
    delscreen(RT_TAKE(screen));
    /* Nobody is left to act on it. */
    if (signal(SIGTSTP, SIG_DFL) == SIG_IGN)
        signal(SIGTSTP, SIG_IGN);
}

static void suspend(void)
{
    leave();
    /* Unlike SIGSTOP, this leaves running a group that no shell could continue. */
    struct sigaction ours;
    sigaction(SIGTSTP, &(struct sigaction){.sa_handler = SIG_DFL}, &ours);
    raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}

/* After a stop, a shell has had the terminal, and its size may have changed unannounced. */
static void take_again(void)
{
    __atomic_store_n(&rescue->taken, true, __ATOMIC_SEQ_CST);
    reset_prog_mode();
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    clearok(curscr, true);
    refresh();
}

enum terminal_state terminal_wait(int timeout_ms)
{
    /* In the background, the keys are someone else's. */
    struct pollfd fds[] = {{fileno(keys), in_foreground() ? POLLIN : 0}, {wake_fd, POLLIN}};
    poll(fds, RT_COUNT(fds), timeout_ms);
    eventfd_read(wake_fd, &(eventfd_t){0});
    if (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
        return TERMINAL_GONE;
    if (suspend_asked) {
        suspend_asked = 0;
        suspend();
    }
    if (!in_foreground()) {
        disturbed = 1;
        return TERMINAL_AWAY;
    }
    if (disturbed) {
        disturbed = 0;
        take_again();
    }
    return TERMINAL_OURS;
}
