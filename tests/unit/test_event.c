/* One event or group without a session. */
#include "harness.h"

static void close_event(struct ringtail_event **event)
{
    ringtail_event_close(*event);
}

static struct ringtail_count read_count(struct ringtail_event *event)
{
    struct ringtail_count count = {.size = sizeof count};
    assert_ok(ringtail_event_read(event, &count));
    return count;
}

static uint64_t value_in_group(size_t index)
{
    const struct ringtail_values *values;
    struct ringtail_count count = {.size = sizeof count};
    assert_ok(ringtail_event_read_group(rig.event, &values));
    assert_ok(ringtail_values_get(values, index, &count));
    return count.value;
}

TEST(an_event_tells_its_descriptor_its_id_and_the_attr_that_was_used)
{
    assert_ok(try_open_at(WHAT(.name = "faults", .period = 3), TARGET, 1, NULL));
    const struct fake_event *event = fake_find(PERF_COUNT_SW_PAGE_FAULTS, TARGET, 1);
    const struct ringtail_event_info *info = ringtail_event_info(rig.event);
    assert_string_equal(info->name, "faults");
    assert_int_equal(info->fd, event->fd);
    assert_int_equal(info->id, event->id);
    /* Its size leaves out the zero tail, so that a copy in an older struct is whole. */
    struct perf_event_attr used = event->attr;
    used.size = PERF_ATTR_SIZE_VER5;
    assert_memory_equal(info->attr, &used, sizeof used);
}

TEST(a_count_comes_with_its_times_and_is_scaled_when_multiplexed)
{
    struct fake_event *event = open_with(NULL, NULL);
    fake_advance(1000);
    assert_ok(ringtail_event_enable(rig.event));
    fake_advance(400);
    assert_ok(ringtail_event_disable(rig.event));
    fake_advance(1000);
    event->count = 50;
    assert_int_equal(read_count(rig.event).enabled_ns, 400);
    assert_int_equal(read_count(rig.event).scaled, 50);
    event->running_ns = 100;
    assert_int_equal(read_count(rig.event).value, 50);
    assert_int_equal(read_count(rig.event).scaled, 200);
}

TEST(an_inherited_event_is_enabled_and_disabled_twice)
{
    const struct fake_event *event = open_with(NULL, HOW(.inherit = RINGTAIL_INHERIT_ALL));
    assert_ok(ringtail_event_enable(rig.event));
    assert_ok(ringtail_event_disable(rig.event));
    assert_true(event->enables == 2 && event->disables == 2);
}

TEST(a_group_in_braces_samples_by_its_leader_and_is_read_and_reset_as_one)
{
    struct fake_event *leader = open_with(WHAT(.name = "{cpu-clock,faults}:D", .period = 9), NULL);
    struct fake_event *follower = fake_find(PERF_COUNT_SW_PAGE_FAULTS, 0, -1);
    assert_ptr_equal(follower->leader, leader);
    assert_true(leader->attr.sample_type & PERF_SAMPLE_READ);
    assert_true(leader->attr.pinned && !leader->enabled);
    assert_true(follower->enabled && follower->attr.sample_period == 0);
    leader->count = 5;
    follower->count = 7;
    assert_true(value_in_group(0) == 5 && value_in_group(1) == 7);
    assert_ok(ringtail_event_reset(rig.event));
    assert_true(value_in_group(0) == 0 && value_in_group(1) == 0);
}

TEST(an_event_that_joins_a_leader_reads_and_resets_its_own_count)
{
    RT_SCOPED(close_event) struct ringtail_event *follower = NULL;
    open_with(NULL, NULL)->count = 5;
    assert_ok(ringtail_event_open(WHAT(.name = "faults"), 0, -1, HOW(.leader = rig.event),
                                  &follower, &rig.error));
    fake_find(PERF_COUNT_SW_PAGE_FAULTS, 0, -1)->count = 7;
    assert_int_equal(read_count(follower).value, 7);
    assert_int_equal(value_in_group(1), 7);
    assert_ok(ringtail_event_reset(follower));
    assert_true(value_in_group(0) == 5 && value_in_group(1) == 0);

    struct ringtail_event *third;
    assert_fails(ringtail_event_open(NULL, 0, -1, HOW(.leader = follower), &third, &rig.error),
                 EINVAL, "cannot lead");
}

TEST(an_inherited_sampler_keeps_its_lost_count_readable_unless_it_is_opened_to_lead)
{
    struct ringtail_event *follower;
    const struct ringtail_open_options *inherited = HOW(.inherit = RINGTAIL_INHERIT_ALL);
    assert_false(open_with(WHAT(.period = 1), inherited)->attr.read_format & PERF_FORMAT_GROUP);
    assert_fails(ringtail_event_open(NULL, 0, -1, HOW(.leader = rig.event), &follower, &rig.error),
                 EINVAL, "not opened to lead");
    assert_true(open_with(WHAT(.period = 1, .sample_fields = PERF_SAMPLE_READ), inherited)
                    ->attr.read_format &
                PERF_FORMAT_GROUP);
}

TEST(a_group_larger_than_the_first_buffer_is_read_whole)
{
    char name[256] = "{cpu-clock";
    char *end = name + strlen(name);
    for (int i = 0; i < 30; i++)
        end = stpcpy(end, ",faults");
    stpcpy(end, "}");
    open_with(WHAT(.name = name), NULL);
    fake.events.items[30].count = 99;
    assert_int_equal(value_in_group(30), 99);
}

TEST(several_events_without_braces_need_a_session)
{
    assert_fails(try_open(WHAT(.name = "cs,faults")), EINVAL, "more than one event");
}

TEST(a_group_whose_follower_is_refused_leaves_nothing_open)
{
    assert_fails(try_open(WHAT(.name = "{cpu-clock,faults,instructions}")), ENOENT, "instructions");
    assert_null(rig.event);
    assert_int_equal(fake_open_count(), 0);
}

TEST(an_event_is_redirected_to_a_mapped_ring_on_its_own_cpu)
{
    RT_SCOPED(close_event) struct ringtail_event *near = NULL;
    RT_SCOPED(close_event) struct ringtail_event *far = NULL;
    assert_ok(try_open_at(NULL, 0, 0, NULL));
    assert_ok(ringtail_event_open(WHAT(.name = "faults"), 0, 0, NULL, &near, &rig.error));
    assert_ok(ringtail_event_open(WHAT(.name = "faults"), 0, 1, NULL, &far, &rig.error));
    assert_fails(ringtail_event_redirect(near, rig.event, &rig.error), EINVAL, "ring of cpu-clock");
    assert_contains(rig.error.remedy, "Map the owner's ring first");
    assert_ok(ringtail_event_map(rig.event, 0, &rig.ring, &rig.error));
    assert_ok(ringtail_event_redirect(near, rig.event, &rig.error));
    assert_ptr_equal(fake_find(PERF_COUNT_SW_PAGE_FAULTS, 0, 0)->output,
                     fake_find(PERF_COUNT_SW_CPU_CLOCK, 0, 0));
    assert_fails(ringtail_event_redirect(far, rig.event, &rig.error), EXDEV, "on CPU 1");
}
