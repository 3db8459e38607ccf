/* The public recorder, whose thread runs beside the caller's, and recordings. */
#include "support/test.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#include <ringtail/profile.h>

#include "base/error.h"
#include "base/macros.h"

enum {
    PAGES = 3000,
    PAGES_PER_POLL = 10
};

struct seen {
    /* Stacks in touch_page() that were whole. */
    uint64_t touches;
    uint64_t samples;
    /* Of every name and time, in order. */
    uint64_t digest;
    /* What the callback returns at the first stack, after waiting for this if it is set. */
    int verdict;
    pthread_mutex_t *gate;
};

__attribute__((noinline, no_sanitize("address", "thread", "undefined"))) static void
touch_page(volatile char *page)
{
    *page = 1;
}

static int see(const struct ringtail_stack *stack, void *context)
{
    struct seen *seen = context;
    if (seen->gate && seen->samples == 0) {
        pthread_mutex_lock(seen->gate);
        pthread_mutex_unlock(seen->gate);
    }
    seen->samples++;
    seen->digest = seen->digest * 31 + stack->time + (uint64_t)stack->tid + stack->weight;
    for (size_t i = 0; i < stack->frame_count; i++)
        for (const char *at = stack->frames[i]->function; *at; at++)
            seen->digest = seen->digest * 31 + (uint8_t)*at;
    seen->touches += stack->end == RINGTAIL_STACK_WHOLE &&
                     rt_after(stack->event_name, "page-faults") &&
                     rt_after(stack->frames[0]->function, "touch_page");
    return seen->verdict;
}

/* Every page fault of the calling thread. */
static struct ringtail_recorder *start(struct ringtail_recorder_options options)
{
    struct ringtail_error error = {0};
    struct ringtail_config *config;
    struct ringtail_recorder *recorder;
    assert_succeeds(ringtail_config_create(&config), NULL);
    assert_succeeds(
        ringtail_config_add(
            config, &(struct ringtail_event_options){.name = "page-faults:u", .period = 1}, &error),
        &error);
    options.stack_bytes = 16384;
    int result = ringtail_recorder_open(
        config, &(struct ringtail_session_options){.tids = (int[]){0}, .tid_count = 1}, &options,
        &recorder, &error);
    ringtail_config_free(config);
    if (result == -EACCES || result == -EPERM)
        skip_because("%s", error.cause);
    assert_succeeds(result, &error);
    assert_succeeds(ringtail_recorder_start(recorder, &error), &error);
    return recorder;
}

static void touch_pages(struct ringtail_recorder *recorder)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory =
        mmap(NULL, PAGES * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, PAGES * page, MADV_NOHUGEPAGE);
    struct ringtail_session *session = ringtail_recorder_session(recorder);
    for (size_t i = 0; i < PAGES; i++) {
        touch_page(memory + i * page);
        if (i % PAGES_PER_POLL)
            continue;
        /* Queueing a sample faults too, and would be sampled and queued without end. */
        assert_succeeds(ringtail_session_pause(session), NULL);
        assert_int_equal(ringtail_recorder_poll(recorder, 0, NULL), 1);
        assert_succeeds(ringtail_session_resume(session), NULL);
    }
    munmap(memory, PAGES * page);
}

static void a_recording_holds_the_stacks_that_the_callback_saw_live(void **state)
{
    (void)state;
    char folder[] = "/tmp/ringtail-recorder-XXXXXX";
    char path[64];
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/self.rt", folder);
    struct seen live = {0};
    struct ringtail_recorder *recorder =
        start((struct ringtail_recorder_options){.path = path, .callback = see, .context = &live});
    touch_pages(recorder);
    const struct ringtail_summary *summary;
    assert_succeeds(ringtail_recorder_finish(recorder, &summary, NULL), NULL);
    assert_int_equal(summary->samples, live.samples);
    assert_int_equal(summary->lost, 0);
    assert_int_equal(live.touches, PAGES);
    assert_int_equal(ringtail_recorder_poll(recorder, 0, NULL), -EINVAL);
    ringtail_recorder_close(recorder);

    struct seen stored = {0};
    struct seen first = {.verdict = 5};
    struct ringtail_recording *recording;
    assert_succeeds(ringtail_recording_open(path, &recording, NULL), NULL);
    assert_int_equal(ringtail_recording_walk(recording, see, &stored), 0);
    assert_int_equal(stored.digest, live.digest);
    assert_int_equal(ringtail_recording_walk(recording, see, &first), 5);
    assert_int_equal(first.samples, 1);
    assert_true(ringtail_recording_summary(recording)->finished);
    ringtail_recording_close(recording);
    unlink(path);
    assert_int_equal(rmdir(folder), 0);
}

static void draining_goes_on_while_the_recorders_thread_is_stuck(void **state)
{
    (void)state;
    static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    struct seen live = {.gate = &gate};
    pthread_mutex_lock(&gate);
    struct ringtail_recorder *recorder =
        start((struct ringtail_recorder_options){.callback = see, .context = &live});
    /* These are several times what the rings hold. */
    touch_pages(recorder);
    pthread_mutex_unlock(&gate);
    assert_succeeds(ringtail_recorder_finish(recorder, NULL, NULL), NULL);
    assert_int_equal(live.touches, PAGES);
    ringtail_recorder_close(recorder);
}

static int poll_until_told(struct seen *live, struct ringtail_error *error)
{
    struct ringtail_recorder *recorder =
        start((struct ringtail_recorder_options){.callback = see, .context = live});
    void *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    touch_page(page);
    munmap(page, 1);
    assert_succeeds(ringtail_session_pause(ringtail_recorder_session(recorder)), NULL);
    int result;
    while ((result = ringtail_recorder_poll(recorder, -1, error)) == 1)
        continue;
    assert_int_equal(ringtail_recorder_finish(recorder, NULL, NULL), result);
    ringtail_recorder_close(recorder);
    assert_int_equal(live->samples, 1);
    return result;
}

static void a_callback_can_stop_or_fail_the_recording(void **state)
{
    (void)state;
    struct ringtail_error error = {0};
    assert_int_equal(poll_until_told(&(struct seen){.verdict = 1}, &error), 0);
    assert_int_equal(poll_until_told(&(struct seen){.verdict = -EDOM}, &error), -EDOM);
    assert_contains(error.cause, "callback");
}

static void options_from_a_newer_header_are_refused(void **state)
{
    (void)state;
    struct {
        struct ringtail_recorder_options known;
        uint64_t newer;
    } options = {{.size = sizeof options}, 1};
    struct ringtail_recorder *recorder;
    assert_int_equal(ringtail_recorder_open(NULL, NULL, &options.known, &recorder, NULL), -E2BIG);
    assert_null(recorder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_recording_holds_the_stacks_that_the_callback_saw_live),
        cmocka_unit_test(draining_goes_on_while_the_recorders_thread_is_stuck),
        cmocka_unit_test(a_callback_can_stop_or_fail_the_recording),
        cmocka_unit_test(options_from_a_newer_header_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
