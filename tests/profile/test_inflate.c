#include "support/test.h"

#include <zlib.h>

#include "base/error.h"
#include "base/macros.h"
#include "object/inflate.h"

#define SIZE 300000

static uint8_t plain[SIZE];
static uint8_t packed[2 * SIZE];
static uint8_t unpacked[SIZE];

static size_t pack(void)
{
    uint64_t seed = 5;
    for (size_t i = 0; i < SIZE; i++)
        plain[i] = i > 30000 && i % 64 < 40 ? plain[i - 30000] : random_next(&seed) % 16;
    uLongf size = sizeof packed;
    assert_int_equal(compress(packed, &size, plain, SIZE), Z_OK);
    return size;
}

/* Gives how many bytes came out, or an error. */
static long unpack(bool only_zlib, size_t size, size_t piece, size_t room)
{
    struct rt_inflater *inflater = rt_inflater_new(only_zlib);
    assert_non_null(inflater);
    memset(unpacked, 0xff, sizeof unpacked);
    uint8_t *out = unpacked;
    int result = 0;
    for (size_t at = 0; result == 0 && at < size && out < unpacked + room; at += piece)
        result = rt_inflate(inflater, packed + at, (uint32_t)RT_MIN(piece, size - at), &out,
                            unpacked + room);
    rt_inflater_free(inflater);
    return result < 0 ? result : out - unpacked;
}

static void check(bool only_zlib)
{
    const size_t size = pack();
    for (size_t piece = 1; piece < 10 * size; piece *= 13) {
        assert_int_equal(unpack(only_zlib, size, piece, SIZE), SIZE);
        assert_memory_equal(unpacked, plain, SIZE);
    }
    assert_int_equal(unpack(only_zlib, size, 16384, 1000), 1000);
    assert_int_equal(unpacked[1000], 0xff);
    assert_in_range(unpack(only_zlib, size / 2, 16384, SIZE), SIZE / 4, SIZE - 1);
    /* A block of the reserved type. */
    packed[2] |= 6;
    assert_int_equal(unpack(only_zlib, size, 16384, SIZE), -EBADMSG);
}

static void zlib_unpacks_pieces_of_any_size_and_refuses_damage(void **state)
{
    (void)state;
    check(true);
}

static void so_does_isal(void **state)
{
    (void)state;
    struct rt_inflater *inflater = rt_inflater_new(false);
    const bool found = rt_equal(rt_inflater_name(inflater), "ISA-L");
    rt_inflater_free(inflater);
    if (!found)
        skip_missing_package("libisal-dev");
    check(false);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zlib_unpacks_pieces_of_any_size_and_refuses_damage),
        cmocka_unit_test(so_does_isal),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
