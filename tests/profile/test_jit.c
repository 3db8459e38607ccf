#include "support/test.h"

#include <stdio.h>

#include "base/macros.h"
#include "support/seeds.h"
#include "symbol/jit_formats.h"
#include "symbol/jit_name.h"

/* Times count from here, so that like real ones they are not mistaken for sizes. */
#define EPOCH (1000 * RT_SECOND)
#define SCOPED_CODE RT_SCOPED(rt_jit_code_free) struct rt_jit_code

static const char *name_of(const struct rt_jit_code *code, struct rt_jit_match match)
{
    if (match.in_doubt)
        return "doubt";
    return match.piece ? rt_jit_code_text(code, match.piece->symbol) : "none";
}

static const char *name_at(const struct rt_jit_code *code, uint64_t address, uint64_t time)
{
    return name_of(code, rt_jit_code_at(code, address, EPOCH + time));
}

static int64_t parse_map(struct rt_jit_code *code, const char *text, uint64_t earliest)
{
    const struct rt_jit_input input = {(const uint8_t *)text, strlen(text), strlen(text),
                                       EPOCH + earliest, EPOCH + earliest + 10};
    keep_seed("perf-maps", text, strlen(text), NULL, 0);
    return rt_perf_map_parse(&(struct rt_perf_map){0}, &input, code);
}

static void a_map_skips_bad_lines_and_leaves_a_half_written_one(void **state)
{
    (void)state;
    SCOPED_CODE code = {0};
    const char text[] = "0x00000ff0 0x20 across a unit\n\nnonsense\n2000 10\n3000 0 empty\n"
                        "ffffffffffffff00 200 wraps\n10000000000004000 10 too long\n"
                        "100000 fffffffffff absurd\n200000 100000 large\n5000 10 hal";
    assert_int_equal(parse_map(&code, text, 0), strlen(text) - strlen("5000 10 hal"));
    assert_int_equal(code.pieces.count, 2);
    assert_string_equal(name_at(&code, 0xfef, 10), "none");
    assert_string_equal(name_at(&code, 0x100f, 10), "across a unit");
    assert_string_equal(name_at(&code, 0x1010, 10), "none");
    assert_string_equal(name_at(&code, 0x2fffff, 10), "large");
}

static void the_end_of_a_line_that_is_longer_than_a_read_is_no_line(void **state)
{
    (void)state;
    SCOPED_CODE code = {0};
    struct rt_perf_map map = {0};
    const uint8_t text[] = "1000 10 a long name 2000 10 b\n3000 10 c\n";
    assert_int_equal(rt_perf_map_parse(&map, &(struct rt_jit_input){text, 20, 40}, &code), 20);
    assert_int_equal(rt_perf_map_parse(&map, &(struct rt_jit_input){text + 20, 20, 20}, &code), 20);
    assert_int_equal(code.pieces.count, 1);
    assert_string_equal(name_at(&code, 0x3000, 0), "c");
}

static void an_address_is_in_doubt_while_it_may_have_changed_hands(void **state)
{
    (void)state;
    SCOPED_CODE code = {0};
    parse_map(&code, "1000 1000 old\n", 10);
    parse_map(&code, "1800 10 new\n3000 10 one\n3000 10 other\n", 30);
    assert_string_equal(name_at(&code, 0x1800, 5), "none");
    assert_string_equal(name_of(&code, rt_jit_code_first_at(&code, 0x1800)), "old");
    assert_string_equal(name_at(&code, 0x1800, 29), "old");
    assert_string_equal(name_at(&code, 0x1800, 35), "doubt");
    assert_string_equal(name_at(&code, 0x1800, 40), "new");
    assert_string_equal(name_of(&code, rt_jit_code_first_at(&code, 0x3000)), "doubt");
    assert_string_equal(name_at(&code, 0x3000, 40), "other");
}

#define WORDS(...)                                            \
    (const uint64_t[]){__VA_ARGS__}, sizeof(const uint64_t[]) \
    {                                                         \
        __VA_ARGS__                                           \
    }

static void put(rt_bytes *file, uint64_t type, uint64_t time, const uint64_t *words, size_t size,
                const char *text)
{
    rt_bytes_append(file, WORDS((16 + size + strlen(text) + 1) << 32 | type, EPOCH + time));
    rt_bytes_append(file, words, size);
    rt_bytes_append(file, text, strlen(text) + 1);
}

static rt_bytes make_dump(uint64_t flags)
{
    rt_bytes file = {0};
    rt_bytes_append(&file, WORDS(0x14a695444, 40, 0, 0, flags));
    put(&file, 2, 10, WORDS(0x1000, 1, 0x1008, 42), "shop.js");
    put(&file, 0, 10, WORDS(0, 0x1000, 0x1000, 0x20, 1), "old");
    put(&file, 99, 15, WORDS(0), "of a later version");
    put(&file, 1, 20, WORDS(0, 0x5000, 0x1000, 0x5000, 0x20, 1), "");
    put(&file, 0, 30, WORDS(0, 0x1000, 0x1000, 0x20, 2), "new");
    return file;
}

/* As if the file grew by `step` bytes between reads. Gives how far it got, or an error. */
static int64_t parse_dump(struct rt_jit_code *code, const rt_bytes *file, size_t step)
{
    struct rt_jitdump dump = {0};
    size_t offset = 0;
    if (step == file->count)
        keep_seed("jitdumps", file->items, file->count, NULL, 0);
    for (size_t size = 0; size < file->count;) {
        size = RT_MIN(size + step, file->count);
        for (int64_t done = 1; done; offset += (size_t)done) {
            const struct rt_jit_input input = {file->items + offset, size - offset, size - offset,
                                               EPOCH, EPOCH + 100};
            if ((done = rt_jitdump_parse(&dump, &input, code)) < 0)
                return done;
        }
    }
    return (int64_t)offset;
}

static void a_dump_gives_names_by_time_and_lines_however_it_is_cut(void **state)
{
    (void)state;
    RT_SCOPED_VECTOR rt_bytes file = make_dump(0);
    for (size_t step = 1; step <= file.count; step++) {
        SCOPED_CODE code = {0};
        assert_int_equal(parse_dump(&code, &file, step), file.count);
        assert_string_equal(name_at(&code, 0x1000, 9), "none");
        assert_string_equal(name_at(&code, 0x1000, 29), "old");
        assert_string_equal(name_at(&code, 0x1000, 30), "new");
        assert_string_equal(name_at(&code, 0x5000, 20), "old");
        const struct rt_jit_piece *moved = rt_jit_code_at(&code, 0x5000, EPOCH + 20).piece;
        assert_null(rt_jit_code_line(&code, moved, 0x5007));
        const struct rt_jit_line *line = rt_jit_code_line(&code, moved, 0x5008);
        assert_int_equal(line->line, 42);
        assert_string_equal(rt_jit_code_text(&code, line->file), "shop.js");
        assert_null(
            rt_jit_code_line(&code, rt_jit_code_at(&code, 0x1008, EPOCH + 30).piece, 0x1008));
    }
}

static void lines_with_stray_bytes_for_a_file_are_left_out(void **state)
{
    (void)state;
    for (int stray = 0; stray < 4; stray++) {
        RT_SCOPED_VECTOR rt_bytes file = make_dump(0);
        put(&file, 2, 40, WORDS(0x7000, 1, 0x7000, 42), "/srv/www/shop.js");
        file.items[file.count - 12] = (uint8_t)stray;
        put(&file, 0, 40, WORDS(0, 0x7000, 0x7000, 0x20, 3), "named");
        SCOPED_CODE code = {0};
        parse_dump(&code, &file, file.count);
        assert_string_equal(name_at(&code, 0x7000, 40), "named");
        assert_null(
            rt_jit_code_line(&code, rt_jit_code_at(&code, 0x7000, EPOCH + 40).piece, 0x7000));
    }
}

static void records_are_found_again_after_a_stretch_that_was_written_twice(void **state)
{
    (void)state;
    RT_SCOPED_VECTOR rt_bytes original = make_dump(0);
    for (size_t start = 0; start < original.count - 60; start++) {
        RT_SCOPED_VECTOR rt_bytes file = make_dump(0);
        rt_bytes_append(&file, original.items + start, original.count - start);
        put(&file, 0, 40, WORDS(0, 0x7000, 0x7000, 0x20, 3), "later");
        SCOPED_CODE code = {0};
        parse_dump(&code, &file, file.count);
        assert_string_equal(name_at(&code, 0x1000, 40), "new");
        assert_string_equal(name_at(&code, 0x7000, 40), "later");
    }
}

static void a_dump_on_another_clock_is_read_like_a_map(void **state)
{
    (void)state;
    RT_SCOPED_VECTOR rt_bytes file = make_dump(1);
    SCOPED_CODE code = {0};
    parse_dump(&code, &file, file.count);
    assert_string_equal(name_at(&code, 0x1000, 29), "doubt");
    assert_string_equal(name_at(&code, 0x1000, 100), "new");
}

static void a_damaged_dump_is_never_read_past_its_end(void **state)
{
    (void)state;
    uint64_t seed = 1;
    size_t refused = 0;
    for (int round = 0; round < 5000; round++) {
        RT_SCOPED_VECTOR rt_bytes file = make_dump(0);
        for (int i = 0; i < 3; i++)
            file.items[random_next(&seed) % file.count] = (uint8_t)random_next(&seed);
        SCOPED_CODE code = {0};
        const int64_t done = parse_dump(&code, &file, file.count);
        assert_true(done == -EBADMSG || (done >= 0 && done <= (int64_t)file.count));
        refused += done < 0;
    }
    assert_true(refused > 0);
}

static void names_are_the_languages_own(void **state)
{
    (void)state;
    static const char *const cases[][3] = {
        {"py::Cart.total:/srv/a:b/shop.py", "Cart.total", "/srv/a:b/shop.py"},
        {"py::<module>:/srv/shop.py", "<module> (shop.py)", "/srv/shop.py"},
        {"JS:*total /srv/shop.js:12:3", "total", "/srv/shop.js"},
        {"JS:^get size /my app/shop.js:1:2", "get size", "/my app/shop.js"},
        {"JS:~ file:///srv/shop.mjs:7:20", "<anonymous> (shop.mjs:7)", "/srv/shop.mjs"},
        {"LazyCompile:~load node:internal/loader:9", "load", "node:internal/loader"},
        {"int shop.Cart.total(java.lang.String[], long)", "shop.Cart.total", ""},
        {"void Shop$$Lambda$1/0x00007f0c.run()", "Shop$$Lambda$1.run", ""},
        {"StubRoutines (1)", "", ""},
        {"RegExp:a b.c(d)", "", ""},
        {"py::", "", ""},
        {"", "", ""},
    };
    for (size_t i = 0; i < RT_COUNT(cases); i++) {
        struct rt_jit_name storage;
        char line[128];
        snprintf(line, sizeof line, "1000 10 %s\n", cases[i][0]);
        keep_seed("perf-maps", line, strlen(line), NULL, 0);
        const struct rt_source_frame frame = rt_jit_name_parse(cases[i][0], &storage);
        assert_string_equal(frame.symbol, cases[i][0]);
        assert_string_equal(frame.name ? frame.name : "", cases[i][1]);
        assert_string_equal(frame.file ? frame.file : "", cases[i][2]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_the_languages_own),
        cmocka_unit_test(a_map_skips_bad_lines_and_leaves_a_half_written_one),
        cmocka_unit_test(the_end_of_a_line_that_is_longer_than_a_read_is_no_line),
        cmocka_unit_test(an_address_is_in_doubt_while_it_may_have_changed_hands),
        cmocka_unit_test(a_dump_gives_names_by_time_and_lines_however_it_is_cut),
        cmocka_unit_test(lines_with_stray_bytes_for_a_file_are_left_out),
        cmocka_unit_test(records_are_found_again_after_a_stretch_that_was_written_twice),
        cmocka_unit_test(a_dump_on_another_clock_is_read_like_a_map),
        cmocka_unit_test(a_damaged_dump_is_never_read_past_its_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
