/* What a recorder must come through: gaps, vanishing files and crowds. Some wait for a line. */
#include <dlfcn.h>
#include <pthread.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "spin.h"

typedef void function(void);

static long count;

static void wait_for_cue(const char *text)
{
    puts(text);
    fflush(stdout);
    getchar();
}

static function *load(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    if (!library)
        abort();
    return (function *)dlsym(library, "entry");
}

static void run_program(char *scenario)
{
    pid_t pid;
    char *words[] = {"./ordeals", scenario, NULL};
    if (posix_spawn(&pid, words[0], NULL, NULL, words, environ) != 0 || waitpid(pid, NULL, 0) < 0)
        abort();
}

OWN_FRAME void tick(void);

OWN_FRAME void tick(void)
{
    spin(1);
}

static OWN_FRAME void ticks(void)
{
    wait_for_cue("ready");
    for (long i = 0; i < count; i++)
        tick();
    puts("the end");
}

static OWN_FRAME void seeks(void)
{
    for (int part = 0; part < 3; part++) {
        wait_for_cue("ready");
        for (long i = 0; i < count; i++)
            lseek(-1, 0, SEEK_SET);
    }
}

/* Fills the rings with samples, and what room those leave with records of another kind. */
static void fill_rings(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    sched_setaffinity(0, sizeof cpus, &cpus);
    spin(50);
    for (int i = 0; i < 5000; i++)
        pthread_setname_np(pthread_self(), "ordeals");
}

static OWN_FRAME void after_gap(void)
{
    wait_for_cue("ready");
    load("./two.so")();
}

static OWN_FRAME void gap(void)
{
    wait_for_cue("ready");
    fill_rings();
    function *entry = load("./one.so");
    wait_for_cue("loaded");
    for (long i = 0; i < count; i++)
        entry();
}

static OWN_FRAME void exec_in_gap(void)
{
    wait_for_cue("ready");
    fill_rings();
    execl("./ordeals", "./ordeals", "after-gap", NULL);
}

static OWN_FRAME void calls(void)
{
    load("./one.so")();
    spin(100);
}

static OWN_FRAME void truncates(void)
{
    load("./one.so")();
    if (truncate("./one.so", count) < 0)
        abort();
    spin(100);
    /* The library's own clean-up is gone. */
    _exit(0);
}

static OWN_FRAME void *brief(void *barrier)
{
    const long end = thread_microseconds() + 500;
    while (thread_microseconds() < end)
        for (unsigned i = 0; i < 20000; i++)
            __asm__ volatile("");
    if (barrier)
        pthread_barrier_wait(barrier);
    return NULL;
}

static OWN_FRAME void short_life(void)
{
    brief(NULL);
}

static OWN_FRAME void processes(void)
{
    for (int quarter = 0; quarter < 4; quarter++) {
        for (long i = 0; i < count / 4; i++)
            run_program("short-life");
        wait_for_cue("a quarter");
    }
}

static OWN_FRAME void threads(void)
{
    static pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)count + 1);
    pthread_t thread;
    for (long i = 0; i < count; i++)
        if (pthread_create(&thread, NULL, brief, &barrier) != 0)
            abort();
    wait_for_cue("ready");
    pthread_barrier_wait(&barrier);
    spin(50);
}

static OWN_FRAME void libraries(void)
{
    for (long i = 0; i < count; i++) {
        char path[32];
        snprintf(path, sizeof path, "./%ld.so", i);
        load(path)();
    }
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"ticks", ticks},
        {"seeks", seeks},
        {"gap", gap},
        {"exec-in-gap", exec_in_gap},
        {"after-gap", after_gap},
        {"call", calls},
        {"truncate", truncates},
        {"short-life", short_life},
        {"processes", processes},
        {"threads", threads},
        {"libraries", libraries},
        {NULL},
    };
    count = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    return run_scenario(scenarios, argc, argv);
}
