/*
 * Usage: stopwatch FILE COMMAND...
 *
 * Runs a profiler's target, and writes to FILE its id, its CPU time, and when it began and ended.
 * It leaves the target unreaped, so that the target's CPU time and memory are not added to those of
 * the profiler.
 */
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    const double begun = now();
    const pid_t pid = fork();
    if (pid == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(127);
    }
    siginfo_t ending = {0};
    struct rusage usage;
    /* Only the system call itself gives the usage without reaping. */
    if (pid < 0 || syscall(SYS_waitid, P_PID, pid, &ending, WEXITED | WNOWAIT, &usage) < 0)
        return 1;
    const double ended = now();
    FILE *file = fopen(argv[1], "w");
    if (!file)
        return 1;
    fprintf(file, "%d %f %f %f\n", (int)pid,
            seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime), begun, ended);
    return fclose(file) == 0 && ending.si_code == CLD_EXITED ? ending.si_status : 1;
}
