/* ELF files, with this test's own executable as the example. */
#include "support/test.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/sendfile.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "object/functions.h"
#include "process/modules.h"
#include "symbol/namer.h"

struct copy {
    char path[64];
    int fd;
    struct stat status;
    struct rt_modules modules;
    struct rt_namer namer;
};

static int make_copy(void **state)
{
    struct copy *copy = *state = calloc(1, sizeof *copy);
    snprintf(copy->path, sizeof copy->path, "/tmp/ringtail-object-XXXXXX");
    copy->fd = mkstemp(copy->path);
    RT_SCOPED_CLOSE int original = open("/proc/self/exe", O_RDONLY);
    while (sendfile(copy->fd, original, NULL, 1 << 30) > 0)
        continue;
    fstat(copy->fd, &copy->status);
    return rt_modules_init(&copy->modules);
}

static int remove_copy(void **state)
{
    struct copy *copy = *state;
    rt_namer_free(&copy->namer);
    rt_modules_free(&copy->modules);
    unlink(copy->path);
    close(copy->fd);
    free(copy);
    return 0;
}

/* As mapped by a process that has since exited. */
static struct rt_module *resolve(struct copy *copy, struct ringtail_mapping mapping,
                                 uint64_t wall_time)
{
    struct rt_module *module;
    mapping.path = copy->path;
    assert_succeeds(rt_modules_resolve(&copy->modules, -1, &mapping, wall_time, &module), NULL);
    return module;
}

static struct rt_module *resolve_now(struct copy *copy)
{
    return resolve(copy, (struct ringtail_mapping){.inode = copy->status.st_ino},
                   rt_system_now(CLOCK_REALTIME));
}

static int note_bias(struct dl_phdr_info *info, size_t size, void *bias)
{
    (void)size;
    *(uint64_t *)bias = info->dlpi_addr;
    return 1;
}

static uint64_t address_of_note_bias(void)
{
    uint64_t bias = 0;
    dl_iterate_phdr(note_bias, &bias);
    return (uintptr_t)note_bias - bias;
}

static bool is_named(struct copy *copy, struct rt_module *module)
{
    RT_SCOPED(rt_naming_free) struct rt_naming naming = {0};
    const struct rt_code_address code = {module, address_of_note_bias() + 1};
    assert_succeeds(rt_namer_find(&copy->namer, code, &naming), NULL);
    const char *symbol = naming.frames.items[0].symbol;
    if (symbol)
        assert_string_equal(symbol, "note_bias");
    return symbol;
}

static void the_unwind_table_gives_a_functions_start(void **state)
{
    struct rt_object *object = resolve_now(*state)->object;
    assert_int_equal(rt_function_at(object, address_of_note_bias() + 1)->start,
                     address_of_note_bias());
    assert_null(rt_function_at(object, 1));
    assert_null(rt_function_at(object, UINT64_MAX));
}

static void a_file_that_is_deleted_once_pinned_keeps_its_names(void **state)
{
    struct copy *copy = *state;
    struct rt_module *module = resolve_now(copy);
    unlink(copy->path);
    rt_close(&copy->fd);
    assert_true(is_named(copy, module));
}

static void a_file_that_is_truncated_once_pinned_has_no_names_and_does_no_harm(void **state)
{
    struct copy *copy = *state;
    struct rt_module *module = resolve_now(copy);
    assert_int_equal(ftruncate(copy->fd, 0), 0);
    assert_false(is_named(copy, module));
    assert_true(module->object->stale);
}

static void a_file_that_is_rewritten_once_pinned_has_no_names(void **state)
{
    struct copy *copy = *state;
    struct rt_module *module = resolve_now(copy);
    assert_int_equal(pwrite(copy->fd, "other", 5, copy->status.st_size - 100), 5);
    assert_false(is_named(copy, module));
}

static void only_the_file_that_was_mapped_is_accepted(void **state)
{
    struct copy *copy = *state;
    const uint64_t now = rt_system_now(CLOCK_REALTIME);
    const struct ringtail_mapping same_inode = {.inode = copy->status.st_ino};
    const struct ringtail_mapping other_inode = {.inode = copy->status.st_ino + 1};
    const struct ringtail_mapping other_build = {.build_id = (const uint8_t *)"abcd",
                                                 .build_id_size = 4};
    assert_int_equal(resolve(copy, other_inode, now)->failure, -ESTALE);
    assert_int_equal(resolve(copy, other_build, now)->failure, -ESTALE);
    assert_int_equal(resolve(copy, same_inode, now - 3600 * RT_SECOND)->failure, -ESTALE);
    assert_non_null(resolve(copy, same_inode, now)->object);
}

static void a_file_is_one_module_by_inode_and_by_build_id(void **state)
{
    struct rt_module *module = resolve_now(*state);
    const struct ringtail_mapping by_id = {.build_id = module->build_id.bytes,
                                           .build_id_size = module->build_id.size};
    assert_int_not_equal(by_id.build_id_size, 0);
    assert_ptr_equal(resolve(*state, by_id, 0), module);
    assert_ptr_equal(resolve_now(*state), module);
}

static void a_fifo_in_a_files_place_does_not_block(void **state)
{
    struct copy *copy = *state;
    unlink(copy->path);
    assert_int_equal(mkfifo(copy->path, 0600), 0);
    assert_int_equal(resolve_now(copy)->failure, -ENOEXEC);
}

static void damaged_headers_do_no_harm(void **state)
{
    struct copy *copy = *state;
    uint64_t seed = 3;
    int opened = 0;
    for (int round = 0; round < 300; round++) {
        uint8_t before;
        uint8_t after = (uint8_t)random_next(&seed);
        off_t at = (off_t)(random_next(&seed) % 1024);
        at = round % 2 ? at % 256 : copy->status.st_size - 1 - 2 * at;
        assert_int_equal(pread(copy->fd, &before, 1, at), 1);
        assert_int_equal(pwrite(copy->fd, &after, 1, at), 1);
        RT_SCOPED(rt_namer_free) struct rt_namer namer = {0};
        struct rt_module module = {.path = copy->path};
        RT_SCOPED(rt_naming_free) struct rt_naming name = {0};
        if (rt_object_from_file(copy->fd, (size_t)copy->status.st_size, &module.object) == 0) {
            opened++;
            assert_succeeds(rt_namer_find(&namer, (struct rt_code_address){&module, 1}, &name),
                            NULL);
        }
        rt_object_free(module.object);
        assert_int_equal(pwrite(copy->fd, &before, 1, at), 1);
    }
    assert_in_range(opened, 200, 299);
}

static void of_segments_that_share_a_page_the_executable_one_sets_the_bias(void **state)
{
    (void)state;
    GElf_Phdr segments[] = {
        {.p_type = PT_LOAD, .p_flags = PF_R, .p_offset = 0, .p_vaddr = 0, .p_filesz = 0x900},
        {.p_type = PT_LOAD,
         .p_flags = PF_R | PF_X,
         .p_offset = 0x900,
         .p_vaddr = 0x1900,
         .p_filesz = 0x100},
        {.p_type = PT_LOAD,
         .p_flags = PF_R | PF_W,
         .p_offset = 0xa00,
         .p_vaddr = 0x2a00,
         .p_filesz = 0x500},
    };
    const struct rt_object object = {.segments = {segments, RT_COUNT(segments)}};
    assert_int_equal(rt_object_offset_to_address(&object, 0, 0x1000), 0x1000);
}

#define WITH_COPY(test) cmocka_unit_test_setup_teardown(test, make_copy, remove_copy)

int main(void)
{
    const struct CMUnitTest tests[] = {
        WITH_COPY(the_unwind_table_gives_a_functions_start),
        WITH_COPY(a_file_that_is_deleted_once_pinned_keeps_its_names),
        WITH_COPY(a_file_that_is_truncated_once_pinned_has_no_names_and_does_no_harm),
        WITH_COPY(a_file_that_is_rewritten_once_pinned_has_no_names),
        WITH_COPY(only_the_file_that_was_mapped_is_accepted),
        WITH_COPY(a_file_is_one_module_by_inode_and_by_build_id),
        WITH_COPY(a_fifo_in_a_files_place_does_not_block),
        WITH_COPY(damaged_headers_do_no_harm),
        cmocka_unit_test(of_segments_that_share_a_page_the_executable_one_sets_the_bias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
