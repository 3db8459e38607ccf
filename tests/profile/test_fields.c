/* Formats and payloads that the running kernel may not have. */
#include "support/test.h"

#include <stdio.h>

#include "base/macros.h"
#include "tracepoint/fields.h"

#define FIELD(declaration, offset, size, sign) \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:" #sign ";\n"

static void parse(const char *system, const char *declarations, const char *print_format,
                  rt_fields *fields)
{
    char format[1024];
    snprintf(format, sizeof format, "name: test\nID: 7\nformat:\n%s\n%s\nprint fmt: %s",
             FIELD("unsigned short common_type", 0, 2, 0), declarations, print_format);
    assert_int_equal(rt_fields_parse(system, format, fields), 0);
}

static struct rt_field_value value_of(const struct rt_field *field, const void *payload,
                                      size_t size)
{
    struct rt_field_value value = {0};
    assert_true(rt_field_read(field, payload, size, &value));
    return value;
}

static void check_number(const char *system, const char *declaration, uint64_t word,
                         int64_t expected)
{
    RT_SCOPED(rt_fields_free) rt_fields fields = {0};
    parse(system, declaration, "\"\"", &fields);
    assert_int_equal(fields.count, 1);
    const uint64_t payload[] = {0, word};
    const struct rt_field_value value = value_of(fields.items, payload, sizeof payload);
    assert_int_equal(value.count, 1);
    assert_int_equal(rt_field_number(fields.items, value, 0), expected);
}

static void numbers_have_their_sign_and_width(void **state)
{
    (void)state;
    check_number("sched", FIELD("s8 x", 8, 1, 1), UINT64_MAX, -1);
    check_number("sched", FIELD("short x", 8, 2, 1), UINT64_MAX, -1);
    check_number("sched", FIELD("u16 x", 8, 2, 0), UINT64_MAX, 0xffff);
    check_number("sched", FIELD("u32 x", 8, 4, 0), UINT64_MAX, 0xffffffff);
    check_number("sched", FIELD("long x", 8, 8, 1), (uint64_t)INT64_MIN, INT64_MIN);
}

static void system_call_arguments_follow_their_types(void **state)
{
    (void)state;
    check_number("syscalls", FIELD("int x", 8, 8, 0), 0x77ffffff9c, -100);
    check_number("syscalls", FIELD("const clockid_t x", 8, 8, 0), 0xfffffffa, -6);
    check_number("syscalls", FIELD("umode_t x", 8, 8, 0), 0x7701ff, 0x1ff);
    check_number("syscalls", FIELD("int * x", 8, 8, 0), 0x77ffffff9c, 0x77ffffff9c);
    check_number("syscalls", FIELD("newer_t x", 8, 8, 0), 0x77ffffff9c, 0x77ffffff9c);
}

static void arrays_are_told_from_strings(void **state)
{
    (void)state;
    RT_SCOPED(rt_fields_free) rt_fields fields = {0};
    parse("net",
          FIELD("char full[4]", 8, 4, 0) FIELD("__u8 address[4]", 12, 4, 0)
              FIELD("short pair[2]", 16, 4, 1) FIELD("opaque_t wide[2]", 8, 8, 0)
                  FIELD("struct odd blob", 8, 3, 0) FIELD("char rest[]", 10, 0, 0),
          "\"\"", &fields);
    const uint8_t payload[20] = {[8] = 'a', 'b', 'c', 'd', 127, 0, 0, 1, 0xff, 0xff, 0, 0};
    static const struct {
        enum rt_field_kind kind;
        size_t count;
    } expected[] = {{RT_FIELD_STRING, 4}, {RT_FIELD_ARRAY, 4}, {RT_FIELD_ARRAY, 2},
                    {RT_FIELD_ARRAY, 2},  {RT_FIELD_ARRAY, 3}, {RT_FIELD_STRING, 3}};
    assert_int_equal(fields.count, RT_COUNT(expected));
    for (size_t i = 0; i < RT_COUNT(expected); i++) {
        assert_int_equal(fields.items[i].kind, expected[i].kind);
        assert_int_equal(value_of(&fields.items[i], payload, 20).count, expected[i].count);
    }
    const struct rt_field *pair = &fields.items[2];
    assert_int_equal(rt_field_number(pair, value_of(pair, payload, 20), 0), -1);
}

static void dynamic_fields_are_found_and_stay_inside_the_payload(void **state)
{
    (void)state;
    RT_SCOPED(rt_fields_free) rt_fields fields = {0};
    parse("block",
          FIELD("__data_loc char[] name", 4, 4, 0) FIELD("__rel_loc char[] near", 8, 4, 0)
              FIELD("__data_loc u16[] list", 4, 4, 0) FIELD("__data_loc char[] data", 4, 4, 0),
          "\"%s\", __print_dynamic_array(data, 1), __newer_helper(REC->name", &fields);
    struct {
        uint32_t words[3];
        char text[4];
    } payload = {{0, 4 << 16 | 12, 3 << 16 | 1}, "ab\0c"};
    static const size_t counts[] = {2, 1, 2, 4};
    assert_int_equal(fields.count, RT_COUNT(counts));
    for (size_t i = 0; i < RT_COUNT(counts); i++) {
        assert_int_equal(value_of(&fields.items[i], &payload, sizeof payload).count, counts[i]);
        for (size_t size = 0; size < sizeof payload; size++)
            assert_false(
                rt_field_read(&fields.items[i], &payload, size, &(struct rt_field_value){0}));
    }
    assert_memory_equal(value_of(&fields.items[1], &payload, sizeof payload).bytes, "b", 1);
}

static void other_text_is_refused(void **state)
{
    (void)state;
    RT_SCOPED(rt_fields_free) rt_fields fields = {0};
    assert_int_equal(rt_fields_parse("x", "", &fields), -EBADMSG);
    assert_int_equal(rt_fields_parse("x", "nonsense\nprint fmt: \"\"", &fields), -EBADMSG);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_have_their_sign_and_width),
        cmocka_unit_test(system_call_arguments_follow_their_types),
        cmocka_unit_test(arrays_are_told_from_strings),
        cmocka_unit_test(dynamic_fields_are_found_and_stay_inside_the_payload),
        cmocka_unit_test(other_text_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
