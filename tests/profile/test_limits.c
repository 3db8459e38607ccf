/* Files and names that are small, and claim to be huge. docs/limits.md has the limits. */
#include "support/test.h"

#include <stdio.h>
#include <sys/mman.h>

#include "base/macros.h"
#include "object/section.h"
#include "symbol/demangle.h"
#include "symbol/namer.h"

struct file {
    Elf64_Ehdr header;
    Elf64_Shdr sections[3];
    char names[32];
    Elf64_Chdr contents;
};

/* Its one section starts at `contents`. */
static struct file make_file(const char *name, uint32_t type, uint64_t size)
{
    struct file file = {
        .header = {.e_ident = {0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                   .e_shoff = offsetof(struct file, sections),
                   .e_shentsize = sizeof(Elf64_Shdr),
                   .e_shnum = 3,
                   .e_shstrndx = 1},
        .sections[1] = {.sh_type = SHT_STRTAB,
                        .sh_offset = offsetof(struct file, names),
                        .sh_size = sizeof file.names},
        .sections[2] = {1, type, .sh_offset = offsetof(struct file, contents), .sh_size = size},
    };
    snprintf(file.names + 1, sizeof file.names - 1, "%s", name);
    return file;
}

/* The rest of the file is a hole. */
static int open_sparse(const struct file *file, struct rt_object **object)
{
    const size_t size = UINT64_C(8) << 30;
    RT_SCOPED_CLOSE int fd = memfd_create("sparse", MFD_CLOEXEC);
    assert_int_equal(write(fd, file, sizeof *file), sizeof *file);
    assert_int_equal(ftruncate(fd, size), 0);
    return rt_object_from_file(fd, size, object);
}

static void check_trouble(const struct file *file, const char *trouble)
{
    RT_SCOPED(rt_object_guard) struct rt_object *object = NULL;
    assert_succeeds(open_sparse(file, &object), NULL);
    struct rt_module module = {.path = "sparse", .object = object};
    RT_SCOPED(rt_namer_free) struct rt_namer namer = {0};
    RT_SCOPED(rt_naming_free) struct rt_naming naming = {0};
    assert_succeeds(rt_namer_find(&namer, (struct rt_code_address){&module, 1}, &naming), NULL);
    assert_contains(rt_namer_trouble(&namer, &module), trouble);
    assert_true(object->image.bytes_loaded < sizeof *file);
}

static void a_table_that_is_one_huge_hole_is_left_out_and_the_cause_is_kept(void **state)
{
    (void)state;
    const uint64_t size = UINT64_C(6) << 30;
    const struct file files[] = {make_file(".symtab", SHT_SYMTAB, size),
                                 make_file(".eh_frame", SHT_PROGBITS, size),
                                 make_file(".debug_info", SHT_PROGBITS, size)};
    for (size_t i = 0; i < RT_COUNT(files); i++)
        check_trouble(&files[i], "too large");
}

static void a_section_that_unpacks_to_a_thousand_times_its_size_is_left_out(void **state)
{
    (void)state;
    struct file file = make_file(".debug_info", SHT_PROGBITS, 1 << 20);
    file.sections[2].sh_flags = SHF_COMPRESSED;
    file.contents = (Elf64_Chdr){.ch_type = ELFCOMPRESS_ZLIB, .ch_size = 1000 << 20};
    check_trouble(&file, "its DWARF is too large");
}

static void a_count_of_sections_in_the_first_one_is_believed_only_up_to_a_limit(void **state)
{
    (void)state;
    struct file file = make_file(".text", SHT_PROGBITS, 1);
    file.header.e_shnum = 0;
    file.sections[0].sh_size = 3;
    RT_SCOPED(rt_object_guard) struct rt_object *object = NULL;
    assert_succeeds(open_sparse(&file, &object), NULL);
    assert_non_null(rt_object_section_named(object, ".text"));
    assert_true(object->image.bytes_loaded < sizeof file);
    file.sections[0].sh_size = 100000000;
    assert_int_equal(open_sparse(&file, &(struct rt_object *){NULL}), -ENOEXEC);
}

static void a_symbol_that_doubles_at_each_step_gives_a_cut_name(void **state)
{
    (void)state;
    /* f<A<int, int>, A<that, that>, A<that, that>, ...> */
    char symbol[512] = "_Z1fI1AIiiE";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++)
        snprintf(symbol + strlen(symbol), 16, "S0_IS%c_S%c_E", *digit, *digit);
    snprintf(symbol + strlen(symbol), 16, "Evv");
    RT_SCOPED_FREE char *name = rt_demangle(symbol);
    assert_non_null(rt_after(name, "f<A<int, int>, A<A<int, int>, A<int, int> >, "));
    assert_int_equal(strlen(name), 65535);
}

static void a_rust_symbol_with_endless_lifetimes_stays_as_it_is(void **state)
{
    (void)state;
    assert_null(rt_demangle("_RNvC1a1bINvC1a1bFGzzzzzzzzzz_EuE"));
    RT_SCOPED_FREE char *alike = rt_demangle("_RINvCsDGabc_1a8CFGraphsFG0_EuE");
    assert_string_equal(alike, "a::CFGraphs::<for<'a, 'b> fn()>");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_table_that_is_one_huge_hole_is_left_out_and_the_cause_is_kept),
        cmocka_unit_test(a_section_that_unpacks_to_a_thousand_times_its_size_is_left_out),
        cmocka_unit_test(a_count_of_sections_in_the_first_one_is_believed_only_up_to_a_limit),
        cmocka_unit_test(a_symbol_that_doubles_at_each_step_gives_a_cut_name),
        cmocka_unit_test(a_rust_symbol_with_endless_lifetimes_stays_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
