/* Structs that start with their size, as older and newer callers pass them. */
#include "base/sized.h"
#include "harness.h"

#define NEWER(type)      \
    struct {             \
        type known;      \
        uint64_t future; \
    }

TEST(null_and_all_zero_options_mean_the_defaults)
{
    assert_ok(try_open_at(NULL, 0, -1, NULL));
    assert_string_equal(ringtail_event_info(rig.event)->name, "cpu-clock");
    assert_ok(try_open_at(WHAT(0), 0, -1, HOW(0)));
    assert_string_equal(ringtail_event_info(rig.event)->name, "cpu-clock");
}

TEST(a_newer_field_is_accepted_as_zero_and_refused_otherwise)
{
    NEWER(struct ringtail_event_options) what = {.known.size = sizeof what};
    NEWER(struct ringtail_open_options) how = {.known.size = sizeof how};
    NEWER(struct ringtail_session_options)
    options = {{.size = sizeof options, .flags = RINGTAIL_SESSION_MACHINE}};
    assert_ok(try_open_at(&what.known, 0, -1, &how.known));
    add_event(&what.known);
    assert_ok(ringtail_session_open(NULL, &options.known, &rig.session, &rig.error));
    close_session();

    what.future = how.future = options.future = UINT64_C(1) << 63;
    assert_fails(try_open(&what.known), E2BIG, "newer than");
    assert_fails(try_open_at(NULL, 0, -1, &how.known), E2BIG, "newer than");
    assert_fails(ringtail_config_add(rig.config, &what.known, &rig.error), E2BIG, "newer than");
    assert_fails(ringtail_session_open(NULL, &options.known, &rig.session, &rig.error), E2BIG,
                 "newer than");
}

TEST(unknown_flags_are_refused_as_newer)
{
    assert_fails(try_open(WHAT(.flags = 1u << 30)), E2BIG, "0x40000000");
    assert_fails(try_open(WHAT(.side_band = 1u << 30)), E2BIG, "side_band");
    assert_fails(try_open_at(NULL, 0, -1, HOW(.flags = RINGTAIL_SESSION_MACHINE)), E2BIG, "flags");
    assert_fails(try_session(SESSION(.flags = 1u << 30)), E2BIG, "flags");
}

TEST(a_size_that_no_release_had_is_refused)
{
    assert_fails(try_open(WHAT(.size = 16)), EINVAL, "16 bytes");
    assert_fails(try_open(WHAT(.size = SIZE_MAX)), EINVAL, "size");
    open_with(NULL, NULL);
    assert_int_equal(ringtail_event_read(rig.event, &(struct ringtail_count){.size = 16}), -EINVAL);
}

TEST(a_newer_result_has_its_unknown_part_zeroed_and_keeps_its_size)
{
    NEWER(struct ringtail_count) count = {.known.size = sizeof count, .future = 99};
    open_with(NULL, NULL)->count = 5;
    assert_ok(ringtail_event_read(rig.event, &count.known));
    assert_int_equal(count.known.value, 5);
    assert_int_equal(count.known.size, sizeof count);
    assert_int_equal(count.future, 0);
}

TEST(a_caller_built_against_the_first_release_is_not_read_or_written_past_its_struct)
{
    struct grown {
        size_t size;
        uint64_t first;
        uint64_t added;
    };
    const size_t sizes[] = {0, offsetof(struct grown, added)};
    for (size_t i = 0; i < RT_COUNT(sizes); i++) {
        struct grown theirs = {sizes[i], 1, 99};
        struct grown ours;
        assert_ok(rt_options_import(&ours, &theirs, first, &rig.error));
        assert_true(ours.first == 1 && ours.added == 0);
        ours = (struct grown){.first = 2, .added = 3};
        assert_ok(rt_result_export(&theirs, &ours, first));
        assert_true(theirs.first == 2 && theirs.added == 99);
    }
}

TEST(a_raw_attr_of_any_size_passes_unless_its_far_tail_is_used)
{
    union {
        struct perf_event_attr attr;
        uint64_t words[64];
    } raw = {.words = {0}};
    raw.attr.type = PERF_TYPE_SOFTWARE;
    raw.words[20] = 7;
    assert_int_equal(open_with(WHAT(.attr = &raw.attr), NULL)->attr_words[20], 0);
    raw.attr.size = sizeof raw;
    assert_int_equal(open_with(WHAT(.attr = &raw.attr), NULL)->attr_words[20], 7);
    raw.words[63] = 1;
    assert_fails(try_open(WHAT(.attr = &raw.attr)), E2BIG, "perf_event_attr");
    raw.attr.size = 8;
    assert_fails(try_open(WHAT(.attr = &raw.attr)), EINVAL, "8 bytes");
}

TEST(the_error_is_optional_and_is_written_only_on_failure)
{
    assert_int_equal(ringtail_event_open(WHAT(.name = "cycles:k"), -1, 0, HOW(.no_fallbacks = ~0u),
                                         &rig.event, NULL),
                     -ENOENT);
    const struct ringtail_error untouched = {.code = 1, .cause = "old", .remedy = "old"};
    rig.error = untouched;
    fake.lockable = 100000;
    fake_set_privileges(2, 0);
    add_event(WHAT(.name = "cycles"));
    start_session(NULL);
    assert_int_equal(rig.error.code, untouched.code);
    assert_string_equal(rig.error.cause, untouched.cause);
}
