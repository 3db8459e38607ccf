#include "harness.h"

#include <dirent.h>

#include "support/seeds.h"

struct rig rig;

static struct CMUnitTest tests[64];
static size_t test_count;
static size_t descriptors_at_start;
static struct record_seed layout;

size_t descriptor_count(void)
{
    size_t count = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

static int set_up(void **state)
{
    (void)state;
    memset(&rig, 0, sizeof rig);
    fake_boot();
    descriptors_at_start = descriptor_count();
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    forget_records();
    close_session();
    ringtail_config_free(rig.config);
    ringtail_ring_free(rig.ring);
    ringtail_event_close(rig.event);
    ringtail_decoder_free(rig.decoder);
    fake_shut_down();
    assert_int_equal(fake_open_count(), 0);
    assert_int_equal(fake.locked, 0);
    assert_int_equal(descriptor_count(), descriptors_at_start);
    return 0;
}

void harness_add(const char *name, CMUnitTestFunction function)
{
    if (test_count == RT_COUNT(tests))
        abort();
    tests[test_count++] = (struct CMUnitTest){name, function, set_up, tear_down};
}

/* An argument, which may have wildcards, picks the tests to run. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(argv[0], tests, test_count, NULL, NULL);
}

void use_decoder(const struct perf_event_attr *attr)
{
    struct perf_event_attr sized = *attr;
    sized.size = sizeof sized;
    layout = (struct record_seed){
        .sample_type = attr->sample_type,
        .read_format = attr->read_format,
        .branch_sample_type = attr->branch_sample_type,
        .user_registers = attr->sample_regs_user,
        .interrupt_registers = attr->sample_regs_intr,
        .sample_id_all = attr->sample_id_all,
        .build_id = attr->build_id,
    };
    ringtail_decoder_free(rig.decoder);
    assert_ok(ringtail_decoder_create(&rig.decoder));
    assert_ok(ringtail_decoder_add(rig.decoder, &sized, NULL, 0, &rig.error));
}

int try_decode(const struct wire *wire)
{
    const struct ringtail_record *record;
    return ringtail_decoder_decode(rig.decoder, wire->bytes, wire->size, &record, &rig.error);
}

const struct ringtail_record *decode(const struct wire *wire)
{
    const struct ringtail_record *record;
    keep_seed("records", &layout, sizeof layout, wire->bytes, wire->size);
    keep_seed("rings", &(struct ring_seed){.mode = wire->size / 8}, sizeof(struct ring_seed),
              wire->bytes, wire->size);
    assert_ok(ringtail_decoder_decode(rig.decoder, wire->bytes, wire->size, &record, &rig.error));
    return record;
}

static void keep_name(const struct ringtail_event_options *what)
{
    /* The options may be those of an older caller, or wrong on purpose. */
    if (what && what->size == 0 && what->name)
        keep_seed("event-names", what->name, strlen(what->name), NULL, 0);
}

int try_open_at(const struct ringtail_event_options *what, int pid, int cpu,
                const struct ringtail_open_options *how)
{
    keep_name(what);
    ringtail_ring_free(RT_TAKE(rig.ring));
    ringtail_event_close(rig.event);
    return ringtail_event_open(what, pid, cpu, how, &rig.event, &rig.error);
}

int try_open(const struct ringtail_event_options *what)
{
    return try_open_at(what, 0, -1, NULL);
}

struct fake_event *open_with(const struct ringtail_event_options *what,
                             const struct ringtail_open_options *how)
{
    assert_ok(try_open_at(what, 0, -1, how));
    return fake_by_fd(ringtail_event_info(rig.event)->fd);
}

const struct perf_event_attr *attr_of(const struct ringtail_event_options *what)
{
    return &open_with(what, NULL)->attr;
}

int add_event(const struct ringtail_event_options *what)
{
    keep_name(what);
    if (!rig.config)
        assert_ok(ringtail_config_create(&rig.config));
    return assert_ok(ringtail_config_add(rig.config, what, &rig.error));
}

void close_session(void)
{
    ringtail_session_close(RT_TAKE(rig.session));
}

int try_session(const struct ringtail_session_options *options)
{
    static const int target = TARGET;
    struct ringtail_session_options ours = options ? *options : *SESSION(0);
    if (!ours.command && !ours.pid_count && !ours.tid_count && !ours.cgroup &&
        !(ours.flags & RINGTAIL_SESSION_MACHINE)) {
        ours.pids = &target;
        ours.pid_count = 1;
    }
    close_session();
    return ringtail_session_open(rig.config, &ours, &rig.session, &rig.error);
}

void start_session(const struct ringtail_session_options *options)
{
    assert_ok(try_session(options));
    assert_ok(ringtail_session_start(rig.session, &rig.error));
}

int keep_record(const struct ringtail_record *record, void *context)
{
    (void)context;
    assert_true(rig.seen_count < RT_COUNT(rig.seen));
    return ringtail_record_copy(record, &rig.seen[rig.seen_count++]);
}

void forget_records(void)
{
    while (rig.seen_count)
        ringtail_record_free(rig.seen[--rig.seen_count]);
}

size_t poll_now(void)
{
    forget_records();
    assert_ok(ringtail_session_poll(rig.session, 0, keep_record, NULL, &rig.error));
    return rig.seen_count;
}

size_t poll_later(void)
{
    fake_advance(RT_SECOND);
    return poll_now();
}

size_t upkeep_later(void)
{
    fake_advance(RT_SECOND);
    forget_records();
    assert_ok(ringtail_session_drain(rig.session, RINGTAIL_NO_CPU, keep_record, NULL, &rig.error));
    return rig.seen_count;
}

struct ringtail_session_stats session_stats(void)
{
    struct ringtail_session_stats stats = {.size = sizeof stats};
    assert_succeeds(ringtail_session_stats(rig.session, &stats), NULL);
    return stats;
}

struct ringtail_event_stats event_stats(size_t event)
{
    struct ringtail_event_stats stats = {.size = sizeof stats};
    assert_succeeds(ringtail_session_event_stats(rig.session, event, &stats), NULL);
    return stats;
}

struct fake_event *owner_on(int cpu)
{
    return fake_by_fd(ringtail_session_cpu_fd(rig.session, cpu));
}

struct fake_event *tracker_on(int cpu)
{
    return fake_find(PERF_COUNT_SW_DUMMY, TARGET, cpu);
}

struct fake_event *clock_on(int cpu)
{
    return fake_find(PERF_COUNT_SW_CPU_CLOCK, TARGET, cpu);
}
