/*
 * Samples its own CPU time, and splits the samples by phase with markers in the same stream.
 *
 *     gcc -pthread sample_self.c $(pkg-config --cflags --libs ringtail)
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <ringtail/ringtail.h>

enum phase {
    SET_UP,
    SHORT_JOB,
    LONG_JOB,
    PHASE_COUNT
};

struct tally {
    enum phase phase;
    uint64_t samples[PHASE_COUNT];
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

/* Records arrive in time order, so a sample belongs to the last marker before it. */
static int on_record(const struct ringtail_record *record, void *context)
{
    struct tally *tally = context;
    if (record->kind == RINGTAIL_RECORD_USER)
        memcpy(&tally->phase, record->payload->bytes, sizeof tally->phase);
    else if (record->kind == RINGTAIL_RECORD_SAMPLE)
        tally->samples[tally->phase]++;
    return 0;
}

static void run_phase(struct ringtail_session *session, enum phase phase, int milliseconds,
                      struct tally *tally)
{
    check(ringtail_session_write(session, RINGTAIL_FIRST_USER_TYPE, 0, &phase, sizeof phase));
    clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
    while (clock() < end) {
        for (volatile int i = 0; i < 1000000; i++)
            continue;
        /* A timeout of 0 takes what is there, and does not wait. */
        check(ringtail_session_poll(session, 0, on_record, tally, &error));
    }
}

int main(void)
{
    /* The defaults: the CPU clock of the calling process, 999 times a second. */
    struct ringtail_session *session;
    check(ringtail_session_open(NULL, NULL, &session, &error));
    check(ringtail_session_start(session, &error));

    struct tally tally = {SET_UP};
    run_phase(session, SHORT_JOB, 100, &tally);
    run_phase(session, LONG_JOB, 300, &tally);

    check(ringtail_session_stop(session));
    while (!ringtail_session_finished(session))
        check(ringtail_session_poll(session, 0, on_record, &tally, &error));

    struct ringtail_event_stats stats = {.size = sizeof stats};
    check(ringtail_session_event_stats(session, 0, &stats));
    printf("set-up: %" PRIu64 " samples\n", tally.samples[SET_UP]);
    printf("short job: %" PRIu64 " samples\n", tally.samples[SHORT_JOB]);
    printf("long job: %" PRIu64 " samples\n", tally.samples[LONG_JOB]);
    printf("%s: %" PRIu64 " samples, %" PRIu64 " lost\n", stats.name, stats.samples, stats.lost);
    for (uint32_t bit = 1; bit; bit <<= 1)
        if (stats.fallbacks & bit)
            printf("%s: %s\n", ringtail_fallback_name(bit), ringtail_fallback_describe(bit));

    ringtail_session_close(session);
    return 0;
}
