/* Sessions on the real kernel, made to refuse what an older one does not have. */
#include "base/system.h"
#include "live/rig.h"

/* Bit 4 is PERF_FORMAT_LOST, which is newer than some systems' headers. */
#define FORMAT_LOST (UINT64_C(1) << 4)

/* The fallbacks that the kernel is to need. */
static uint32_t forced;

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker chooses these names. */
__typeof__(rt_system_perf_open) __real_rt_system_perf_open, __wrap_rt_system_perf_open;

int __wrap_rt_system_perf_open(struct perf_event_attr *attr, int pid, int cpu, int group_fd,
                               unsigned long flags)
{
    uint32_t needed = 0;
    if (attr && attr->inherit_thread)
        needed |= RINGTAIL_FALLBACK_FOLLOW_THREADS;
    if (attr && attr->build_id)
        needed |= RINGTAIL_FALLBACK_NO_BUILD_ID;
    if (attr && (attr->cgroup || (attr->sample_type & PERF_SAMPLE_CGROUP)))
        needed |= RINGTAIL_FALLBACK_NO_CGROUP_ID;
    if (attr && (attr->read_format & FORMAT_LOST))
        needed |= RINGTAIL_FALLBACK_NO_LOST_COUNT;
    if (attr && attr->inherit && (attr->sample_type & PERF_SAMPLE_READ))
        needed |= RINGTAIL_FALLBACK_NO_GROUP_VALUES;
    return needed & forced ? -EINVAL : __real_rt_system_perf_open(attr, pid, cpu, group_fd, flags);
}
/* NOLINTEND(bugprone-reserved-identifier) */

static struct puppet *start_following(void)
{
    forced = RINGTAIL_FALLBACK_FOLLOW_THREADS;
    struct puppet *puppet = puppet_start();
    add_event(MARKS, .side_band = RINGTAIL_SIDE_BAND_NAMES);
    start_session(ON(puppet), .inherit = RINGTAIL_INHERIT_THREADS);
    assert_true(session_stats().fallbacks & forced);
    assert_false(event_stats(0).attr->inherit);
    return puppet;
}

LIVE_TEST(without_threads_only_inheritance_new_threads_are_attached_and_children_are_not)
{
    struct puppet *puppet = start_following();
    struct puppet *child = puppet_child(puppet);
    struct puppet *thread = puppet_thread(puppet);
    ask(thread, take_name, 4);
    poll_until(is_attached(thread->tid));
    ask(thread, mark, 25);
    ask(child, mark, 100);
    finish();
    assert_int_equal(count_marks(0, thread->tid), 25);
    assert_int_equal(count_marks(0, ANY), 25);
    assert_non_null(find_name("name-4"));
}

LIVE_TEST(a_followed_thread_that_exits_gives_back_its_descriptors_and_keeps_its_count)
{
    struct puppet *puppet = start_following();
    struct puppet *thread = puppet_thread(puppet);
    poll_until(is_attached(thread->tid));
    size_t descriptors = count_descriptors(getpid(), "[perf_event]");
    ask(thread, mark, 60);
    puppet_exit(thread);
    poll_until(!is_attached(thread->tid));
    assert_true(count_descriptors(getpid(), "[perf_event]") < descriptors);
    finish();
    assert_int_equal(count_marks(0, thread->tid), 60);
    assert_int_equal(event_stats(0).count, event_stats(0).samples);
}

LIVE_TEST(a_thread_followed_during_a_pause_waits_for_the_resume)
{
    struct puppet *puppet = start_following();
    assert_int_equal(ringtail_session_pause(rig.session), 0);
    struct puppet *thread = puppet_thread(puppet);
    poll_until(is_attached(thread->tid));
    ask(thread, mark, 100);
    assert_int_equal(ringtail_session_resume(rig.session), 0);
    ask(thread, mark, 2);
    finish();
    assert_int_equal(count_marks(0, ANY), 2);
}

LIVE_TEST(a_fallback_that_is_turned_off_fails_the_set_up)
{
    forced = RINGTAIL_FALLBACK_FOLLOW_THREADS;
    add_event(MARKS);
    assert_int_equal(try_session(ON(puppet_start()), .inherit = RINGTAIL_INHERIT_THREADS,
                                 .no_fallbacks = forced),
                     -EINVAL);
}

LIVE_TEST(a_session_works_without_any_of_the_newer_features_and_says_so)
{
    forced = RINGTAIL_FALLBACK_NO_BUILD_ID | RINGTAIL_FALLBACK_NO_CGROUP_ID |
             RINGTAIL_FALLBACK_NO_LOST_COUNT | RINGTAIL_FALLBACK_NO_GROUP_VALUES;
    struct puppet *puppet = puppet_start();
    add_event(.name = "{page-faults,minor-faults}", .period = 1,
              .sample_fields = PERF_SAMPLE_ADDR | PERF_SAMPLE_CGROUP,
              .side_band = RINGTAIL_SIDE_BAND_MAPPINGS | RINGTAIL_SIDE_BAND_BUILD_IDS);
    start_session(ON(puppet));
    assert_int_equal(session_stats().fallbacks & ~(uint64_t)RINGTAIL_FALLBACK_USER_ONLY, forced);
    ask(puppet_thread(puppet), mark, 40);
    long code = ask(puppet, map_program, 0);
    finish();
    assert_int_equal(count_marks(0, ANY), 40);
    assert_null(first_mark(0)->sample->values);
    assert_true(event_stats(1).count >= 40);
    assert_true(find_mapping((uint64_t)code)->mapping->inode != 0);
}

LIVE_TEST(without_a_lost_count_the_loss_at_the_end_is_still_found)
{
    forced = RINGTAIL_FALLBACK_NO_LOST_COUNT;
    struct puppet *puppet = puppet_start();
    add_event(MARKS);
    start_session(ON(puppet), .inherit = RINGTAIL_INHERIT_NONE, .ring_bytes = 1);
    ask(puppet, mark, 10000);
    finish();
    const struct ringtail_event_stats stats = event_stats(0);
    assert_true(stats.lost > 0);
    assert_int_equal(stats.samples + stats.lost, stats.count);
    assert_int_equal(session_stats().lost, stats.lost);
}
