/* One session used from several threads at once. */
#include <poll.h>

#include "live/rig.h"

#define MOST_CPUS 1024
#define OWN_RECORDS 20000

static struct drainer {
    pthread_t thread;
    int cpu;
    int fd;
    int failure;
    uint64_t marks[2];
    uint64_t deltas;
    uint64_t strays;
} drainers[MOST_CPUS];
static size_t drainer_count;
static bool stopped;

static int tally(const struct ringtail_record *record, void *context)
{
    struct drainer *drainer = context;
    drainer->strays += record->cpu != drainer->cpu;
    if (!is_mark_sample(record))
        return 0;
    drainer->marks[record->event > 0]++;
    if (record->sample->values)
        drainer->deltas += record->sample->values->deltas[0];
    return 0;
}

static void *drain_until_stopped(void *context)
{
    struct drainer *drainer = context;
    for (bool last = false; !last && drainer->failure >= 0;) {
        last = __atomic_load_n(&stopped, __ATOMIC_ACQUIRE);
        poll(&(struct pollfd){.fd = drainer->fd, .events = POLLIN}, 1, 2);
        drainer->failure = ringtail_session_drain(rig.session, drainer->cpu, tally, drainer, NULL);
    }
    return NULL;
}

static void start_drainers(void)
{
    int cpus[MOST_CPUS];
    drainer_count = ringtail_session_cpus(rig.session, cpus, MOST_CPUS);
    assert_true(drainer_count <= MOST_CPUS);
    stopped = false;
    for (size_t i = 0; i < drainer_count; i++) {
        drainers[i] =
            (struct drainer){.cpu = cpus[i], .fd = ringtail_session_cpu_fd(rig.session, cpus[i])};
        assert_int_equal(
            pthread_create(&drainers[i].thread, NULL, drain_until_stopped, &drainers[i]), 0);
    }
}

static void do_upkeep(void)
{
    assert_ok(ringtail_session_drain(rig.session, RINGTAIL_NO_CPU, keep, NULL, &rig.error));
}

static struct drainer stop_drainers(void)
{
    assert_int_equal(ringtail_session_stop(rig.session), 0);
    ringtail_session_finished(rig.session);
    __atomic_store_n(&stopped, true, __ATOMIC_RELEASE);
    struct drainer sum = {0};
    for (size_t i = 0; i < drainer_count; i++)
        pthread_join(drainers[i].thread, NULL);
    for (size_t i = 0; i < drainer_count; i++) {
        assert_succeeds(drainers[i].failure, NULL);
        assert_int_equal(drainers[i].strays, 0);
        sum.marks[0] += drainers[i].marks[0];
        sum.marks[1] += drainers[i].marks[1];
        sum.deltas += drainers[i].deltas;
    }
    do_upkeep();
    assert_true(ringtail_session_finished(rig.session));
    return sum;
}

/* Two threads mark at once. Each round is drained before the next, so that nothing is lost. */
static void mark_in_rounds(struct puppet *const *pair, int rounds)
{
    for (int round = 0; round < rounds; round++) {
        for (size_t i = 0; i < 2; i++) {
            ask(pair[i], pin, allowed_cpu(i + (size_t)round));
            tell(pair[i], mark, 500);
        }
        answer(pair[0]);
        answer(pair[1]);
        until(event_stats(0).unsampled == 0)
        {
            do_upkeep();
            usleep(100);
        }
    }
}

static void *write_numbers(void *failure)
{
    for (uint64_t i = 0; i < OWN_RECORDS; i++) {
        int result;
        do
            result = ringtail_session_write(rig.session, RINGTAIL_FIRST_USER_TYPE, 0, &i, sizeof i);
        while (result == -ENOBUFS);
        if (result < 0)
            *(int *)failure = result;
    }
    return NULL;
}

LIVE_TEST(each_cpu_is_drained_by_its_own_thread)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), .wakeup_bytes = 4 * KIB);
    struct puppet *pair[] = {puppet, puppet_thread(puppet)};
    start_drainers();
    mark_in_rounds(pair, 20);
    assert_int_equal(stop_drainers().marks[0], 20000);
    assert_int_equal(event_stats(0).samples, event_stats(0).count);
}

LIVE_TEST(group_deltas_hold_when_cpus_are_drained_at_once)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    add_event(.name = "task-clock", .flags = RINGTAIL_EVENT_FOLLOWER);
    start_session(ON(puppet), .wakeup_bytes = 4 * KIB);
    require_no_fallback(RINGTAIL_FALLBACK_NO_GROUP_VALUES);
    struct puppet *pair[] = {puppet_thread(puppet), puppet_thread(puppet)};
    start_drainers();
    mark_in_rounds(pair, 10);
    puppet_exit(pair[0]);
    const struct drainer sum = stop_drainers();
    assert_int_equal(sum.marks[0], 10000);
    assert_int_equal(sum.deltas, 10000);
}

LIVE_TEST(a_session_can_be_changed_while_its_cpus_are_drained)
{
    struct puppet *pair[] = {puppet_start(), puppet_start()};
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_MAPPINGS);
    start_session(ON(pair[0]), .wakeup_bytes = 4 * KIB);
    start_drainers();
    mark_in_rounds(pair, 4);
    assert_ok(ringtail_session_add_process(rig.session, pair[1]->pid, &rig.error));
    mark_in_rounds(pair, 4);
    assert_int_equal(ringtail_session_pause(rig.session), 0);
    assert_ok(ringtail_session_add_event(rig.session, EVENT(OTHER_MARKS), &rig.error));
    mark_in_rounds(pair, 1);
    assert_int_equal(ringtail_session_resume(rig.session), 0);
    mark_in_rounds(pair, 3);
    const struct drainer sum = stop_drainers();
    assert_int_equal(sum.marks[0], 2000 + 4000 + 3000);
    assert_int_equal(sum.marks[1], 3000);
}

LIVE_TEST(another_thread_writes_records_while_the_session_is_read)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), .tick_ns = 5 * MILLISECOND);
    pthread_t writer;
    int failure = 0;
    assert_int_equal(pthread_create(&writer, NULL, write_numbers, &failure), 0);
    tell(puppet, mark, 5000);
    poll_until(pthread_tryjoin_np(writer, NULL) == 0);
    answer(puppet);
    finish();
    assert_int_equal(failure, 0);
    uint64_t expected = 0;
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_record(RINGTAIL_RECORD_USER, &at));) {
        assert_int_equal(*(const ringtail_word *)record->payload->bytes, expected++);
        assert_true(record->pid == getpid() && record->tid != gettid());
    }
    assert_int_equal(expected, OWN_RECORDS);
    assert_int_equal(count_marks(0, ANY), 5000);
}
