#include "top_guard.h"

#include <fcntl.h>
#include <poll.h>
#include <pty.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "top_terminal.h"

/* More than a pipe or a terminal holds, so that a flush ends though the command writes on. */
#define READS_IN_A_FLUSH 256

struct relay {
    int from_fd;
    int held_fd;
    off_t held;
    /* What was read last, if there was no room to hold it. */
    char bytes[16384];
    size_t count;
    bool released;
};

/* False if there was nothing to read. */
static bool relay_once(struct relay *relay)
{
    const ssize_t got = read(relay->from_fd, relay->bytes, sizeof relay->bytes);
    if (got == 0 || (got < 0 && errno != EAGAIN && errno != EINTR))
        rt_close(&relay->from_fd);
    if (got <= 0)
        return false;
    if (relay->released)
        rt_file_write_all(STDOUT_FILENO, relay->bytes, (size_t)got);
    else if (relay->held < GUARD_OUTPUT_LIMIT &&
             rt_file_write_all(relay->held_fd, relay->bytes, (size_t)got) == 0)
        relay->held += got;
    else
        relay->count = (size_t)got;
    return true;
}

static void release(struct relay *relay)
{
    terminal_rescue();
    /* There may be more than anyone wants to watch. */
    signal(SIGINT, relay->held > 1 << 20 ? SIG_DFL : SIG_IGN);
    char bytes[16384];
    for (off_t at = 0, got; at < relay->held; at += got) {
        got = pread(relay->held_fd, bytes, RT_MIN(sizeof bytes, (size_t)(relay->held - at)), at);
        if (got <= 0 || rt_file_write_all(STDOUT_FILENO, bytes, (size_t)got) < 0)
            break;
    }
    rt_file_write_all(STDOUT_FILENO, relay->bytes, relay->count);
    signal(SIGINT, SIG_IGN);
    rt_close(&relay->held_fd);
    relay->count = 0;
    relay->released = true;
}

static _Noreturn void run_guard(int control_fd, int from_fd, int held_fd)
{
    static const int ignored[] = {SIGINT,  SIGQUIT, SIGTERM, SIGHUP,
                                  SIGTSTP, SIGTTOU, SIGPIPE, SIGXFSZ};
    for (size_t i = 0; i < RT_COUNT(ignored); i++)
        signal(ignored[i], SIG_IGN);
    prctl(PR_SET_NAME, "terminal-guard");
    close(STDIN_FILENO);
    close(STDERR_FILENO);
    fcntl(from_fd, F_SETFL, O_NONBLOCK);
    struct relay relay = {from_fd, held_fd};
    while (control_fd >= 0 || relay.from_fd >= 0) {
        struct pollfd fds[] = {{control_fd, POLLIN}, {relay.count ? -1 : relay.from_fd, POLLIN}};
        poll(fds, RT_COUNT(fds), -1);
        if (fds[1].revents)
            relay_once(&relay);
        if (!fds[0].revents)
            continue;
        if (!relay.released)
            release(&relay);
        for (int i = 0; i < READS_IN_A_FLUSH && relay_once(&relay); i++)
            continue;
        char request;
        if (read(control_fd, &request, 1) != 1 || write(control_fd, &request, 1) != 1)
            rt_close(&control_fd);
    }
    _exit(0);
}

/* Into a pipe, most programs write by the block, and lose the last one if they are killed. */
static int open_channel(int ends[2])
{
    struct winsize size = {0};
    struct termios modes;
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    tcgetattr(STDOUT_FILENO, &modes);
    modes.c_oflag &= ~(tcflag_t)OPOST;
    if (openpty(&ends[0], &ends[1], NULL, &modes, &size) < 0)
        return pipe2(ends, O_CLOEXEC);
    return fcntl(ends[1], F_SETFD, FD_CLOEXEC);
}

int guard_start(struct guard *guard, const char *output_path, struct ringtail_error *error)
{
    int channel[2] = {-1, -1};
    int control[2] = {-1, -1};
    guard->output_fd = open(output_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    const int pid = guard->output_fd >= 0 && unlink(output_path) == 0 &&
                            open_channel(channel) == 0 &&
                            socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0
                        ? fork()
                        : -1;
    const int code = rt_errno();
    if (pid == 0) {
        close(channel[1]);
        close(control[1]);
        run_guard(control[0], channel[0], guard->output_fd);
    }
    rt_close(&channel[0]);
    rt_close(&control[0]);
    guard->command_fd = channel[1];
    guard->control_fd = control[1];
    return pid > 0 ? 0 : rt_fail(error, code, "cannot prepare the terminal: %s", rt_strerror(code));
}

void guard_lend(struct guard *guard)
{
    RT_SCOPED_CLOSE int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (isatty(fd) && (guard->saved_fds[fd] = fcntl(fd, F_DUPFD_CLOEXEC, 3)) >= 0)
            dup2(fd == STDIN_FILENO ? nothing : guard->command_fd, fd);
    rt_close(&guard->command_fd);
}

void guard_take_back(struct guard *guard)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        if (guard->saved_fds[fd] >= 0)
            dup2(guard->saved_fds[fd], fd);
        rt_close(&guard->saved_fds[fd]);
    }
}

void guard_flush(struct guard *guard)
{
    char reply;
    if (send(guard->control_fd, "", 1, MSG_NOSIGNAL) != 1 ||
        read(guard->control_fd, &reply, 1) != 1)
        rt_close(&guard->control_fd);
}

void guard_close(struct guard *guard)
{
    rt_close(&guard->command_fd);
    rt_close(&guard->control_fd);
    rt_close(&guard->output_fd);
}
