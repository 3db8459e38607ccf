/* Usage: work hits|threads|processes|switches|spin COUNT. Targets whose work is exactly known. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEPTH 30
/* About 2 ms. */
#define SPINS 4000000

static long count;
static pthread_barrier_t all_started;
static int there[2];
static int back[2];

static void require(int holds)
{
    if (!holds)
        exit(1);
}

/* NOLINTNEXTLINE(misc-no-recursion): it is here to make a deep stack */
static __attribute__((noinline)) void spin_at(int depth)
{
    if (depth)
        spin_at(depth - 1);
    for (long i = 0; !depth && i < SPINS; i++)
        __asm__ volatile("");
    __asm__ volatile("");
}

static void in_threads(long threads, void *(*run)(void *))
{
    pthread_t *ids = calloc((size_t)threads, sizeof *ids);
    require(ids && pthread_barrier_init(&all_started, NULL, (unsigned)threads) == 0);
    for (long i = 0; i < threads; i++)
        require(pthread_create(&ids[i], NULL, run, i ? ids : NULL) == 0);
    for (long i = 0; i < threads; i++)
        pthread_join(ids[i], NULL);
    free(ids);
}

static void *hit(void *unused)
{
    for (long i = 0; i < count / 2; i++)
        getppid();
    return unused;
}

static void *spin_together(void *unused)
{
    pthread_barrier_wait(&all_started);
    spin_at(DEPTH);
    return unused;
}

static void *bounce(void *is_second)
{
    char byte = 0;
    for (long i = 0; i < count / 2; i++)
        require(is_second ? read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1
                          : write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1);
    return NULL;
}

static void run_processes(const char *self)
{
    for (long i = 0; i < count; i++) {
        const pid_t pid = fork();
        if (pid == 0)
            _exit(execl(self, self, "spin", "1", (char *)NULL));
        int status;
        require(pid > 0 && waitpid(pid, &status, 0) == pid && status == 0);
    }
}

int main(int argc, char **argv)
{
    require(argc == 3 && pipe(there) == 0 && pipe(back) == 0);
    count = strtol(argv[2], NULL, 10);
    if (strcmp(argv[1], "hits") == 0)
        in_threads(2, hit);
    else if (strcmp(argv[1], "threads") == 0)
        in_threads(count, spin_together);
    else if (strcmp(argv[1], "switches") == 0)
        in_threads(2, bounce);
    else if (strcmp(argv[1], "processes") == 0)
        run_processes(argv[0]);
    else
        while (count-- > 0)
            spin_at(DEPTH);
    return 0;
}
