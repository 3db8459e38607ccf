#include "support/test.h"

#include "base/macros.h"
#include "symbol/demangle.h"
#include "symbol/table.h"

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
        cmocka_unit_test(names_keep_scopes_and_lose_parameters_and_hashes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
