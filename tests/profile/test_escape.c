#include "support/test.h"

#include "base/macros.h"
#include "export/escape.h"
#include "export/json.h"

static void check(const char *text, enum rt_escape_style style, const char *expected)
{
    RT_SCOPED_VECTOR rt_bytes bytes = {0};
    assert_int_equal(rt_escape_append(&bytes, text, style), 0);
    assert_int_equal(rt_bytes_append(&bytes, "", 1), 0);
    assert_string_equal(bytes.items, expected);
}

static void valid_text_is_left_alone(void **state)
{
    (void)state;
    check("shop::Cart<int>::total \\ \"ü€😀\";", RT_ESCAPE_TERMINAL,
          "shop::Cart<int>::total \\ \"ü€😀\";");
}

static void controls_cannot_reach_a_terminal(void **state)
{
    (void)state;
    check("a\n\x1b[2J\x7f", RT_ESCAPE_TERMINAL, "a\\x0a\\x1b[2J\\x7f");
    check("\xc2\x9b", RT_ESCAPE_TERMINAL, "\\xc2\\x9b");
    check("\xe2\x80\xa8", RT_ESCAPE_TERMINAL, "\\xe2\\x80\\xa8");
}

static void bytes_that_are_not_utf8_are_spelt_out(void **state)
{
    (void)state;
    check("cut\xe2\x82", RT_ESCAPE_TERMINAL, "cut\\xe2\\x82");
    check("\xc0\xaf", RT_ESCAPE_TERMINAL, "\\xc0\\xaf");
    check("\xed\xa0\x80", RT_ESCAPE_TERMINAL, "\\xed\\xa0\\x80");
    check("\xf4\x90\x80\x80", RT_ESCAPE_TERMINAL, "\\xf4\\x90\\x80\\x80");
}

static void each_format_protects_its_own_syntax(void **state)
{
    (void)state;
    check("a;b\"", RT_ESCAPE_FOLDED, "a:b\"");
    check("a b;", RT_ESCAPE_WORD, "a\\x20b;");
    check("<a&\"\n>\xef\xbf\xbf", RT_ESCAPE_XML, "&lt;a&amp;&quot;\\x0a&gt;\\xef\\xbf\\xbf");
    assert_int_equal(rt_escape_width("a<b>", RT_ESCAPE_XML), 4);
    check("a;\"\\\n\xff", RT_ESCAPE_JSON, "a;\\\"\\\\\\u000a\\ufffd");
}

static void a_cut_falls_between_characters(void **state)
{
    (void)state;
    char text[32] = "";
    FILE *file = fmemopen(text, sizeof text, "w");
    assert_int_equal(rt_escape_write(file, "üüüüüüüü", RT_ESCAPE_TERMINAL, 6), 6);
    assert_int_equal(rt_escape_write(file, "fits", RT_ESCAPE_TERMINAL, 4), 4);
    fclose(file);
    assert_string_equal(text, "üüü...fits");
}

static void json_values_are_separated_and_each_document_is_a_line(void **state)
{
    (void)state;
    char text[128] = "";
    struct rt_json json = {.file = fmemopen(text, sizeof text, "w")};
    rt_json_open(&json, NULL, '{');
    rt_json_open(&json, "a", '[');
    rt_json_signed(&json, NULL, -1);
    rt_json_string(&json, NULL, NULL);
    rt_json_close(&json, ']');
    rt_json_bool(&json, "b", true);
    rt_json_close(&json, '}');
    rt_json_open(&json, NULL, '{');
    rt_json_close(&json, '}');
    fclose(json.file);
    assert_string_equal(text, "{\"a\":[-1,null],\"b\":true}\n{}\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_text_is_left_alone),
        cmocka_unit_test(controls_cannot_reach_a_terminal),
        cmocka_unit_test(bytes_that_are_not_utf8_are_spelt_out),
        cmocka_unit_test(each_format_protects_its_own_syntax),
        cmocka_unit_test(a_cut_falls_between_characters),
        cmocka_unit_test(json_values_are_separated_and_each_document_is_a_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
