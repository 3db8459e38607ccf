/* Things that processes and threads do in the course of their lives. */
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"
#include "spin.h"

static const char *argument;

static OWN_FRAME void work(void)
{
    spin(150);
}

static void announce(const char *text)
{
    puts(text);
    fflush(stdout);
}

static OWN_FRAME void *in_thread(void *name)
{
    if (name)
        prctl(PR_SET_NAME, name);
    work();
    return NULL;
}

static OWN_FRAME void threads(void)
{
    pthread_t first;
    pthread_t second;
    pthread_create(&first, NULL, in_thread, "first");
    pthread_create(&second, NULL, in_thread, NULL);
    pthread_join(first, NULL);
    pthread_join(second, NULL);
}

static OWN_FRAME void renames(void)
{
    work();
    prctl(PR_SET_NAME, argument);
    work();
}

static OWN_FRAME void *after_main(void *main_thread)
{
    pthread_join(*(pthread_t *)main_thread, NULL);
    /* Long enough for a profiler to forget the main thread, and then a reason for it to do so. */
    usleep(500000);
    threads();
    return NULL;
}

static OWN_FRAME void main_exits_first(void)
{
    static pthread_t main_thread;
    pthread_t thread;
    main_thread = pthread_self();
    pthread_create(&thread, NULL, after_main, &main_thread);
    pthread_exit(NULL);
}

static OWN_FRAME void in_child(void)
{
    work();
}

static OWN_FRAME void forks(void)
{
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    wait(NULL);
}

static OWN_FRAME void call_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*entry)(void) = library ? (void (*)(void))dlsym(library, "entry") : NULL;
    if (!entry)
        exit(3);
    printf("%p\n", (void *)((unsigned long)entry & ~0xffful));
    entry();
    dlclose(library);
}

static OWN_FRAME void reloads(void)
{
    call_library("./one.so");
    call_library("./two.so");
}

static OWN_FRAME void crashes(void)
{
    work();
    raise(SIGSEGV);
}

static OWN_FRAME void exits_with_7(void)
{
    work();
    exit(7);
}

static volatile sig_atomic_t interruptions;

static void count_interruption(int number)
{
    (void)number;
    interruptions++;
}

static OWN_FRAME void clean_up(void)
{
    spin(400);
}

static OWN_FRAME void cleans_up(void)
{
    signal(SIGINT, count_interruption);
    work();
    announce("ready");
    while (!interruptions)
        usleep(1000);
    clean_up();
    printf("interrupted %d\n", (int)interruptions);
}

static OWN_FRAME void endless(void)
{
    work();
    announce("ready");
    for (;;)
        work();
}

static OWN_FRAME void touch_pages(size_t count)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    volatile char *memory =
        mmap(NULL, count * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, count * page, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
    munmap((void *)memory, count * page);
}

static OWN_FRAME void faults(void)
{
    for (int i = 0; i < 20; i++)
        touch_pages(1000);
    work();
}

static OWN_FRAME void faults_on_cue(void)
{
    announce("ready");
    getchar();
    faults();
    announce("done");
}

static OWN_FRAME void in_kernel(void)
{
    static char buffer[1 << 20];
    const int fd = open("/dev/zero", O_RDONLY);
    const long end = thread_microseconds() + 300000;
    while (thread_microseconds() < end && read(fd, buffer, sizeof buffer) > 0)
        continue;
}

static OWN_FRAME void keeps_a_secret(void)
{
    char secret[4096];
    for (size_t i = 0; i < sizeof secret; i++)
        secret[i] = (char)('A' + i % 16);
    __asm__ volatile("" : : "r"(secret) : "memory");
    work();
}

OWN_FRAME int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"threads", threads},
        {"rename", renames},
        {"main-exits-first", main_exits_first},
        {"fork", forks},
        {"reload", reloads},
        {"crash", crashes},
        {"exit-7", exits_with_7},
        {"clean-up", cleans_up},
        {"endless", endless},
        {"faults", faults},
        {"faults-on-cue", faults_on_cue},
        {"kernel", in_kernel},
        {"secret", keeps_a_secret},
        {0},
    };
    argument = argc > 2 ? argv[2] : "";
    return run_scenario(scenarios, argc, argv);
}
