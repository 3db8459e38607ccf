/* Records that the kernel did not write: descriptions from /proc, and the caller's own. */
#include <sys/mman.h>

#include "live/rig.h"

#define DESCRIPTIONS (RINGTAIL_SIDE_BAND_NAMES | RINGTAIL_SIDE_BAND_MAPPINGS)
#define OWN_TYPE (RINGTAIL_FIRST_USER_TYPE + 5)

/* Every other page is code, so that no two merge. Gives the first one's address. */
static long map_many(long count)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *area = mmap(NULL, (2 * count + 1) * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (long i = 0; i < count; i++)
        mprotect(area + (2 * i + 1) * page, page, PROT_READ | PROT_EXEC);
    return (long)(area + page);
}

static int write_own(const void *payload, size_t size)
{
    return ringtail_session_write(rig.session, OWN_TYPE, 0, payload, size);
}

LIVE_TEST(what_ran_before_the_attach_is_described_before_any_sample)
{
    struct puppet *puppet = puppet_start();
    struct puppet *thread = puppet_thread(puppet);
    ask(thread, take_name, 2);
    long data = ask(puppet, map_anonymous, PROT_READ | PROT_WRITE);
    add_event(MARKS, .side_band = DESCRIPTIONS);
    start_session(ON(puppet));
    ask(thread, mark, 1);
    finish();
    const struct ringtail_record *name = find_name("name-2");
    assert_true(name && name->synthetic && name->pid == puppet->pid && name->tid == thread->tid);
    assert_non_null(find_mapping(first_mark(0)->sample->ip));
    assert_null(find_mapping((uint64_t)data));
    for (size_t i = 1; i < rig.record_count; i++) {
        assert_true(rig.records[i - 1]->synthetic || !rig.records[i]->synthetic);
        assert_int_equal(rig.records[i]->synthetic, rig.records[i]->cpu == RINGTAIL_NO_CPU);
    }
}

LIVE_TEST(a_synthetic_mapping_says_what_the_kernels_own_would)
{
    struct puppet *puppet = puppet_start();
    uint64_t early = (uint64_t)ask(puppet, map_program, 0);
    add_event(.name = "dummy", .side_band = RINGTAIL_SIDE_BAND_DATA_MAPPINGS);
    start_session(ON(puppet));
    uint64_t late = (uint64_t)ask(puppet, map_program, 0);
    finish();
    assert_true(find_mapping(early)->synthetic && !find_mapping(late)->synthetic);
    const struct ringtail_mapping *made = find_mapping(early)->mapping;
    const struct ringtail_mapping *real = find_mapping(late)->mapping;
    assert_string_equal(made->path, real->path);
    assert_int_equal(made->length, real->length);
    assert_int_equal(made->offset, real->offset);
    assert_int_equal(made->inode, real->inode);
    assert_int_equal(made->device_major, real->device_major);
    assert_int_equal(made->device_minor, real->device_minor);
    assert_int_equal(made->protection, real->protection);
    assert_false(find_mapping((uintptr_t)&rig)->mapping->executable);
}

LIVE_TEST(thousands_of_mappings_are_all_described_however_small_the_rings)
{
    struct puppet *puppet = puppet_start();
    uint64_t next = (uint64_t)ask(puppet, map_many, 10000);
    const uint64_t stride = 2 * (uint64_t)sysconf(_SC_PAGESIZE);
    const uint64_t end = next + 10000 * stride;
    add_event(.name = "dummy", .side_band = DESCRIPTIONS);
    start_session(ON(puppet), .ring_bytes = 1);
    finish();
    const struct ringtail_record *record;
    for (size_t at = 0; next < end && (record = next_record(RINGTAIL_RECORD_MAPPING, &at));)
        next += record->mapping->address == next ? stride : 0;
    assert_int_equal(next, end);
    assert_int_equal(session_stats().lost + session_stats().undescribed, 0);
}

LIVE_TEST(what_happened_in_a_gap_is_described_before_the_samples_after_it)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(MARKS, .side_band = DESCRIPTIONS);
    start_session(ON(puppet), .ring_bytes = 64 * KIB, .order_margin_ns = 1);
    ask(puppet, mark, 3000);
    uint64_t code = (uint64_t)ask(puppet, map_program, 0);
    struct puppet *child = puppet_child(puppet);
    ask(child, take_name, 6);
    poll_once(0);
    assert_null(find_mapping(code));
    forget_records();
    ask(puppet, mark, 1);
    finish();
    const struct ringtail_record *mapping = find_mapping(code);
    const struct ringtail_record *name = find_name("name-6");
    assert_true(mapping && mapping->synthetic && name && name->pid == child->pid);
    size_t at = 0;
    assert_non_null(next_mark(&at));
    assert_null(next_record(RINGTAIL_RECORD_MAPPING, &at));
}

LIVE_TEST(a_gap_that_took_only_samples_needs_no_description)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, pin, allowed_cpu(0));
    add_event(MARKS, .side_band = DESCRIPTIONS);
    start_session(ON(puppet), .ring_bytes = 64 * KIB, .order_margin_ns = 1);
    require_no_fallback(RINGTAIL_FALLBACK_NO_LOST_COUNT);
    ask(puppet, mark, 3000);
    poll_once(0);
    forget_records();
    ask(puppet, mark, 1);
    finish();
    assert_int_equal(count_records(RINGTAIL_RECORD_LOST, ANY), 1);
    assert_int_equal(count_records(RINGTAIL_RECORD_MAPPING, ANY), 0);
}

LIVE_TEST(the_callers_records_take_their_place_in_time_among_the_kernels)
{
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet));
    for (int i = 0; i < 50; i++) {
        uint64_t number = (uint64_t)ask(puppet, mark, 1);
        assert_int_equal(write_own(&number, sizeof number), 0);
    }
    finish();
    long last_mark = -1;
    for (size_t i = 0; i < rig.record_count; i++) {
        const struct ringtail_record *record = rig.records[i];
        if (is_mark_sample(record))
            last_mark = mark_number(record->sample->address);
        if (record->kind != RINGTAIL_RECORD_USER)
            continue;
        assert_int_equal(record->type, OWN_TYPE);
        assert_int_equal(record->payload->size, 8);
        assert_int_equal(*(const ringtail_word *)record->payload->bytes, last_mark);
    }
    assert_int_equal(count_records(RINGTAIL_RECORD_USER, gettid()), 50);
}

LIVE_TEST(the_caller_can_write_a_record_of_the_kernels_kind_but_no_sample)
{
    const struct {
        int32_t pid;
        int32_t tid;
        char name[8];
    } named = {12, 13, "fiber"};
    start_session(ON(puppet_start()));
    assert_int_equal(ringtail_session_write(rig.session, PERF_RECORD_COMM, 0, &named, 16), 0);
    assert_int_equal(ringtail_session_write(rig.session, PERF_RECORD_SAMPLE, 0, &named, 16),
                     -EINVAL);
    finish();
    assert_string_equal(first_record(RINGTAIL_RECORD_NAME, 13)->name->text, "fiber");
    assert_int_equal(write_own("late", 4), -EPIPE);
}

LIVE_TEST(the_callers_records_that_do_not_fit_are_counted_and_their_gap_marked)
{
    static const char large[64 * KIB];
    start_session(ON(puppet_start()), .order_margin_ns = 1);
    assert_int_equal(write_own(large, sizeof large), -EMSGSIZE);
    size_t written = 0;
    int result;
    while ((result = write_own(large, 1000)) == 0)
        written++;
    assert_int_equal(result, -ENOBUFS);
    poll_until(count_records(RINGTAIL_RECORD_USER, ANY) == written);
    assert_int_equal(write_own(large, 8), 0);
    finish();
    assert_int_equal(count_records(RINGTAIL_RECORD_USER, ANY), written + 1);
    assert_int_equal(count_records(RINGTAIL_RECORD_LOST, ANY), 2);
    assert_int_equal(session_stats().lost_written, 2);
    assert_int_equal(session_stats().lost, 2);
}
