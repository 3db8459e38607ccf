/* Each call through the system-call seam fails in turn. test_allocation.c does so for memory. */
#include "base/error.h"
#include "harness.h"

#define PROBES TRACEFS "/uprobe_events"

static void release_everything(void)
{
    close_session();
    ringtail_config_free(RT_TAKE(rig.config));
    ringtail_ring_free(RT_TAKE(rig.ring));
    ringtail_event_close(RT_TAKE(rig.event));
}

static size_t count_in(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* An attempt may get by without the call. If it fails, the error must name the real cause. */
static void fail_each_call_with(int (*attempt)(void), int number)
{
    const size_t descriptors = descriptor_count();
    unsigned failures = 0;
    fake.call_errno = number;
    fake.failing_call = 0;
    for (unsigned nth = 1; fake.calls >= fake.failing_call; nth++) {
        fake_file(PROBES, "%s", "");
        fake.events.count = 0;
        fake.failing_call = fake.calls + nth;
        rig.error = (struct ringtail_error){0};
        const int result = attempt();
        if (result < 0 && (fake.calls < fake.failing_call || result != -number ||
                           rig.error.code != result || !rig.error.cause[0]))
            fail_msg("errno %d in call %u gave %d: %s", number, nth, result, rig.error.cause);
        failures += result < 0;
        release_everything();
        assert_int_equal(descriptor_count(), descriptors);
        assert_int_equal(fake.locked, 0);
        assert_int_equal(count_in(fake_read(PROBES), "-:ringtail_"),
                         count_in(fake_read(PROBES), "p:ringtail_"));
    }
    assert_true(failures > 0);
}

static void fail_each_call(int (*attempt)(void))
{
    fake_tracepoint("a", "b", 1);
    fake_tracepoint("a", "c", 2);
    fake_file(PMUS "/pmu/type", "9\n");
    fake_file(PMUS "/pmu/format/event", "config:0-7\n");
    fake_file(PMUS "/pmu/events/alias", "event=2\n");
    fake_thread(TARGET, TARGET + 1);
    fake_thread(TARGET + 10, TARGET + 10);
    const int numbers[] = {EIO, EMFILE, ENOMEM};
    for (size_t i = 0; i < RT_COUNT(numbers); i++)
        fail_each_call_with(attempt, numbers[i]);
}

/* For the calls that take no error. */
static int plain(int result)
{
    return result < 0 ? rt_fail(&rig.error, result, "a call without an error failed") : result;
}

static int add(const struct ringtail_event_options *what)
{
    if (!rig.config)
        assert_ok(ringtail_config_create(&rig.config));
    return ringtail_config_add(rig.config, what, &rig.error);
}

static int resolve_names(void)
{
    RT_TRY(add(WHAT(.name = "{cs,a:*}:k,pmu/alias,event=1/,alias")));
    assert_int_equal(ringtail_config_count(rig.config), 5);
    return 0;
}

TEST(a_failed_call_is_never_mistaken_for_an_unknown_name)
{
    fail_each_call(resolve_names);
}

static int use_event(void)
{
    struct ringtail_count count = {0};
    RT_TRY(try_open(WHAT(.name = "a:b", .filter = "fd == 1", .period = 1)));
    RT_TRY(ringtail_event_map(rig.event, 0, &rig.ring, &rig.error));
    RT_TRY(plain(ringtail_event_enable(rig.event)));
    RT_TRY(plain(ringtail_ring_pause(rig.ring)));
    RT_TRY(plain(ringtail_event_reset(rig.event)));
    return plain(ringtail_event_read(rig.event, &count));
}

TEST(an_event_says_which_call_failed_and_releases_everything)
{
    fail_each_call(use_event);
}

static int use_session(const struct ringtail_session_options *options)
{
    struct ringtail_session_stats stats = {0};
    RT_TRY(add(WHAT(.name = "{cycles,faults}",
                    .side_band = RINGTAIL_SIDE_BAND_NAMES | RINGTAIL_SIDE_BAND_MAPPINGS)));
    RT_TRY(add(WHAT(.name = "uprobe:/proc/self/exe:0x10")));
    RT_TRY(try_session(options));
    RT_TRY(ringtail_session_start(rig.session, &rig.error));
    RT_TRY(ringtail_session_add_event(rig.session, WHAT(.name = "cs"), &rig.error));
    if (!options->flags)
        RT_TRY(ringtail_session_add_process(rig.session, TARGET + 10, &rig.error));
    fake_advance(RT_SECOND);
    RT_TRY(ringtail_session_poll(rig.session, 0, NULL, NULL, &rig.error));
    RT_TRY(plain(ringtail_session_pause(rig.session)));
    RT_TRY(plain(ringtail_session_resume(rig.session)));
    RT_TRY(plain(ringtail_session_stop(rig.session)));
    RT_TRY(ringtail_session_poll(rig.session, 0, NULL, NULL, &rig.error));
    return plain(ringtail_session_stats(rig.session, &stats));
}

static int watch_process(void)
{
    return use_session(SESSION(.tick_ns = 1000 * RT_SECOND, .ring_bytes = 8192));
}

static int watch_machine(void)
{
    return use_session(SESSION(.tick_ns = 1000 * RT_SECOND, .ring_bytes = 8192,
                               .flags = RINGTAIL_SESSION_MACHINE));
}

TEST(a_session_on_processes_says_which_call_failed_and_releases_everything)
{
    fail_each_call(watch_process);
}

TEST(likewise_one_on_the_machine)
{
    fail_each_call(watch_machine);
}
