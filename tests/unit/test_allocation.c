/* Nothing is allocated per record, and running out of memory is an error like any other. */
#include "base/error.h"
#include "harness.h"

static void produce_round(void)
{
    for (int i = 0; i < 50; i++) {
        fake_sample(clock_on(i % 2), TARGET + i % 5, fake.now + (i ^ 2), 0);
        fake_rename(tracker_on(i % 2), TARGET, TARGET, 0, fake.now + i);
        assert_ok(ringtail_session_write(rig.session, RINGTAIL_FIRST_USER_TYPE, 0, &i, sizeof i));
    }
    fake_advance(10 * RT_MILLISECOND);
}

/* The upkeep, which reads the list of CPUs four times a second, is no cost of a record. */
static uint64_t allocations_in(int (*read_all)(void))
{
    uint64_t before = 0;
    upkeep_later();
    for (int round = 0; round < 20; round++) {
        if (round == 2)
            before = fake.allocations;
        produce_round();
        assert_int_equal(read_all(), 150);
    }
    return fake.allocations - before;
}

static int read_merged(void)
{
    return ringtail_session_poll(rig.session, 0, NULL, NULL, NULL);
}

static int read_each_cpu(void)
{
    int count = 0;
    for (int cpu = RINGTAIL_NO_CPU; cpu < 2; cpu++)
        count += ringtail_session_drain(rig.session, cpu, NULL, NULL, NULL);
    return count;
}

TEST(a_session_allocates_nothing_per_record)
{
    fake_thread(TARGET + 10, TARGET + 10);
    add_event(WHAT(.name = "{cpu-clock,faults}", .side_band = RINGTAIL_SIDE_BAND_NAMES));
    start_session(SESSION(.ring_bytes = 8192));
    /* This makes it look out for duplicates too. */
    assert_ok(ringtail_session_add_process(rig.session, TARGET + 10, &rig.error));
    assert_true(fake.allocations > 0);
    assert_int_equal(allocations_in(read_merged), 0);
    assert_int_equal(allocations_in(read_each_cpu), 0);
}

TEST(a_ring_and_a_decoder_allocate_nothing_per_record)
{
    struct fake_event *event = open_with(WHAT(.period = 1), NULL);
    assert_ok(ringtail_event_map(rig.event, 4096, &rig.ring, &rig.error));
    use_decoder(&event->attr);
    const uint64_t before = fake.allocations;
    for (uint64_t i = 0; i < 1000; i++) {
        const void *bytes;
        const struct ringtail_record *record;
        fake_sample(event, TARGET, 1, i);
        size_t size = ringtail_ring_peek(rig.ring, &bytes);
        assert_ok(ringtail_decoder_decode(rig.decoder, bytes, size, &record, &rig.error));
        assert_int_equal(record->sample->ip, i);
        ringtail_ring_consume(rig.ring);
    }
    assert_int_equal(fake.allocations, before);
}

/* Fails each allocation of `attempt` in turn. LeakSanitizer sees what this does not. */
static void fail_each_allocation(int (*attempt)(void))
{
    const size_t descriptors = descriptor_count();
    uint64_t failures = 0;
    for (uint64_t nth = 1; fake.allocations >= fake.failing_allocation; nth++) {
        fake.events.count = 0;
        fake.failing_allocation = fake.allocations + nth;
        rig.error = (struct ringtail_error){0};
        int result = attempt();
        if (result < 0 && (result != -ENOMEM || rig.error.code != -ENOMEM))
            fail_msg("allocation %d gave %d: %s", (int)nth, result, rig.error.cause);
        failures += result < 0;
        close_session();
        ringtail_config_free(RT_TAKE(rig.config));
        assert_int_equal(descriptor_count(), descriptors);
        assert_int_equal(fake.locked, 0);
    }
    assert_true(failures > 0);
}

static int add_names(const char *names)
{
    if (ringtail_config_create(&rig.config) < 0)
        return rt_fail_memory(&rig.error);
    return ringtail_config_add(
        rig.config, WHAT(.name = names, .side_band = RINGTAIL_SIDE_BAND_NAMES), &rig.error);
}

static int resolve_names(void)
{
    RT_TRY(add_names("{cs,a:*}:k,pmu/alias,event=1,name=x/,alias,kprobe:f"));
    assert_int_equal(ringtail_config_count(rig.config), 6);
    return 0;
}

TEST(lack_of_memory_is_never_mistaken_for_an_unknown_name)
{
    fake_tracepoint("a", "b", 1);
    fake_tracepoint("a", "c", 2);
    fake_file(PMUS "/pmu/type", "9\n");
    fake_file(PMUS "/pmu/format/event", "config:0-7\n");
    fake_file(PMUS "/pmu/events/alias", "event=2\n");
    fail_each_allocation(resolve_names);
}

static int run_session(void)
{
    RT_TRY(add_names("{cycles,faults}"));
    RT_TRY(try_session(SESSION(.tick_ns = 1000 * RT_SECOND)));
    RT_TRY(ringtail_session_start(rig.session, &rig.error));
    RT_TRY(ringtail_session_add_event(rig.session, WHAT(.name = "cs"), &rig.error));
    fake_sample(clock_on(1), TARGET, fake.now, 0);
    fake_advance(RT_SECOND);
    return ringtail_session_poll(rig.session, 0, NULL, NULL, &rig.error);
}

TEST(a_session_that_runs_out_of_memory_anywhere_says_so_and_releases_everything)
{
    fail_each_allocation(run_session);
}
