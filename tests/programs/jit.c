/*
 * A runtime in miniature. Each argument is a step, "VERB" or "VERB=TEXT". Its one piece of code is
 * always at the same address, and calls work(). Files are buffered until "flush" or the exit.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "spin.h"

#define ADDRESS UINT64_C(0x20000000)
#define PAGE 65536

/* Both make a frame record, call their argument, and return. */
#ifdef __aarch64__
static const uint32_t machine_code[] = {0xa9bf7bfd, 0x910003fd, 0xd63f0000, 0xa8c17bfd, 0xd65f03c0};
#else
static const uint8_t machine_code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
#endif

static FILE *map;
static FILE *dump;
static char **later_steps;

static void check(int good, const char *what)
{
    if (!good) {
        perror(what);
        exit(1);
    }
}

static void generate(const char *where)
{
    const int fd = *where ? memfd_create("code", 0) : -1;
    check(fd < 0 || write(fd, machine_code, sizeof machine_code) > 0, "write");
    const int flags = MAP_FIXED | (fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
    char *code = mmap((void *)ADDRESS, PAGE, PROT_READ | PROT_WRITE, flags, fd, 0);
    check(code != MAP_FAILED, "mmap");
    memcpy(code, machine_code, sizeof machine_code);
    __builtin___clear_cache(code, code + sizeof machine_code);
    check(mprotect(code, PAGE, PROT_READ | PROT_EXEC) == 0, "mprotect");
}

static OWN_FRAME void work(void)
{
    spin(60);
}

/* The thread's name tells the test which run a sample is from. */
static OWN_FRAME void run(const char *thread)
{
    prctl(PR_SET_NAME, thread);
    ((void (*)(void (*)(void)))ADDRESS)(work);
    prctl(PR_SET_NAME, "between");
}

static void open_map(const char *mode)
{
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    if (map)
        fclose(map);
    check((map = fopen(path, *mode ? mode : "w")) != NULL, path);
    /* For the test to remove. In a pid namespace, /tmp is the test's own. */
    FILE *litter = getpid() > 1 ? fopen("litter", "a") : NULL;
    if (litter) {
        fprintf(litter, "%s\n", path);
        fclose(litter);
    }
}

static void open_dump(const char *folder)
{
    char path[256];
    snprintf(path, sizeof path, "%s/jit-%d.dump", folder, getpid());
    check((dump = fopen(path, "w+")) != NULL, path);
    check(mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0) != MAP_FAILED, path);
    const uint32_t header[10] = {0x4a695444, 1, sizeof header, 0, 0, (uint32_t)getpid()};
    fwrite(header, sizeof header, 1, dump);
}

static void put_record(uint64_t type, const uint64_t *words, size_t count, const char *text)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    const uint64_t size = 16 + 8 * count + strlen(text) + 1;
    const uint64_t header[] = {size << 32 | type,
                               (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec};
    fwrite(header, sizeof header, 1, dump);
    fwrite(words, 8, count, dump);
    fwrite(text, strlen(text) + 1, 1, dump);
}

static void announce(const char *name)
{
    if (dump)
        put_record(0, (const uint64_t[]){0, ADDRESS, ADDRESS, sizeof machine_code, 0}, 5, name);
    else
        fprintf(map, "%llx %zx %s\n", (unsigned long long)ADDRESS, sizeof machine_code, name);
}

static void put_text(const char *text)
{
    fputs(text, map);
}

static void flush(const char *unused)
{
    (void)unused;
    fflush(NULL);
}

/* The child takes the steps up to "exit", and then the parent those after it. */
static void fork_child(const char *unused)
{
    (void)unused;
    if (fork() == 0)
        return;
    check(wait(NULL) > 0, "wait");
    while (strcmp(*later_steps++, "exit") != 0)
        continue;
}

static void exit_without_flushing(const char *unused)
{
    (void)unused;
    _exit(0);
}

static void exec_again(const char *unused)
{
    (void)unused;
    check(execv("/proc/self/exe", later_steps - 1) == 0, "exec");
}

/* Says that it has got here, and waits for a line or the end of the input. */
static void pause_for_test(const char *unused)
{
    (void)unused;
    char byte;
    check(write(1, "\n", 1) == 1 && read(0, &byte, 1) >= 0, "pause");
}

static const struct {
    const char *verb;
    void (*take)(const char *text);
} steps[] = {
    {"code", generate},        {"run", run},
    {"map", open_map},         {"dump", open_dump},
    {"name", announce},        {"text", put_text},
    {"flush", flush},          {"fork", fork_child},
    {"exec", exec_again},      {"exit", exit_without_flushing},
    {"pause", pause_for_test},
};

int main(int argc, char **argv)
{
    (void)argc;
    for (later_steps = argv + 1; *later_steps;) {
        const char *step = *later_steps++;
        const size_t length = strcspn(step, "=");
        size_t i = 0;
        while (strncmp(step, steps[i].verb, length) != 0)
            check(++i < sizeof steps / sizeof *steps, step);
        steps[i].take(step + length + (step[length] == '='));
    }
    return 0;
}
