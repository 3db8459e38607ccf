#include "support/test.h"

#include <dwarf.h>

#include "base/macros.h"
#include "unwind/expression.h"

#define STACK 0x7000u
#define SP 7
#define IP 16

static const uint64_t stack[] = {0x1111, 0xaabbccdd22222222, 0x3333};

static bool run(const Dwarf_Op *operations, size_t count, uint64_t ip, uint64_t *result)
{
    struct rt_machine machine = {
        .registers = {[SP] = STACK, [IP] = ip},
        .known = 1u << SP | 1u << IP,
        .word_size = 8,
        .stack = (const uint8_t *)stack,
        .stack_size = sizeof stack,
        .stack_address = STACK,
    };
    return rt_expression_evaluate(operations, count, &machine,
                                  (struct rt_expression_frame){.cfa = STACK + 16, .bias = 0x100},
                                  result);
}

#define OPERATIONS(...) (Dwarf_Op[]){__VA_ARGS__}, RT_COUNT(((Dwarf_Op[]){__VA_ARGS__}))

static uint64_t value_of(const Dwarf_Op *operations, size_t count)
{
    uint64_t result;
    assert_true(run(operations, count, 0, &result));
    return result;
}

static bool fails(const Dwarf_Op *operations, size_t count)
{
    uint64_t result;
    return !run(operations, count, 0, &result);
}

static void a_plt_stub_has_pushed_a_word_from_its_eleventh_byte_on(void **state)
{
    (void)state;
    const Dwarf_Op plt[] = {{DW_OP_breg7, 8}, {DW_OP_breg16}, {DW_OP_lit15},
                            {DW_OP_and},      {DW_OP_lit11},  {DW_OP_ge},
                            {DW_OP_lit3},     {DW_OP_shl},    {DW_OP_plus}};
    for (uint64_t byte = 0; byte < 16; byte++) {
        uint64_t cfa;
        assert_true(run(plt, RT_COUNT(plt), 0x1020 + byte, &cfa));
        assert_int_equal(cfa, STACK + (byte < 11 ? 8 : 16));
    }
}

static void memory_is_read_from_the_copy_of_the_stack(void **state)
{
    (void)state;
    assert_int_equal(value_of(OPERATIONS({DW_OP_call_frame_cfa}, {DW_OP_deref})), 0x3333);
    assert_int_equal(value_of(OPERATIONS({DW_OP_bregx, SP, 8}, {DW_OP_deref_size, 2})), 0x2222);
    assert_int_equal(value_of(OPERATIONS({DW_OP_addr, 5})), 0x105);
}

static void what_the_sample_lacks_is_a_failure(void **state)
{
    (void)state;
    assert_true(fails(OPERATIONS({DW_OP_breg7, 17}, {DW_OP_deref})));
    assert_true(fails(OPERATIONS({DW_OP_breg7, (Dwarf_Word)-8}, {DW_OP_deref})));
    assert_true(fails(OPERATIONS({DW_OP_breg3})));
    assert_true(fails(OPERATIONS({DW_OP_bregx, 1000})));
}

static void arithmetic_is_signed_where_dwarf_says_so(void **state)
{
    (void)state;
    const Dwarf_Word minus_8 = (Dwarf_Word)-8;
    assert_int_equal(value_of(OPERATIONS({DW_OP_consts, minus_8}, {DW_OP_lit2}, {DW_OP_div})), -4);
    assert_int_equal(value_of(OPERATIONS({DW_OP_consts, minus_8}, {DW_OP_lit1}, {DW_OP_shra})), -4);
    assert_int_equal(value_of(OPERATIONS({DW_OP_consts, minus_8}, {DW_OP_lit1}, {DW_OP_lt})), 1);
    assert_int_equal(value_of(OPERATIONS({DW_OP_consts, minus_8}, {DW_OP_abs})), 8);
}

static void values_are_rearranged(void **state)
{
    (void)state;
    assert_int_equal(value_of(OPERATIONS({DW_OP_lit1}, {DW_OP_lit5}, {DW_OP_swap}, {DW_OP_minus})),
                     4);
    assert_int_equal(value_of(OPERATIONS({DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot})),
                     2);
    assert_int_equal(value_of(OPERATIONS({DW_OP_lit1}, {DW_OP_lit2}, {DW_OP_lit3}, {DW_OP_rot},
                                         {DW_OP_pick, 2})),
                     3);
}

static void branches_go_by_byte_offsets(void **state)
{
    (void)state;
    for (uint8_t taken = 0; taken < 2; taken++)
        assert_int_equal(
            value_of(OPERATIONS({DW_OP_lit7, .offset = 0}, {DW_OP_lit0 + taken, .offset = 1},
                                {DW_OP_bra, 1, .offset = 2}, {DW_OP_lit9, .offset = 5})),
            taken ? 7 : 9);
}

static void any_expression_ends_without_harm(void **state)
{
    (void)state;
    assert_true(fails(OPERATIONS({DW_OP_skip, (Dwarf_Word)-3})));
    assert_true(fails(OPERATIONS({DW_OP_lit1}, {DW_OP_lit0}, {DW_OP_mod})));
    assert_true(fails(OPERATIONS({DW_OP_plus})));
    uint64_t seed = 1;
    size_t succeeded = 0;
    for (int round = 0; round < 100000; round++) {
        Dwarf_Op operations[6];
        for (size_t i = 0; i < RT_COUNT(operations); i++)
            operations[i] = (Dwarf_Op){(uint8_t)(random_next(&seed) % 0x50),
                                       random_next(&seed) >> random_next(&seed) % 64, 0, 3 * i};
        succeeded += !fails(operations, RT_COUNT(operations));
    }
    assert_in_range(succeeded, 1000, 99000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plt_stub_has_pushed_a_word_from_its_eleventh_byte_on),
        cmocka_unit_test(memory_is_read_from_the_copy_of_the_stack),
        cmocka_unit_test(what_the_sample_lacks_is_a_failure),
        cmocka_unit_test(arithmetic_is_signed_where_dwarf_says_so),
        cmocka_unit_test(values_are_rearranged),
        cmocka_unit_test(branches_go_by_byte_offsets),
        cmocka_unit_test(any_expression_ends_without_harm),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
