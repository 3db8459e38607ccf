#include "session/command.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/macros.h"

enum {
    STATUS_NEVER_RELEASED = 125,
    STATUS_NOT_EXECUTABLE = 126,
    STATUS_NOT_FOUND = 127,
};

static ssize_t receive(int fd, void *bytes, size_t size)
{
    ssize_t got;
    while ((got = recv(fd, bytes, size, MSG_WAITALL)) < 0 && errno == EINTR)
        continue;
    return got;
}

/* The caller's handlers must not run in this copy of it. Ignored signals stay ignored. */
static void drop_handlers(void)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
}

/* The caller may have threads, so nothing here takes a lock or allocates. */
static _Noreturn void run_child(int fd, const char *const *argv, const sigset_t *mask)
{
    drop_handlers();
    sigprocmask(SIG_SETMASK, mask, NULL);
    char go;
    if (receive(fd, &go, 1) != 1)
        _exit(STATUS_NEVER_RELEASED);
    execvp(argv[0], (char *const *)argv);
    int code = -errno;
    send(fd, &code, sizeof code, MSG_NOSIGNAL);
    _exit(code == -ENOENT ? STATUS_NOT_FOUND : STATUS_NOT_EXECUTABLE);
}

int rt_command_hold(struct rt_command *command, const char *const *argv,
                    const struct rlimit *descriptor_limit, struct ringtail_error *error)
{
    *command = RT_NO_COMMAND;
    if (!argv[0])
        return rt_fail(error, -EINVAL, "the command is empty");
    command->program = strdup(argv[0]);
    if (!command->program)
        return rt_fail_memory(error);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        int code = rt_errno();
        return rt_fail(error, code, "cannot hold %s: %s", argv[0], rt_strerror(code));
    }
    sigset_t all;
    sigset_t mask;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &mask);
    int pid = fork();
    int code = pid < 0 ? rt_errno() : 0;
    if (pid == 0) {
        close(ends[0]);
        if (descriptor_limit)
            setrlimit(RLIMIT_NOFILE, descriptor_limit);
        run_child(ends[1], argv, &mask);
    }
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return rt_fail(error, code, "cannot fork for %s: %s", argv[0], rt_strerror(code));
    }
    command->pid = pid;
    command->hold_fd = ends[0];
    return 0;
}

static void reap(struct rt_command *command, int options)
{
    int status;
    int pid;
    while ((pid = waitpid(command->pid, &status, options)) < 0 && errno == EINTR)
        continue;
    /* ECHILD: the caller ignores SIGCHLD, or has waited for the command itself. */
    command->ended = pid != 0;
    command->status = pid > 0 ? status : -1;
}

static int explain(const char *program, int code, struct ringtail_error *error)
{
    if (code != -ENOENT)
        return rt_fail(error, code, "cannot run %s: %s", program, rt_strerror(code));
    bool is_path = strchr(program, '/');
    bool exists = access(program, F_OK) == 0;
    if (is_path && exists)
        return rt_fail(error, code, "cannot run %s: its interpreter or loader is missing", program);
    rt_error_set(error, code, "%s: command not found", program);
    if (exists)
        rt_error_remedy(error, "It is not on PATH. To run the one in this folder, write ./%s",
                        program);
    return code;
}

int rt_command_release(struct rt_command *command, struct ringtail_error *error)
{
    RT_SCOPED_CLOSE int fd = rt_take_fd(&command->hold_fd);
    if (send(fd, "", 1, MSG_NOSIGNAL) != 1) {
        reap(command, 0);
        return rt_fail(error, -ESRCH, "%s was killed before it could start", command->program);
    }
    /* A successful exec closes the child's end. */
    int code;
    if (receive(fd, &code, sizeof code) != sizeof code)
        return 0;
    reap(command, 0);
    return explain(command->program, code, error);
}

bool rt_command_has_ended(struct rt_command *command)
{
    if (!command->ended)
        reap(command, WNOHANG);
    return command->ended;
}

void rt_command_free(struct rt_command *command)
{
    if (command->hold_fd >= 0 && !command->ended) {
        kill(command->pid, SIGKILL);
        reap(command, 0);
    }
    rt_close(&command->hold_fd);
    free(RT_TAKE(command->program));
}
