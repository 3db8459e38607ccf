/* Everything that may happen on several threads at once. Worth running under ThreadSanitizer. */
#include <pthread.h>
#include <sched.h>

#include "harness.h"

#define RING_BYTES 4096
#define WORDS (RING_BYTES / 8)

/* cmocka's assertions work only on the main thread, so the others leave their findings here. */
struct writer {
    uint64_t seed;
    uint64_t attempts;
    uint64_t refused;
    bool done;
};

static size_t fill(uint64_t number, uint64_t *words)
{
    uint64_t seed = number;
    size_t count = 2 + random_next(&seed) % 24;
    words[0] = number;
    for (size_t i = 1; i < count; i++)
        words[i] = random_next(&seed);
    return count * sizeof *words;
}

static void *write_records(void *context)
{
    struct writer *writer = context;
    uint64_t words[WORDS] = {0};
    for (uint64_t number = 0; number < writer->attempts; number++) {
        size_t size = fill(number, words);
        size = random_next(&writer->seed) % 97 ? size : sizeof words;
        if (ringtail_ring_write(rig.ring, RINGTAIL_FIRST_USER_TYPE, 0, words, size) < 0)
            __atomic_fetch_add(&writer->refused, 1, __ATOMIC_RELAXED);
    }
    while (ringtail_ring_flush(rig.ring) < 0)
        continue;
    __atomic_store_n(&writer->done, true, __ATOMIC_RELEASE);
    return NULL;
}

static bool is_done(const struct writer *writer)
{
    return __atomic_load_n(&writer->done, __ATOMIC_ACQUIRE);
}

/* Goes on until several more writes have failed, so that the ring overflows on any machine. */
static void stall(const struct writer *writer)
{
    uint64_t enough = __atomic_load_n(&writer->refused, __ATOMIC_RELAXED) + 3;
    while (__atomic_load_n(&writer->refused, __ATOMIC_RELAXED) < enough && !is_done(writer))
        sched_yield();
}

TEST(a_writer_and_a_reader_keep_every_record_or_count_it_lost)
{
    struct writer writer = {.seed = 1, .attempts = 20000};
    uint64_t next = 0;
    uint64_t lost = 0;
    uint64_t position = 0;
    uint64_t wrong = 0;
    pthread_t thread;
    assert_ok(ringtail_ring_create(RING_BYTES, &rig.ring, &rig.error));
    assert_int_equal(pthread_create(&thread, NULL, write_records, &writer), 0);
    for (;;) {
        bool done = is_done(&writer);
        const void *bytes;
        size_t size = ringtail_ring_peek(rig.ring, &bytes);
        if (size == 0 && done)
            break;
        if (size == 0) {
            sched_yield();
            continue;
        }
        /* The writer runs on while the record is on loan. */
        if (next % 5000 == 1)
            stall(&writer);
        const struct perf_event_header *header = bytes;
        const uint64_t *body = (const void *)(header + 1);
        uint64_t expected[WORDS];
        if (header->type == PERF_RECORD_LOST) {
            lost += body[1];
            next += body[1];
        } else {
            size_t expected_size = fill(next++, expected);
            wrong += size != sizeof *header + expected_size ||
                     memcmp(body, expected, expected_size) != 0;
        }
        position += size;
        ringtail_ring_consume(rig.ring);
    }
    pthread_join(thread, NULL);

    struct ringtail_ring_stats stats = {0};
    assert_ok(ringtail_ring_stats(rig.ring, &stats));
    assert_int_equal(wrong, 0);
    assert_int_equal(next, writer.attempts);
    assert_true(lost > 0 && position > RING_BYTES);
    assert_int_equal(lost, writer.refused);
    assert_int_equal(stats.dropped, lost);
    assert_int_equal(stats.malformed, 0);
}

/* Each record is 65 words, and 65 and 512 share no factor, so one starts at every word in turn. */
static void *write_at_every_position(void *context)
{
    (void)context;
    uint64_t words[64];
    for (uint64_t number = 0; number < WORDS; number++) {
        for (size_t i = 0; i < RT_COUNT(words); i++)
            words[i] = number << 8 | i;
        while (ringtail_ring_write(rig.ring, RINGTAIL_FIRST_USER_TYPE, 0, words, sizeof words) < 0)
            continue;
    }
    return NULL;
}

TEST(records_from_another_thread_are_whole_at_every_wrap_position)
{
    pthread_t thread;
    uint64_t wrong = 0;
    assert_ok(ringtail_ring_create(RING_BYTES, &rig.ring, &rig.error));
    /* A LOST record would shift the positions, so the writer's patience must never run out. */
    fake.clock_stands_still = true;
    assert_int_equal(pthread_create(&thread, NULL, write_at_every_position, NULL), 0);
    for (uint64_t number = 0; number < WORDS; number++) {
        const void *bytes;
        size_t size;
        while ((size = ringtail_ring_peek(rig.ring, &bytes)) == 0)
            sched_yield();
        wrong += size != 65 * sizeof(uint64_t);
        for (size_t i = 1; i < size / 8; i++)
            wrong += ((const uint64_t *)bytes)[i] != (number << 8 | (i - 1));
        ringtail_ring_consume(rig.ring);
    }
    pthread_join(thread, NULL);
    assert_int_equal(wrong, 0);
}

struct drainer {
    int cpu;
    bool stop;
    uint64_t samples;
    uint64_t deltas;
    uint64_t wrong;
};

static int count_sample(const struct ringtail_record *record, void *context)
{
    struct drainer *drainer = context;
    drainer->wrong += record->cpu != drainer->cpu;
    if (record->kind == RINGTAIL_RECORD_SAMPLE) {
        drainer->samples++;
        drainer->deltas += record->sample->values->deltas[1];
    }
    return 0;
}

static void *drain_cpu(void *context)
{
    struct drainer *drainer = context;
    for (bool last = false; !last; sched_yield()) {
        last = __atomic_load_n(&drainer->stop, __ATOMIC_ACQUIRE);
        drainer->wrong +=
            ringtail_session_drain(rig.session, drainer->cpu, count_sample, drainer, NULL) < 0;
    }
    return NULL;
}

TEST(each_cpu_can_be_drained_by_its_own_thread_while_the_session_changes)
{
    const uint64_t produced = 4000;
    struct drainer drainers[2] = {{.cpu = 0}, {.cpu = 1}};
    pthread_t threads[2];
    uint64_t last_delivered[2] = {0};
    add_event(WHAT(.name = "{cpu-clock,page-faults}"));
    start_session(SESSION(.ring_bytes = 16384));
    for (int cpu = 0; cpu < 2; cpu++)
        assert_int_equal(pthread_create(&threads[cpu], NULL, drain_cpu, &drainers[cpu]), 0);
    for (uint64_t i = 0; i < produced; i++) {
        int cpu = (int)(i % 2);
        uint64_t faults = fake_find(PERF_COUNT_SW_PAGE_FAULTS, TARGET, cpu)->count += 3;
        if (fake_sample(clock_on(cpu), TARGET, 1 + i, i))
            last_delivered[cpu] = faults;
        if (i % 500 == 0) {
            assert_ok(ringtail_session_add_event(rig.session, WHAT(.name = "cs"), &rig.error));
            upkeep_later();
            session_stats();
        }
    }
    for (int cpu = 0; cpu < 2; cpu++) {
        __atomic_store_n(&drainers[cpu].stop, true, __ATOMIC_RELEASE);
        pthread_join(threads[cpu], NULL);
    }
    for (int cpu = 0; cpu < 2; cpu++) {
        assert_int_equal(drainers[cpu].wrong, 0);
        assert_int_equal(drainers[cpu].deltas, last_delivered[cpu]);
    }
    assert_int_equal(event_stats(0).samples, drainers[0].samples + drainers[1].samples);
    assert_int_equal(event_stats(0).samples + event_stats(0).lost, produced);
}

static void *write_to_session(void *context)
{
    struct writer *writer = context;
    for (uint64_t i = 0; i < writer->attempts; i++) {
        const uint64_t words[32] = {i};
        writer->refused += ringtail_session_write(rig.session, RINGTAIL_FIRST_USER_TYPE, 0, words,
                                                  sizeof words) < 0;
    }
    __atomic_store_n(&writer->done, true, __ATOMIC_RELEASE);
    return NULL;
}

/* The count of records so far, the number that the next must not be below, and how many were. */
struct sequence {
    uint64_t count;
    uint64_t least;
    uint64_t wrong;
};

static int follow_sequence(const struct ringtail_record *record, void *context)
{
    struct sequence *sequence = context;
    if (record->kind == RINGTAIL_RECORD_USER) {
        uint64_t number = *(const ringtail_word *)record->payload->bytes;
        sequence->wrong += number < sequence->least;
        sequence->least = number + 1;
        sequence->count++;
    }
    return 0;
}

TEST(another_thread_can_write_to_a_session_while_it_is_polled)
{
    struct writer writer = {.attempts = 5000};
    struct sequence sequence = {0};
    pthread_t thread;
    start_session(NULL);
    assert_int_equal(pthread_create(&thread, NULL, write_to_session, &writer), 0);
    while (!is_done(&writer)) {
        assert_ok(ringtail_session_poll(rig.session, 0, follow_sequence, &sequence, &rig.error));
        sched_yield();
    }
    pthread_join(thread, NULL);
    assert_ok(ringtail_session_stop(rig.session));
    assert_ok(ringtail_session_poll(rig.session, 0, follow_sequence, &sequence, &rig.error));
    assert_int_equal(sequence.wrong, 0);
    assert_int_equal(sequence.count + writer.refused, writer.attempts);
    assert_int_equal(session_stats().lost_written, writer.refused);
}
