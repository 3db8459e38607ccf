/* Containers, the cursor, errors and small files. */
#include <fcntl.h>

#include "base/buckets.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/sort.h"
#include "event/cpus.h"
#include "harness.h"

TEST(a_vector_keeps_its_items_as_it_grows)
{
    RT_SCOPED_VECTOR rt_ints ints = {0};
    assert_int_equal(rt_ints_find(&ints, 0), -1);
    for (int i = 0; i < 1000; i++)
        assert_ok(rt_vector_push(&ints, 3 * i));
    int expected = 0;
    rt_vector_each(item, &ints) {
        assert_int_equal(*item, expected);
        expected += 3;
    }
    assert_int_equal(expected, 3000);
    assert_int_equal(rt_ints_find(&ints, 300), 100);
}

TEST(a_vector_that_cannot_grow_is_untouched)
{
    RT_SCOPED_VECTOR rt_ints ints = {0};
    assert_ok(rt_vector_push(&ints, 7));
    assert_int_equal(rt_vector_reserve(&ints, SIZE_MAX), -ENOMEM);
    assert_int_equal(rt_vector_reserve(&ints, SIZE_MAX / 4), -ENOMEM);
    fake.failing_allocation = fake.allocations + 1;
    assert_int_equal(rt_vector_reserve(&ints, 100), -ENOMEM);
    assert_int_equal(rt_ints_find(&ints, 7), 0);
    assert_true(ints.capacity < 100);
}

TEST(a_map_agrees_with_an_array_under_random_changes)
{
    RT_SCOPED(rt_map_free) struct rt_map map = {0};
    uint64_t expected[40][8] = {0};
    uint64_t seed = 1;
    for (int step = 0; step < 50000; step++) {
        uint64_t a = random_next(&seed) % 40;
        uint64_t b = random_next(&seed) % 8;
        assert_int_equal(rt_map_get(&map, a, b), expected[a][b]);
        expected[a][b] = random_next(&seed) % 2 ? random_next(&seed) | 1 : 0;
        if (expected[a][b])
            assert_ok(rt_map_put(&map, a, b, expected[a][b]));
        else
            rt_map_remove(&map, a, b);
    }
    size_t visited = 0;
    rt_map_each(entry, &map) {
        assert_int_equal(entry->value, expected[entry->a][entry->b]);
        expected[entry->a][entry->b] = 0;
        visited++;
    }
    assert_int_equal(visited, map.count);
    assert_memory_equal(expected, (uint64_t[40][8]){0}, sizeof expected);
}

TEST(replacing_in_a_map_never_allocates)
{
    RT_SCOPED(rt_map_free) struct rt_map map = {0};
    for (uint64_t key = 0; key < 100; key++) {
        assert_ok(rt_map_put(&map, key, 0, 1));
        uint64_t before = fake.allocations;
        assert_ok(rt_map_put(&map, key, 0, 2));
        assert_int_equal(fake.allocations, before);
    }
}

TEST(a_cursor_gives_zeros_past_the_end_and_stays_failed)
{
    struct rt_cursor cursor = rt_cursor_over("\1\2\3", 3);
    assert_int_equal(rt_cursor_u8(&cursor), 1);
    assert_false(cursor.failed);
    assert_int_equal(rt_cursor_u32(&cursor), 0);
    assert_int_equal(rt_cursor_u8(&cursor), 0);
    assert_true(cursor.failed);

    cursor = rt_cursor_over("12345678", 8);
    assert_null(rt_cursor_array(&cursor, (UINT64_C(1) << 61) + 1, 8));
    cursor = rt_cursor_over("12345678", 8);
    assert_true(rt_cursor_split_tail(&cursor, 9).failed && cursor.failed);
}

TEST(a_cursor_lends_a_string_only_if_its_end_is_inside)
{
    struct rt_cursor cursor = rt_cursor_over("ab\0cd", 5);
    assert_string_equal(rt_cursor_string(&cursor), "ab");
    assert_string_equal(rt_cursor_string(&cursor), "");
    assert_true(cursor.failed);
}

TEST(varints_of_every_length_read_back_and_a_cut_one_fails)
{
    for (unsigned shift = 0; shift < 64; shift++) {
        RT_SCOPED_VECTOR rt_bytes bytes = {0};
        assert_ok(rt_bytes_append_varint(&bytes, UINT64_MAX >> shift));
        assert_int_equal(bytes.count, (64 - shift + 6) / 7);
        struct rt_cursor cursor = rt_cursor_over(bytes.items, bytes.count);
        assert_int_equal(rt_cursor_varint(&cursor), UINT64_MAX >> shift);
        assert_false(cursor.failed);
        cursor = rt_cursor_over(bytes.items, bytes.count - 1);
        rt_cursor_varint(&cursor);
        assert_true(cursor.failed);
    }
}

TEST(an_error_can_quote_its_old_cause_and_loses_its_old_remedy)
{
    rt_error_set(&rig.error, -EIO, "inner");
    rt_error_remedy(&rig.error, "remedy");
    assert_int_equal(rt_fail(&rig.error, -EPERM, "outer: %s", rig.error.cause), -EPERM);
    assert_string_equal(rig.error.cause, "outer: inner");
    assert_string_equal(rig.error.remedy, "");
    rt_error_set(&rig.error, -EIO, "%1000s", "long");
    assert_int_equal(strlen(rig.error.cause), sizeof rig.error.cause - 1);
}

TEST(a_number_is_decimal_or_hexadecimal_and_nothing_else)
{
    const char *const bad[] = {"", "-1", "+1", " 1", "1 ", "0x", "1k", "18446744073709551616"};
    uint64_t number;
    assert_true(rt_parse_number("010", &number) && number == 10);
    assert_true(rt_parse_number("0xfF", &number) && number == 255);
    for (size_t i = 0; i < RT_COUNT(bad); i++)
        assert_false(rt_parse_number(bad[i], &number));
}

TEST(a_file_of_any_size_is_read_without_its_last_newline)
{
    const int sizes[] = {0, 1, 4095, 4096, 4097, 20000};
    for (size_t i = 0; i < 2 * RT_COUNT(sizes); i++) {
        RT_SCOPED_FREE char *text = NULL;
        fake_file("/sys/file", "%*s%s", sizes[i / 2], "", i % 2 ? "\n" : "");
        assert_ok(rt_file_read(&text, "/sys/%s", "file"));
        assert_int_equal(strlen(text), sizes[i / 2]);
    }
    assert_int_equal(rt_file_number("/sys/missing", 42), 42);
}

TEST(a_folder_lists_its_names_in_order_or_only_its_numbers)
{
    RT_SCOPED(rt_names_free) rt_names names = {0};
    RT_SCOPED_VECTOR rt_ints numbers = {0};
    fake_file("/sys/folder/b", "b");
    fake_file("/sys/folder/12", "12");
    fake_file("/sys/folder/a", "a");
    assert_ok(rt_folder_names(AT_FDCWD, "/sys/folder", &names));
    assert_int_equal(names.count, 3);
    assert_string_equal(names.items[1], "a");
    assert_ok(rt_folder_numbers("/sys/folder", &numbers));
    assert_int_equal(numbers.count, 1);
    assert_int_equal(rt_ints_find(&numbers, 12), 0);
}

TEST(a_cpu_list_gives_each_cpu_once_in_rising_order)
{
    const char *const bad[] = {"", "a", "1,", ",1", "3-1", "1-", "-1", "1-2-3", "99999999999"};
    RT_SCOPED_VECTOR rt_ints cpus = {0};
    assert_ok(rt_cpus_parse("8,0-2,1", &cpus, &rig.error));
    assert_int_equal(cpus.count, 4);
    assert_memory_equal(cpus.items, ((int[]){0, 1, 2, 8}), 4 * sizeof(int));
    for (size_t i = 0; i < RT_COUNT(bad); i++)
        assert_fails(rt_cpus_parse(bad[i], &cpus, &rig.error), EINVAL, "not a list of CPUs");
}

TEST(sorting_by_a_key_keeps_equal_keys_in_order)
{
    struct item {
        size_t born;
        uint64_t key;
    };
    static const uint64_t masks[] = {0, 0xf, 0xff0000, UINT64_C(0xc000000000000003), UINT64_MAX};
    uint64_t random = 1;
    for (size_t m = 0; m < sizeof masks / sizeof *masks; m++) {
        RT_SCOPED_VECTOR RT_VECTOR(struct item) items = {0};
        size_t births = 0;
        for (size_t i = 0; i < 5000; i++) {
            random = random * 6364136223846793005 + 1442695040888963407;
            assert_ok(rt_vector_push(&items, (struct item){i, (random ^ random >> 32) & masks[m]}));
            births += i * i;
        }
        assert_ok(rt_vector_sort_by(&items, key));
        rt_vector_each(item, &items) {
            births -= item->born * item->born;
            assert_true(item == items.items || item[-1].key < item->key ||
                        (item[-1].key == item->key && item[-1].born < item->born));
        }
        assert_int_equal(births, 0);
    }
}

TEST(a_search_by_buckets_finds_what_one_of_the_whole_array_does)
{
    static const uint64_t masks[] = {0, 0xf, 0xfffff0, UINT64_C(0xc0000000000000ff), UINT64_MAX};
    uint64_t seed = 3;
    for (size_t round = 0; round < 200; round++) {
        const uint64_t mask = masks[round % RT_COUNT(masks)];
        RT_SCOPED_VECTOR RT_VECTOR(struct keyed { uint64_t key; }) items = {0};
        for (size_t i = 0; i < round * round / 20; i++)
            assert_ok(rt_vector_push(&items, (struct keyed){random_next(&seed) & mask}));
        assert_ok(rt_vector_sort_by(&items, key));
        RT_SCOPED(rt_buckets_free) struct rt_buckets buckets = {0};
        assert_ok(rt_buckets_fill(&buckets, &items, key));
        assert_int_equal(buckets.count > 0, items.count >= 4);
        for (size_t i = 0; i < 3 * items.count + 3; i++) {
            const uint64_t limit = (i / 3 < items.count ? items.items[i / 3].key : 0) + i % 3 - 1;
            assert_int_equal(rt_buckets_count_up_to(&buckets, &items, key, limit),
                             rt_vector_count_up_to(&items, key, limit));
        }
    }
}
