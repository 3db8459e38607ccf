/* One program holds every target, as linking is slow. --target=NAME picks one. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>

#include "base/error.h"
#include "base/file.h"
#include "fuzz.h"
#include "object/object.h"

/* Of CPU time, so that a busy machine gives no false findings. */
#define SECONDS_FOR_AN_INPUT 5

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed);

static struct fuzz_target targets[32];
static size_t target_count;
static const struct fuzz_target *chosen;

void fuzz_add(struct fuzz_target target)
{
    fuzz_require(target_count < RT_COUNT(targets));
    targets[target_count++] = target;
}

void fuzz_fail(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, condition);
    abort();
}

void fuzz_touch(const void *bytes, size_t size)
{
    static uint8_t sink[4096];
    for (size_t done = 0; bytes && done < size; done += sizeof sink)
        memcpy(sink, (const uint8_t *)bytes + done, RT_MIN(size - done, sizeof sink));
    __asm__ volatile("" : : "r"(sink) : "memory");
}

void fuzz_touch_text(const char *text)
{
    fuzz_touch(text, text ? strlen(text) : 0);
}

int fuzz_file(const void *bytes, size_t size)
{
    const int fd = memfd_create("input", MFD_CLOEXEC);
    fuzz_require(fd >= 0 && rt_file_write_all(fd, bytes, size) == 0 && lseek(fd, 0, SEEK_SET) == 0);
    return fd;
}

size_t fuzz_mutate_in_place(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    if (size < 64 || seed % 16 == 0)
        return LLVMFuzzerMutate(bytes, size, room);
    const size_t length = 8 << seed / 16 % 4;
    LLVMFuzzerMutate(bytes + seed / 64 % (size - length + 1), length, length);
    return size;
}

/* Inputs hold paths. ld --wrap puts these in place, so that none leads to a file of this machine.
 */
int no_object_file(const char *path, struct stat *status) __asm__("__wrap_rt_object_open_file");
char *no_real_path(const char *path, char *resolved) __asm__("__wrap_realpath");

int no_object_file(const char *path, struct stat *status)
{
    (void)path, (void)status;
    return -ENOENT;
}

char *no_real_path(const char *path, char *resolved)
{
    return resolved ? NULL : strdup(path);
}

static void give_up(int number)
{
    (void)number;
    static const char message[] = "this input takes too much CPU time\n";
    rt_file_write_all(STDERR_FILENO, message, sizeof message - 1);
    abort();
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    for (int i = 1; i < *argc; i++) {
        const char *name = rt_after((*argv)[i], "--target=");
        for (size_t j = 0; name && j < target_count; j++)
            if (rt_equal(name, targets[j].name))
                chosen = &targets[j];
    }
    if (!chosen) {
        fputs("Give --target=NAME, with one of these names:\n", stderr);
        for (size_t i = 0; i < target_count; i++)
            puts(targets[i].name);
        exit(2);
    }
    sigaction(SIGPROF, &(struct sigaction){.sa_handler = give_up}, NULL);
    if (chosen->set_up)
        chosen->set_up();
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = SECONDS_FOR_AN_INPUT}, NULL);
    chosen->run(rt_cursor_over(bytes, size));
    setitimer(ITIMER_PROF, &(struct itimerval){0}, NULL);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    return chosen->mutate ? chosen->mutate(bytes, size, room, seed)
                          : LLVMFuzzerMutate(bytes, size, room);
}
