/* Go's table, made up here in both layouts. tests/runtimes has real ones. */
#include "support/test.h"

#include <stdio.h>

#include "base/macros.h"
#include "object/go_table.h"
#include "support/seeds.h"

#define TEXT 0x400000

/* One function of 32 bytes: 8 of its own, 8 of an inlined call, 8 more, and then padding. */
struct program {
    uint32_t magic;
    uint8_t sizes[4];
    uint64_t header[8];
    char names[24];
    uint32_t units[2];
    char files[16];
    uint8_t values[24];
    uint32_t functions[24];
    uint32_t calls[5];
};

#define AT(member) offsetof(struct program, member)

static struct program make_program(bool since_1_20)
{
    struct program program = {
        .magic = 0xfffffff0 + since_1_20,
        .sizes = {0, 0, 1, 8},
        .header = {1, 2, TEXT, AT(names), AT(units), AT(files), AT(values), AT(functions)},
        .names = "main.total\0main.tax",
        .units = {0, 8},
        .files = "shop.go\0tax.go",
        /* From 1, files 0, 1, 0; from 8, lines 10, 3, 11; from 15, calls -1, 0, -1. */
        .values = {0, 2, 8, 2, 8, 1, 8, 0, 22, 8, 13, 8, 16, 8, 0, 0, 8, 2, 8, 1, 8, 0},
        .functions = {0x100, 12, 0x120, 0x100, 0, 0, 0, 0, 1, 8, 3, 0},
    };
    const uint32_t rest[] = {4 << 24, 0, 0, 15, UINT32_MAX, UINT32_MAX, UINT32_MAX, 0};
    memcpy(program.functions + 12 + since_1_20, rest, sizeof rest);
    program.calls[since_1_20 ? 1 : 3] = sizeof "main.total";
    program.calls[since_1_20 ? 2 : 4] = 7;
    return program;
}

static bool parse(struct rt_go_table *table, const struct program *program)
{
    *table = (struct rt_go_table){0};
    keep_seed("go-tables", program, sizeof *program, NULL, 0);
    const bool parsed = rt_go_table_parse(table, rt_cursor_over(program, sizeof *program));
    table->function_data = rt_cursor_over(program->calls, sizeof program->calls);
    return parsed;
}

static const char *frames_at(const struct rt_go_table *table, uint64_t offset)
{
    static char text[2048];
    struct rt_go_frame frames[4];
    uint64_t start;
    const size_t count = rt_go_table_find(table, TEXT + offset, &start, frames, RT_COUNT(frames));
    text[0] = '\0';
    for (size_t i = 0; i < count; i++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s %s:%u;", frames[i].name,
                 frames[i].file ? frames[i].file : "", frames[i].line);
    return text;
}

static void both_layouts_give_names_lines_and_inlined_calls(void **state)
{
    (void)state;
    for (int since_1_20 = 0; since_1_20 < 2; since_1_20++) {
        const struct program program = make_program(since_1_20);
        struct rt_go_table table;
        assert_true(parse(&table, &program));
        assert_true(rt_go_table_check_inlines(&table));
        assert_string_equal(frames_at(&table, 0xff), "");
        assert_string_equal(frames_at(&table, 0x100), "main.total shop.go:10;");
        assert_string_equal(frames_at(&table, 0x108), "main.tax tax.go:3;main.total shop.go:10;");
        assert_string_equal(frames_at(&table, 0x117), "main.total shop.go:11;");
        assert_string_equal(frames_at(&table, 0x118), "");
        assert_string_equal(frames_at(&table, 0x120), "");
    }
}

static void without_the_calls_an_inlined_line_is_left_out(void **state)
{
    (void)state;
    const struct program program = make_program(true);
    struct rt_go_table table;
    assert_true(parse(&table, &program));
    table.function_data = rt_cursor_over(NULL, 0);
    assert_false(rt_go_table_check_inlines(&table));
    assert_string_equal(frames_at(&table, 0x108), "main.total :0;");
}

static void a_damaged_table_gives_names_only_from_inside_itself(void **state)
{
    (void)state;
    uint64_t seed = 1;
    size_t named = 0;
    for (int round = 0; round < 20000; round++) {
        struct program program = make_program(round % 2);
        for (int i = 0; i < 3; i++)
            ((uint8_t *)&program)[random_next(&seed) % sizeof program] =
                (uint8_t)random_next(&seed);
        struct rt_go_table table;
        parse(&table, &program);
        struct rt_go_frame frames[4];
        uint64_t start;
        size_t count = rt_go_table_find(&table, TEXT + 0x108, &start, frames, RT_COUNT(frames));
        for (named += count; count--;)
            assert_in_range((uintptr_t)frames[count].name + strlen(frames[count].name),
                            (uintptr_t)&program, (uintptr_t)(&program + 1) - 1);
    }
    assert_true(named > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_layouts_give_names_lines_and_inlined_calls),
        cmocka_unit_test(without_the_calls_an_inlined_line_is_left_out),
        cmocka_unit_test(a_damaged_table_gives_names_only_from_inside_itself),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
