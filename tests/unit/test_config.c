/* The list of events that separate pieces of code build up. */
#include "harness.h"

static struct ringtail_event_options entry(size_t index)
{
    struct ringtail_event_options options = {.size = sizeof options};
    assert_ok(ringtail_config_get(rig.config, index, &options));
    return options;
}

TEST(an_entry_is_a_copy_of_its_options_and_all_they_point_to)
{
    char name[] = "faults";
    char filter[] = "fd == 1";
    struct perf_event_attr attr = {.size = sizeof attr, .sample_max_stack = 5};
    add_event(WHAT(.name = name, .filter = filter, .attr = &attr, .context = &rig));
    name[0] = filter[0] = '\0';
    attr.sample_max_stack = 0;
    assert_string_equal(entry(0).name, "faults");
    assert_string_equal(entry(0).filter, "fd == 1");
    assert_int_equal(entry(0).attr->sample_max_stack, 5);
    assert_ptr_equal(entry(0).context, &rig);
}

TEST(other_code_can_read_an_entry_change_it_and_put_it_back)
{
    assert_int_equal(add_event(WHAT(.name = "cpu-clock", .frequency = 49)), 0);
    assert_int_equal(add_event(WHAT(.name = "faults", .flags = RINGTAIL_EVENT_NO_STACK)), 1);
    for (size_t i = 0; i < ringtail_config_count(rig.config); i++) {
        struct ringtail_event_options options = entry(i);
        options.user_stack_size = 512;
        assert_ok(ringtail_config_set(rig.config, i, &options, &rig.error));
    }
    assert_ok(try_session(NULL));
    ringtail_config_free(RT_TAKE(rig.config));
    assert_string_equal(event_stats(0).name, "cpu-clock");
    assert_int_equal(event_stats(0).attr->sample_freq, 49);
    assert_int_equal(event_stats(0).attr->sample_stack_user, 512);
    assert_int_equal(event_stats(1).attr->sample_stack_user, 0);
}

TEST(followers_take_only_the_excluded_levels)
{
    add_event(WHAT(.name = "{cpu-clock,faults}", .period = 5, .user_stack_size = 8,
                   .flags = RINGTAIL_EVENT_NO_KERNEL | RINGTAIL_EVENT_CALLCHAIN));
    assert_int_equal(entry(1).flags, RINGTAIL_EVENT_FOLLOWER | RINGTAIL_EVENT_NO_KERNEL);
    assert_int_equal(entry(1).period | entry(1).user_stack_size, 0);
}

TEST(a_failed_add_or_set_changes_nothing)
{
    add_event(WHAT(.name = "faults"));
    assert_fails(ringtail_config_add(rig.config, WHAT(.name = "cs,nonsense"), &rig.error), ENOENT,
                 "nonsense");
    assert_fails(
        ringtail_config_set(rig.config, 0, WHAT(.flags = RINGTAIL_EVENT_FOLLOWER), &rig.error),
        EINVAL, "no leader");
    assert_fails(ringtail_config_set(rig.config, 1, NULL, &rig.error), ERANGE, "no event 1");
    assert_int_equal(ringtail_config_get(rig.config, 1, WHAT(0)), -ERANGE);
    assert_int_equal(ringtail_config_count(rig.config), 1);
    assert_string_equal(entry(0).name, "faults");
}

TEST(an_entry_cannot_be_set_to_several_events)
{
    add_event(NULL);
    assert_fails(ringtail_config_set(rig.config, 0, WHAT(.name = "cs,faults"), &rig.error), EINVAL,
                 "more than one event");
    assert_ok(ringtail_config_set(rig.config, 0, WHAT(.name = " {faults}:u"), &rig.error));
    assert_string_equal(entry(0).name, "faults:u");
}
