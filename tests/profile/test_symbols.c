#include "support/test.h"

#include "base/macros.h"
#include "symbol/demangle.h"
#include "symbol/kallsyms.h"

static const char *name_at(const rt_symbol_table *table, uint64_t address)
{
    const struct rt_symbol *symbol = rt_symbol_table_find(table, address);
    return symbol ? symbol->name : "none";
}

static void the_best_known_alias_wins_and_gaps_stay_empty(void **state)
{
    (void)state;
    struct rt_symbol symbols[] = {
        {0x300, 0x310, "cfree@GLIBC_2.2.5", .global = true},
        {0x100, 0x120, "__write", .global = true},
        {0x100, 0x120, "write"},
        {0x110, 0x900, "label", .unsized = true},
        {0x300, 0x310, "free@@GLIBC_2.2.5", .global = true},
    };
    rt_symbol_table table = {symbols, RT_COUNT(symbols)};
    rt_symbol_table_finish(&table);
    assert_string_equal(name_at(&table, 0xff), "none");
    assert_string_equal(name_at(&table, 0x11f), "write");
    assert_string_equal(name_at(&table, 0x120), "none");
    assert_string_equal(name_at(&table, 0x300), "free@@GLIBC_2.2.5");
}

static void a_kernel_function_reaches_to_the_next_and_not_past_its_section(void **state)
{
    (void)state;
    char text[] = "ffffffff81000000 T _stext\n"
                  "ffffffff81000000 T startup\n"
                  "ffffffff81000100 t second\n"
                  "ffffffff81000200 T _etext\n"
                  "ffffffff81000300 D data\n"
                  "ffffffffc0000000 t in_module\t[extra]\n"
                  "half a li";
    RT_SCOPED_VECTOR rt_symbol_table table = {0};
    assert_int_equal(rt_kallsyms_parse(text, &table), 0);
    rt_symbol_table_finish(&table);
    assert_string_equal(name_at(&table, 0xffffffff810000ff), "startup");
    assert_string_equal(name_at(&table, 0xffffffff810001ff), "second");
    assert_string_equal(name_at(&table, 0xffffffff81000300), "none");
    assert_string_equal(name_at(&table, 0xffffffffc0000010), "in_module");
    assert_string_equal(name_at(&table, 0xffffffffc8000000), "none");
}

static void hidden_kernel_addresses_give_no_names(void **state)
{
    (void)state;
    char text[] = "0000000000000000 T startup\n0000000000000000 t second";
    RT_SCOPED_VECTOR rt_symbol_table table = {0};
    assert_int_equal(rt_kallsyms_parse(text, &table), 0);
    assert_int_equal(table.count, 0);
}

static void names_keep_scopes_and_lose_parameters_and_hashes(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"_ZNK4shop4CartIiE5totalEv", "shop::Cart<int>::total"},
        {"_Z4swapIiEvRT_S1_", "swap<int>"},
        {"_ZN3std2rt10lang_start28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE",
         "std::rt::lang_start::{{closure}}"},
        {"_RNvNtCs1234_7mycrate4shop5total", "mycrate::shop::total"},
    };
    for (size_t i = 0; i < RT_COUNT(cases); i++) {
        RT_SCOPED_FREE char *name = rt_demangle(cases[i][0]);
        assert_string_equal(name, cases[i][1]);
    }
    /* To the demangler, "i" alone is the type int. */
    assert_null(rt_demangle("i"));
    assert_null(rt_demangle("_Zzz"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_best_known_alias_wins_and_gaps_stay_empty),
        cmocka_unit_test(a_kernel_function_reaches_to_the_next_and_not_past_its_section),
        cmocka_unit_test(hidden_kernel_addresses_give_no_names),
        cmocka_unit_test(names_keep_scopes_and_lose_parameters_and_hashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
