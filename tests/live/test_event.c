/* One event without a session, and the kernel's rings. */
#include <fcntl.h>
#include <poll.h>

#include "live/rig.h"

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void release_decoder(void *decoder)
{
    ringtail_decoder_free(decoder);
}

static struct ringtail_decoder *decoder_for(struct ringtail_event *first,
                                            struct ringtail_event *second)
{
    struct ringtail_decoder *decoder;
    assert_int_equal(ringtail_decoder_create(&decoder), 0);
    defer(release_decoder, decoder);
    struct ringtail_event *events[] = {first, second, NULL};
    for (size_t i = 0; events[i]; i++) {
        const struct ringtail_event_info *info = ringtail_event_info(events[i]);
        assert_ok(ringtail_decoder_add(decoder, info->attr, &info->id, 1, &rig.error));
    }
    return decoder;
}

static void keep_ring(struct ringtail_ring *ring, struct ringtail_decoder *decoder)
{
    const void *bytes;
    for (size_t size; (size = ringtail_ring_peek(ring, &bytes)); ringtail_ring_consume(ring)) {
        const struct ringtail_record *record;
        assert_ok(ringtail_decoder_decode(decoder, bytes, size, &record, &rig.error));
        assert_int_equal(keep(record, NULL), 0);
    }
}

static uint64_t size_of(const struct ringtail_ring *ring)
{
    struct ringtail_ring_stats stats = {.size = sizeof stats};
    assert_int_equal(ringtail_ring_stats(ring, &stats), 0);
    assert_int_equal(stats.malformed, 0);
    return stats.bytes;
}

/* The kept marks are consecutive, and end with `last`. */
static void assert_marks_lead_to(long last)
{
    long expected = last - (long)count_marks(ANY, ANY);
    const struct ringtail_record *record;
    for (size_t at = 0; (record = next_mark(&at));)
        assert_int_equal(mark_number(record->sample->address), ++expected);
}

static bool is_readable(struct ringtail_event *event, int timeout_ms)
{
    struct pollfd fd = {.fd = ringtail_event_info(event)->fd, .events = POLLIN};
    return poll(&fd, 1, timeout_ms) == 1 && (fd.revents & POLLIN);
}

LIVE_TEST(an_event_tells_its_descriptor_id_and_attributes)
{
    struct ringtail_event *event = open_event(EVENT(.name = "faults:u", .period = 7), 0, -1, NULL);
    const struct ringtail_event_info *info = ringtail_event_info(event);
    assert_string_equal(info->name, "faults:u");
    assert_int_equal(fcntl(info->fd, F_GETFD), FD_CLOEXEC);
    assert_int_equal(info->id, count_of(event).id);
    assert_int_equal(info->attr->sample_period, 7);
    assert_true(info->attr->exclude_kernel && !info->attr->exclude_user && !info->attr->inherit);
    assert_int_equal(info->attr->clockid, CLOCK_MONOTONIC);
}

LIVE_TEST(records_that_wrap_around_the_ring_come_whole_and_in_order)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, mark, 1);
    struct ringtail_event *event = open_event(EVENT(MARKS), puppet->pid, -1, NULL);
    struct ringtail_ring *ring = map_ring(event, 1);
    struct ringtail_decoder *decoder = decoder_for(event, NULL);
    assert_int_equal(ringtail_event_enable(event), 0);
    long last = 0;
    for (int round = 0; round < 200; round++) {
        last = ask(puppet, mark, 15);
        keep_ring(ring, decoder);
    }
    assert_int_equal(count_marks(0, puppet->tid), 3000);
    assert_true(3000 * first_mark(0)->size > 2 * size_of(ring));
    assert_marks_lead_to(last);
}

LIVE_TEST(a_peeked_record_is_not_overwritten_until_it_is_consumed)
{
    struct puppet *puppet = puppet_start();
    struct ringtail_event *event = open_event(EVENT(MARKS), puppet->pid, -1, NULL);
    struct ringtail_ring *ring = map_ring(event, 1);
    assert_int_equal(ringtail_event_enable(event), 0);
    ask(puppet, mark, 1);
    const void *bytes;
    char copy[128];
    size_t size = ringtail_ring_peek(ring, &bytes);
    assert_in_range(size, 8, sizeof copy);
    memcpy(copy, bytes, size);
    ask(puppet, mark, 5000);
    assert_memory_equal(bytes, copy, size);
    assert_int_equal(ringtail_ring_peek(ring, &bytes), size);
    assert_memory_equal(bytes, copy, size);
}

LIVE_TEST(a_ring_rounds_up_to_a_power_of_two_of_pages)
{
    const size_t page = page_size();
    const size_t sizes[][2] = {
        {1, page}, {page + 1, 2 * page}, {5 * page, 8 * page}, {0, 32 * page}};
    for (size_t i = 0; i < COUNT(sizes); i++)
        assert_int_equal(size_of(map_ring(open_event(EVENT(MARKS), 0, -1, NULL), sizes[i][0])),
                         sizes[i][1]);
}

LIVE_TEST(the_default_ring_holds_32_of_the_largest_samples)
{
    struct ringtail_event *event = open_event(EVENT(MARKS, .user_stack_size = 65528), 0, -1, NULL);
    struct ringtail_ring *ring = map_ring(event, 0);
    assert_int_equal(size_of(ring), 2048 * KIB);
    assert_int_equal(ringtail_event_enable(event), 0);
    mark(40);
    assert_int_equal(ringtail_event_disable(event), 0);
    keep_ring(ring, decoder_for(event, NULL));
    assert_int_equal(count_records(RINGTAIL_RECORD_SAMPLE, ANY), 32);
}

LIVE_TEST(a_ring_too_small_or_too_large_is_refused)
{
    struct ringtail_event *event = open_event(EVENT(MARKS, .user_stack_size = 65528), 0, -1, NULL);
    struct ringtail_ring *ring;
    assert_int_equal(ringtail_event_map(event, SIZE_MAX, &ring, &rig.error), -EOVERFLOW);
    assert_null(ring);
    if (page_size() < 64 * KIB) {
        assert_int_equal(ringtail_event_map(event, 1, &ring, &rig.error), -EINVAL);
        assert_contains(rig.error.cause, "cannot hold one sample");
    }
}

LIVE_TEST(the_reader_is_woken_at_half_the_ring_unless_it_chooses)
{
    struct puppet *puppet = puppet_start();
    ask(puppet, mark, 1);
    struct ringtail_event *usual = open_event(EVENT(MARKS), puppet->pid, -1, NULL);
    struct ringtail_event *eager =
        open_event(EVENT(MARKS), puppet->pid, -1, HOW(.wakeup_bytes = 1024));
    map_ring(usual, 64 * KIB);
    map_ring(eager, 64 * KIB);
    assert_false(is_readable(eager, 0));
    assert_int_equal(ringtail_event_enable(usual) | ringtail_event_enable(eager), 0);
    /* Each sample takes 48 bytes. */
    ask(puppet, mark, 400);
    assert_true(is_readable(eager, PATIENCE_MS));
    assert_false(is_readable(usual, 0));
    ask(puppet, mark, 400);
    assert_true(is_readable(usual, PATIENCE_MS));
}

LIVE_TEST(a_wake_up_mark_that_could_never_be_passed_is_refused)
{
    struct ringtail_event *event = open_event(EVENT(MARKS), 0, -1, HOW(.wakeup_bytes = 65535));
    struct ringtail_ring *ring;
    assert_int_equal(ringtail_event_map(event, 65536, &ring, &rig.error), -EINVAL);
    assert_contains(rig.error.cause, "65535");
    assert_contains(rig.error.cause, "65536");
}

LIVE_TEST(a_redirected_event_shares_its_owners_ring)
{
    struct puppet *puppet = puppet_start();
    int cpu = allowed_cpu(0);
    ask(puppet, pin, cpu);
    struct ringtail_event *owner = open_event(EVENT(MARKS), 0, cpu, NULL);
    struct ringtail_event *guest = open_event(EVENT(MARKS), puppet->pid, cpu, NULL);
    assert_int_equal(ringtail_event_redirect(guest, owner, &rig.error), -EINVAL);
    assert_contains(rig.error.remedy, "Map the owner's ring first");
    struct ringtail_ring *ring = map_ring(owner, 0);
    assert_ok(ringtail_event_redirect(guest, owner, &rig.error));
    assert_int_equal(pin(cpu), 0);
    assert_int_equal(ringtail_event_enable(owner) | ringtail_event_enable(guest), 0);
    mark(20);
    ask(puppet, mark, 30);
    assert_int_equal(ringtail_event_disable(owner), 0);
    keep_ring(ring, decoder_for(owner, guest));
    assert_int_equal(count_marks(0, gettid()), 20);
    assert_int_equal(count_marks(1, puppet->tid), 30);
}

LIVE_TEST(redirecting_across_cpus_is_an_error)
{
    require_two_cpus();
    struct ringtail_event *owner = open_event(EVENT(MARKS), 0, allowed_cpu(0), NULL);
    struct ringtail_event *guest = open_event(EVENT(MARKS), 0, allowed_cpu(1), NULL);
    map_ring(owner, 0);
    assert_int_equal(ringtail_event_redirect(guest, owner, &rig.error), -EXDEV);
}

LIVE_TEST(a_filter_can_be_set_once_after_opening)
{
    require_event(SEEK_EVENT);
    struct ringtail_event *event = open_event(EVENT(SEEKS, .period = 1), 0, -1, NULL);
    struct ringtail_ring *ring = map_ring(event, 0);
    assert_int_equal(ringtail_event_filter(event, "colour == 3", &rig.error), -EINVAL);
    assert_ok(ringtail_event_filter(event, "fd == 70001 && offset < 12", &rig.error));
    assert_int_equal(ringtail_event_filter(event, "fd == 70002", &rig.error), -EEXIST);
    assert_int_equal(ringtail_event_enable(event), 0);
    seek_both(30);
    keep_ring(ring, decoder_for(event, NULL));
    assert_int_equal(rig.record_count, 12);
    assert_int_equal(count_of(event).value, 12);
}

LIVE_TEST(an_overwrite_ring_offers_its_newest_records_once_at_each_pause)
{
    struct puppet *puppet = puppet_start();
    struct ringtail_event *event =
        open_event(EVENT(MARKS), puppet->pid, -1, HOW(.flags = RINGTAIL_OPEN_OVERWRITE));
    struct ringtail_ring *ring = map_ring(event, 64 * KIB);
    struct ringtail_decoder *decoder = decoder_for(event, NULL);
    assert_int_equal(ringtail_event_enable(event), 0);
    long last = ask(puppet, mark, 5000);
    keep_ring(ring, decoder);
    assert_int_equal(rig.record_count, 0);

    assert_int_equal(ringtail_ring_pause(ring), 0);
    keep_ring(ring, decoder);
    assert_int_equal(rig.record_count, size_of(ring) / first_mark(0)->size);
    assert_marks_lead_to(last);

    forget_records();
    assert_int_equal(ringtail_ring_resume(ring), 0);
    last = ask(puppet, mark, 10);
    assert_int_equal(ringtail_ring_pause(ring), 0);
    keep_ring(ring, decoder);
    assert_int_equal(count_marks(0, ANY), 10);
    assert_marks_lead_to(last);
}

LIVE_TEST(what_a_paused_ring_turns_away_is_reported_as_lost)
{
    struct puppet *puppet = puppet_start();
    struct ringtail_event *event = open_event(EVENT(MARKS), puppet->pid, -1, NULL);
    struct ringtail_ring *ring = map_ring(event, 0);
    assert_int_equal(ringtail_ring_pause(ring), 0);
    assert_int_equal(ringtail_event_enable(event), 0);
    ask(puppet, mark, 70);
    assert_int_equal(ringtail_ring_resume(ring), 0);
    ask(puppet, mark, 5);
    assert_int_equal(ringtail_event_disable(event), 0);
    keep_ring(ring, decoder_for(event, NULL));
    assert_int_equal(count_marks(0, ANY), 5);
    assert_int_equal(first_record(RINGTAIL_RECORD_LOST, ANY)->lost->count +
                         count_records(RINGTAIL_RECORD_SAMPLE, ANY),
                     count_of(event).value);
}

LIVE_TEST(an_inherited_event_has_a_ring_only_on_one_cpu)
{
    struct ringtail_event *event =
        open_event(EVENT(MARKS), 0, -1, HOW(.inherit = RINGTAIL_INHERIT_ALL));
    struct ringtail_ring *ring;
    assert_int_equal(ringtail_event_map(event, 0, &ring, &rig.error), -EINVAL);
    assert_contains(rig.error.cause, "inherited");
}

LIVE_TEST(an_event_can_start_at_its_targets_exec)
{
    struct puppet *puppet = puppet_start();
    struct ringtail_event *event = open_event(EVENT(.name = "page-faults"), puppet->pid, -1,
                                              HOW(.flags = RINGTAIL_OPEN_ENABLE_AT_EXEC));
    ask(puppet, mark, 10);
    assert_int_equal(count_of(event).value, 0);
    puppet_exec(puppet);
    assert_true(count_of(event).value > 0);
}
