/* Waits: through the public recorder, and from records that are made up. */
#include "support/test.h"

#include <time.h>

#include <ringtail/profile.h>

#include "base/macros.h"
#include "recorder/waits.h"

#define NAP (20 * RT_MILLISECOND)

/* A stretch of the session's clock, and how much of it was charged to waits. */
struct stretch {
    uint64_t start;
    uint64_t end;
    uint64_t waited;
};

enum {
    BEFORE_PAUSE,
    IN_PAUSE,
    AFTER_PAUSE,
    STRETCHES
};

typedef RT_VECTOR(struct stretch) stretches;

static int see(const struct ringtail_stack *stack, void *context)
{
    stretches *waits = context;
    if (!rt_equal(stack->event_name, "blocked") && !rt_equal(stack->event_name, "preempted"))
        return 0;
    return rt_vector_push(waits, (struct stretch){stack->time - stack->weight, stack->time});
}

/* Several sleeps, as a stalled machine can use one up before the thread has left the CPU. */
static struct stretch nap(struct ringtail_session *session)
{
    struct stretch stretch = {.start = ringtail_session_now(session)};
    for (int i = 0; i < 5; i++)
        nanosleep(&(struct timespec){.tv_nsec = NAP}, NULL);
    stretch.end = ringtail_session_now(session);
    return stretch;
}

static void a_pause_leaves_out_its_own_waits_and_no_others(void **state)
{
    (void)state;
    RT_SCOPED_VECTOR stretches waits = {0};
    struct ringtail_error error = {0};
    struct ringtail_recorder *recorder;
    const int result = ringtail_recorder_open(
        NULL, &(struct ringtail_session_options){.tids = (int[]){0}, .tid_count = 1},
        &(struct ringtail_recorder_options){.callback = see,
                                            .context = &waits,
                                            .stack_bytes = 4096,
                                            .flags = RINGTAIL_RECORDER_OFF_CPU},
        &recorder, &error);
    if (result == -EACCES || result == -EPERM)
        skip_because("%s", error.cause);
    assert_succeeds(result, &error);
    assert_succeeds(ringtail_recorder_start(recorder, &error), &error);
    struct ringtail_session *session = ringtail_recorder_session(recorder);
    struct stretch naps[STRETCHES];

    /* This one's records are still in the rings when the pause is noticed. */
    naps[BEFORE_PAUSE] = nap(session);
    assert_succeeds(ringtail_session_pause(session), NULL);
    assert_int_equal(ringtail_recorder_poll(recorder, 0, NULL), 1);
    naps[IN_PAUSE] = nap(session);
    assert_succeeds(ringtail_session_resume(session), NULL);
    assert_int_equal(ringtail_recorder_poll(recorder, 0, NULL), 1);
    naps[AFTER_PAUSE] = nap(session);
    assert_succeeds(ringtail_session_pause(session), NULL);
    assert_succeeds(ringtail_recorder_finish(recorder, NULL, &error), &error);
    ringtail_recorder_close(recorder);

    rt_vector_each(wait, &waits)
        for (size_t i = 0; i < STRETCHES; i++)
            naps[i].waited += rt_subtract_or_zero(RT_MIN(wait->end, naps[i].end),
                                                  RT_MAX(wait->start, naps[i].start));
    assert_in_range(naps[BEFORE_PAUSE].waited, NAP,
                    naps[BEFORE_PAUSE].end - naps[BEFORE_PAUSE].start);
    assert_int_equal(naps[IN_PAUSE].waited, 0);
    assert_in_range(naps[AFTER_PAUSE].waited, NAP, naps[AFTER_PAUSE].end - naps[AFTER_PAUSE].start);
}

struct bench {
    struct rt_builder builder;
    struct rt_waits waits;
};

static int set_up(void **state)
{
    struct bench *bench = *state = calloc(1, sizeof *bench);
    assert_succeeds(rt_builder_init(&bench->builder, 0), NULL);
    bench->waits.stacks.builder = &bench->builder;
    bench->waits.events = (struct rt_wait_events){.wanted = true, .sampled = true, .blocked = 1};
    assert_succeeds(rt_vector_push(&bench->builder.profile.events, (struct rt_event_row){0}), NULL);
    return rt_wait_events_describe(&bench->waits.events, &bench->builder.profile);
}

static int tear_down(void **state)
{
    struct bench *bench = *state;
    rt_waits_free(&bench->waits);
    rt_builder_free(&bench->builder);
    free(bench);
    return 0;
}

static void apply(struct bench *bench, int tid, uint64_t time, struct ringtail_record record)
{
    record.pid = 7;
    record.tid = tid;
    record.time = time;
    assert_true(rt_waits_apply(&bench->waits, &record) >= 0);
}

static void switch_in(struct bench *bench, int tid, uint64_t time)
{
    apply(bench, tid, time,
          (struct ringtail_record){.kind = RINGTAIL_RECORD_SWITCH,
                                   .context_switch = &(struct ringtail_context_switch){0}});
}

/* Gives all that has been charged to a thread by then. */
static uint64_t charged(struct bench *bench, int tid, uint64_t time)
{
    const struct rt_profile *profile = &bench->builder.profile;
    assert_succeeds(
        rt_waits_catch_up(&bench->waits, &(struct rt_checkpoint){.time = time, .rotates = true}),
        NULL);
    uint64_t total = 0;
    rt_vector_each(sample, &profile->samples)
        total += profile->threads.items[sample->thread].tid == tid ? sample->weight : 0;
    return total;
}

static void a_thread_ends_at_its_exec_though_its_new_id_was_seen_first(void **state)
{
    switch_in(*state, 8, 100);
    switch_in(*state, 7, 200);
    apply(*state, 7, 200,
          (struct ringtail_record){.kind = RINGTAIL_RECORD_NAME,
                                   .name = &(struct ringtail_name){.text = "new", .exec = true}});
    assert_int_equal(charged(*state, 8, 1000), 100);
    assert_int_equal(charged(*state, 7, 1000), 800);
}

static void a_new_thread_counts_from_its_fork_once_it_has_run(void **state)
{
    struct bench *bench = *state;
    apply(bench, 8, 100, (struct ringtail_record){.kind = RINGTAIL_RECORD_FORK});
    apply(bench, 9, 100, (struct ringtail_record){.kind = RINGTAIL_RECORD_FORK});
    assert_int_equal(charged(bench, 8, 200), 0);
    switch_in(bench, 8, 300);
    assert_int_equal(charged(bench, 8, 400), 300);
    assert_int_equal(charged(bench, 9, 60 * RT_SECOND), 0);
    assert_int_equal(bench->waits.threads.count, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pause_leaves_out_its_own_waits_and_no_others),
        cmocka_unit_test_setup_teardown(a_thread_ends_at_its_exec_though_its_new_id_was_seen_first,
                                        set_up, tear_down),
        cmocka_unit_test_setup_teardown(a_new_thread_counts_from_its_fork_once_it_has_run, set_up,
                                        tear_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
