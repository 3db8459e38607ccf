/*
 * Samples every 256th page fault, and reads from each sample the CPU time since the one before.
 *
 *     gcc -pthread group_values.c $(pkg-config --cflags --libs ringtail)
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
    PAGES = 4096,
    PERIOD = 256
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

static int print_values(const struct ringtail_record *record, void *context)
{
    if (record->kind != RINGTAIL_RECORD_SAMPLE)
        return 0;
    /* The leader comes first. A value is a running total for one thread on one CPU. */
    struct ringtail_count faults = {.size = sizeof faults};
    struct ringtail_count time = {.size = sizeof time};
    check(ringtail_values_get(record->sample->values, 0, &faults));
    check(ringtail_values_get(record->sample->values, 1, &time));
    fprintf(context, "CPU %d: %" PRIu64 " page faults in %" PRIu64 " ns\n", record->cpu,
            faults.delta, time.delta);
    return 0;
}

int main(void)
{
    /* The leader samples. The follower only counts, and its value comes with each sample. */
    struct ringtail_event_options group = {
        .size = sizeof group,
        .name = "{page-faults,task-clock}",
        .period = PERIOD,
    };
    /* Before Linux 6.12, only a group that is not inherited has values in its samples. */
    struct ringtail_session_options target = {
        .size = sizeof target,
        .inherit = RINGTAIL_INHERIT_NONE,
    };
    struct ringtail_config *config;
    struct ringtail_session *session;
    check(ringtail_config_create(&config));
    check(ringtail_config_add(config, &group, &error));
    check(ringtail_session_open(config, &target, &session, &error));

    check(ringtail_session_start(session, &error));
    touch_pages(PAGES);
    check(ringtail_session_stop(session));
    while (!ringtail_session_finished(session))
        check(ringtail_session_poll(session, 0, print_values, stdout, &error));

    for (size_t i = 0; i < ringtail_config_count(config); i++) {
        struct ringtail_event_stats stats = {.size = sizeof stats};
        check(ringtail_session_event_stats(session, i, &stats));
        printf("%s in all: %" PRIu64 "\n", stats.name, stats.count);
    }

    ringtail_session_close(session);
    ringtail_config_free(config);
    return 0;
}
