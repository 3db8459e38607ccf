/* Reading DWARF when things go wrong, with a copy of this test's own executable as the example. */
#include "support/test.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "base/macros.h"
#include "symbol/debug_info.h"
#include "symbol/demangle.h"
#include "symbol/dwarf_file.h"

struct copy {
    char path[64];
    int fd;
    struct rt_object *object;
    struct rt_debug_info *info;
    struct rt_naming naming;
};

static int make_copy(void **state)
{
    struct copy *copy = *state = calloc(1, sizeof *copy);
    snprintf(copy->path, sizeof copy->path, "/tmp/ringtail-dwarf-XXXXXX");
    copy->fd = mkstemp(copy->path);
    RT_SCOPED_CLOSE int original = open("/proc/self/exe", O_RDONLY);
    while (sendfile(copy->fd, original, NULL, 1 << 30) > 0)
        continue;
    copy->object = rt_debug_search_try(NULL, copy->path);
    copy->info = rt_debug_info_new(copy->object, (struct rt_debug_origin){copy->path});
    return unlink(copy->path);
}

static int remove_copy(void **state)
{
    struct copy *copy = *state;
    rt_naming_free(&copy->naming);
    rt_debug_info_free(copy->info);
    rt_object_free(copy->object);
    close(copy->fd);
    free(copy);
    return 0;
}

static int note_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
    (void)size;
    *(uint64_t *)bias = info->dlpi_addr;
    return 1;
}

static const struct rt_source_frame *describe_note_bias(struct copy *copy)
{
    uint64_t bias = 0;
    dl_iterate_phdr(note_bias, &bias);
    const uint64_t address = (uintptr_t)note_bias - bias;
    assert_succeeds(rt_naming_reset(&copy->naming, address, (struct rt_source_frame){0}), NULL);
    rt_debug_info_add(copy->info, address, &copy->naming);
    return copy->naming.frames.items;
}

static size_t open_descriptors(void)
{
    RT_SCOPED_VECTOR rt_ints numbers = {0};
    assert_succeeds(rt_folder_numbers("/proc/self/fd", &numbers), NULL);
    return numbers.count;
}

static void a_deleted_file_gives_lines_and_takes_no_descriptor(void **state)
{
    const size_t before = open_descriptors();
    const struct rt_source_frame *frame = describe_note_bias(*state);
    assert_string_equal(frame->name, "note_bias");
    assert_contains(frame->file, "test_dwarf.c");
    assert_in_range(frame->line, 1, __LINE__);
    assert_int_equal(open_descriptors(), before);
}

static void a_truncated_file_gives_nothing_and_says_why(void **state)
{
    struct copy *copy = *state;
    assert_int_equal(ftruncate(copy->fd, 4096), 0);
    assert_null(describe_note_bias(copy)->symbol);
    assert_contains(rt_debug_info_trouble(copy->info), "changed");
}

static void what_has_been_read_outlasts_a_truncation(void **state)
{
    struct copy *copy = *state;
    const uint32_t line = describe_note_bias(copy)->line;
    assert_int_equal(ftruncate(copy->fd, 0), 0);
    assert_int_not_equal(line, 0);
    assert_int_equal(describe_note_bias(copy)->line, line);
}

/* Does what libdw does when an allocation fails. Replacing its handler is the way to get at it. */
static int run_out_of_memory(void *file)
{
    dwarf_new_oom_handler(((struct rt_dwarf_file *)file)->dwarf, abort)();
    return 0;
}

static void lack_of_memory_in_libdw_is_an_error_and_no_exit(void **state)
{
    struct copy *copy = *state;
    RT_SCOPED(rt_dwarf_file_guard) struct rt_dwarf_file *file = NULL;
    assert_succeeds(rt_dwarf_file_open(copy->object, false, &file), NULL);
    assert_int_equal(rt_dwarf_protect(run_out_of_memory, file), -ENOMEM);
}

static void a_stub_is_demangled_like_its_function(void **state)
{
    (void)state;
    RT_SCOPED_FREE char *name = rt_demangle("_ZN4shop4CartIiE5totalEiPKc@plt");
    assert_string_equal(name, "shop::Cart<int>::total@plt");
}

int main(void)
{
#define WITH_COPY(test) cmocka_unit_test_setup_teardown(test, make_copy, remove_copy)
    const struct CMUnitTest tests[] = {
        WITH_COPY(a_deleted_file_gives_lines_and_takes_no_descriptor),
        WITH_COPY(a_truncated_file_gives_nothing_and_says_why),
        WITH_COPY(what_has_been_read_outlasts_a_truncation),
        WITH_COPY(lack_of_memory_in_libdw_is_an_error_and_no_exit),
        cmocka_unit_test(a_stub_is_demangled_like_its_function),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
