/*
 * Counts the CPU time and the page faults of one region of code.
 *
 *     gcc -pthread count_region.c $(pkg-config --cflags --libs ringtail)
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ringtail/ringtail.h>

enum {
    PAGES = 1000
};

static struct ringtail_error error = {.size = sizeof error};

/* Ends the program if a call failed. One that takes no error struct gives only its errno. */
static int check(int result)
{
    if (result >= 0)
        return result;
    fprintf(stderr, "error: %s\n", error.code ? error.cause : strerror(-result));
    if (error.remedy[0])
        fprintf(stderr, "remedy: %s\n", error.remedy);
    exit(EXIT_FAILURE);
}

/* Causes one page fault for each page. */
static void touch_pages(size_t count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t size = count * page;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    check(memory == MAP_FAILED ? -errno : 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < count; i++)
        memory[i * page] = 1;
    munmap(memory, size);
}

int main(void)
{
    /* The events of a group start, stop and are read together. */
    struct ringtail_event_options options = {
        .size = sizeof options,
        .name = "{task-clock,page-faults}",
    };
    struct ringtail_event *group;
    /* The calling thread (0), on any CPU (-1). */
    check(ringtail_event_open(&options, 0, -1, NULL, &group, &error));

    check(ringtail_event_enable(group));
    touch_pages(PAGES);
    check(ringtail_event_disable(group));

    const struct ringtail_values *values;
    struct ringtail_count time = {.size = sizeof time};
    struct ringtail_count faults = {.size = sizeof faults};
    check(ringtail_event_read_group(group, &values));
    check(ringtail_values_get(values, 0, &time));
    check(ringtail_values_get(values, 1, &faults));
    printf("touching %d pages took %" PRIu64 " ns and %" PRIu64 " page faults\n", PAGES,
           time.scaled, faults.scaled);

    ringtail_event_close(group);
    return 0;
}
