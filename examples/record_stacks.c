/*
 * Records its own stacks to a file, then reads the file and prints each stack with its count.
 *
 *     gcc -pthread record_stacks.c $(pkg-config --cflags --libs ringtail-profile)
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <ringtail/profile.h>

enum {
    MOST_STACKS = 256,
    STACKS_SHOWN = 5
};

struct tally {
    size_t count;
    struct line {
        char text[1024];
        uint64_t samples;
    } lines[MOST_STACKS];
};

static char folder[] = "/tmp/ringtail-example-XXXXXX";
static char path[sizeof folder + sizeof "/stacks.rt"];
static volatile unsigned number;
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

__attribute__((noinline)) static void light_work(void)
{
    for (int i = 0; i < 20000; i++)
        number = number * number / 7 + 1;
}

__attribute__((noinline)) static void heavy_work(void)
{
    for (int i = 0; i < 60000; i++)
        number = number * number / 7 + 1;
}

static double thread_seconds(void)
{
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

static void record(void)
{
    /* The calling thread alone, which leaves out the recorder's own. */
    struct ringtail_session_options target = {
        .size = sizeof target,
        .tids = (int[]){0},
        .tid_count = 1,
    };
    struct ringtail_recorder_options options = {.size = sizeof options, .path = path};
    struct ringtail_recorder *recorder;
    check(ringtail_recorder_open(NULL, &target, &options, &recorder, &error));
    check(ringtail_recorder_start(recorder, &error));
    for (double end = thread_seconds() + 0.3; thread_seconds() < end;) {
        light_work();
        heavy_work();
        /* Samples with stacks are large, so poll every few milliseconds. */
        check(ringtail_recorder_poll(recorder, 0, &error));
    }
    check(ringtail_recorder_finish(recorder, NULL, &error));
    ringtail_recorder_close(recorder);
}

static int count_stack(const struct ringtail_stack *stack, void *context)
{
    struct tally *tally = context;
    struct line line = {.samples = 1};
    size_t used = snprintf(line.text, sizeof line.text, "%s%s", stack->thread_name,
                           stack->end == RINGTAIL_STACK_WHOLE ? "" : ";[truncated]");
    /* Frames come leaf first. */
    for (size_t i = stack->frame_count; i > 0 && used < sizeof line.text; i--)
        used += snprintf(line.text + used, sizeof line.text - used, ";%s",
                         stack->frames[i - 1]->function);

    for (size_t i = 0; i < tally->count; i++) {
        if (strcmp(tally->lines[i].text, line.text) == 0) {
            tally->lines[i].samples++;
            return 0;
        }
    }
    if (tally->count < MOST_STACKS)
        tally->lines[tally->count++] = line;
    return 0;
}

static int most_first(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    return (a->samples < b->samples) - (a->samples > b->samples);
}

static void print_recording(void)
{
    static struct tally tally;
    struct ringtail_recording *recording;
    check(ringtail_recording_open(path, &recording, &error));
    check(ringtail_recording_walk(recording, count_stack, &tally));
    qsort(tally.lines, tally.count, sizeof *tally.lines, most_first);
    for (size_t i = 0; i < tally.count && i < STACKS_SHOWN; i++)
        printf("%s %" PRIu64 "\n", tally.lines[i].text, tally.lines[i].samples);

    const struct ringtail_summary *summary = ringtail_recording_summary(recording);
    printf("%" PRIu64 " samples, %" PRIu64 " with whole stacks, %" PRIu64 " lost\n",
           summary->samples, summary->complete, summary->lost);
    for (size_t i = 0; i < summary->note_count; i++)
        printf("note: %s\n", summary->notes[i]);
    ringtail_recording_close(recording);
}

static void remove_recording(void)
{
    unlink(path);
    rmdir(folder);
}

int main(void)
{
    check(mkdtemp(folder) ? 0 : -errno);
    snprintf(path, sizeof path, "%s/stacks.rt", folder);
    atexit(remove_recording);
    record();
    print_recording();
    return 0;
}
