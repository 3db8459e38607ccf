/* Our reading of plain unwind rows, against libdw's of the same tables. */
#include "support/test.h"

#include "base/macros.h"
#include "object/functions.h"
#include "unwind/libdw_row.h"
#include "unwind/plain_row.h"

static void require_libdw_to_agree(Dwarf_CFI *cfi, const struct rt_architecture *architecture,
                                   uint64_t address, const struct rt_rule *ours, uint64_t end)
{
    RT_SCOPED_FREE Dwarf_Frame *frame = NULL;
    assert_int_equal(dwarf_cfi_addrframe(cfi, address, &frame), 0);
    RT_SCOPED(rt_rules_free) struct rt_rules rules = {0};
    union rt_rule_space theirs = {0};
    assert_int_equal(rt_libdw_row_compile(&rules, architecture, frame, &theirs.rule), 0);
    assert_memory_equal(ours, &theirs, sizeof *ours + ours->count * sizeof *ours->registers);
    Dwarf_Addr their_end;
    dwarf_frame_info(frame, NULL, &their_end, NULL);
    assert_int_equal(end, their_end);
}

/* False if some row of it is left to libdw. */
static bool check_function(struct rt_object *object, Dwarf_CFI *cfi,
                           const struct rt_architecture *architecture, struct rt_range function)
{
    struct rt_range row;
    for (uint64_t address = function.start; address < function.end; address = row.end) {
        union rt_rule_space ours = {0};
        if (!rt_plain_row_find(object, architecture, address, &ours.rule, &row))
            return false;
        require_libdw_to_agree(cfi, architecture, address, &ours.rule, row.end);
        assert_true(rt_plain_row_find(object, architecture, row.end - 1, &ours.rule, &row));
        require_libdw_to_agree(cfi, architecture, row.end - 1, &ours.rule, row.end);
        assert_int_equal(row.start, address);
    }
    return true;
}

static void check_library(const char *path, const char *package,
                          const struct rt_architecture *architecture)
{
    if (rt_architecture_native() != architecture &&
        (!rt_architecture_native() || rt_architecture_native()->narrow != architecture))
        skip_because("this machine does not run that architecture");
    struct stat status;
    RT_SCOPED_CLOSE int fd = rt_object_open_file(path, &status);
    if (fd < 0)
        skip_missing_package(package);
    RT_SCOPED(rt_object_guard) struct rt_object *object = NULL;
    assert_succeeds(rt_object_from_file(fd, (size_t)status.st_size, &object), NULL);
    assert_true(rt_object_load_unwind_tables(object) && rt_function_before(object, UINT64_MAX));
    Dwarf_CFI *cfi = dwarf_getcfi_elf(object->elf);
    size_t plain = 0;
    rt_vector_each(function, &object->functions)
        plain += check_function(object, cfi, architecture, function->range);
    dwarf_cfi_end(cfi);
    print_message("%s: %zu of %zu functions are plain\n", path, plain, object->functions.count);
    assert_true(plain > 1000 && plain > object->functions.count * 95 / 100);
}

static void every_row_of_64_bit_libraries_is_as_libdw_reads_it(void **state)
{
    (void)state;
    if (rt_architecture_native() == &rt_aarch64) {
        check_library("/lib/aarch64-linux-gnu/libc.so.6", "libc6", &rt_aarch64);
        return;
    }
    check_library("/lib/x86_64-linux-gnu/libc.so.6", "libc6", &rt_x86_64);
    check_library("/usr/lib/x86_64-linux-gnu/libstdc++.so.6", "libstdc++6", &rt_x86_64);
}

static void every_row_of_a_32_bit_libc_is_as_libdw_reads_it(void **state)
{
    (void)state;
    check_library("/usr/lib32/libc.so.6", "libc6-i386", &rt_i386);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_row_of_64_bit_libraries_is_as_libdw_reads_it),
        cmocka_unit_test(every_row_of_a_32_bit_libc_is_as_libdw_reads_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
