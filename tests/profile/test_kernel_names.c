#include "support/test.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/resource.h>

#include "base/macros.h"
#include "recorder/builder.h"
#include "support/seeds.h"

#define CORE                       \
    "ffffffff81000000 T _stext\n"  \
    "ffffffff81000000 T startup\n" \
    "ffffffff81000100 t second\n"  \
    "ffffffff81000200 T _etext\n"  \
    "ffffffff81000300 D data\n"
#define LOADED UINT64_C(0xffffffffc0000000)

/* Time is far ahead of the real clock, so that a read of kallsyms has the time of its sample. */
struct world {
    struct rt_builder builder;
    char path[32];
    uint64_t time;
};

static int set_up(void **state)
{
    struct world *world = *state = calloc(1, sizeof *world);
    strcpy(world->path, "/tmp/ringtail-test-XXXXXX");
    close(mkstemp(world->path));
    world->time = UINT64_C(1) << 62;
    assert_int_equal(rt_builder_init(&world->builder, 0), 0);
    world->builder.stacks.kernel.path = world->path;
    return rt_vector_push(&world->builder.profile.events, (struct rt_event_row){0});
}

static int tear_down(void **state)
{
    struct world *world = *state;
    rt_builder_free(&world->builder);
    unlink(world->path);
    free(world);
    return 0;
}

static void list(struct world *world, const char *text)
{
    FILE *file = fopen(world->path, "w");
    assert_non_null(file);
    fputs(text, file);
    keep_seed("kallsyms", text, strlen(text), "", 0);
    assert_int_equal(fclose(file), 0);
}

static void announce(struct world *world, uint64_t address, const char *name, uint16_t flags)
{
    const struct ringtail_kernel_symbol symbol = {address, 0x40, PERF_RECORD_KSYMBOL_TYPE_BPF,
                                                  flags, name};
    const struct ringtail_record record = {
        .kind = RINGTAIL_RECORD_KERNEL_SYMBOL, .time = ++world->time, .kernel_symbol = &symbol};
    assert_int_equal(rt_builder_add(&world->builder, &record), 0);
}

/* Takes a sample, and gives "MODULE NAME". */
static const char *at(struct world *world, uint64_t address)
{
    const struct ringtail_sample sample = {.ip = address};
    const struct ringtail_record record = {.kind = RINGTAIL_RECORD_SAMPLE,
                                           .level = RINGTAIL_LEVEL_KERNEL,
                                           .time = ++world->time,
                                           .sample = &sample};
    assert_int_equal(rt_builder_add(&world->builder, &record), 1);
    const struct rt_profile *profile = &world->builder.profile;
    const uint32_t node = profile->samples.items[profile->samples.count - 1].node;
    const uint32_t index = profile->locations.items[rt_profile_innermost(profile, node)].function;
    const struct rt_function_row *function = &profile->functions.items[index];
    assert_true(profile->modules.items[function->module].flags & RT_MODULE_IS_KERNEL);
    static char text[128];
    snprintf(text, sizeof text, "%s %s", rt_profile_module_name(profile, function->module),
             function->name ? rt_profile_text(profile, function->name) : "none");
    return text;
}

static void a_function_reaches_to_the_next_and_not_past_its_section(void **state)
{
    list(*state, CORE "half a li");
    assert_string_equal(at(*state, 0xffffffff810000ff), "[kernel] startup");
    assert_string_equal(at(*state, 0xffffffff810001ff), "[kernel] second");
    assert_string_equal(at(*state, 0xffffffff81000300), "[kernel] none");
}

static void a_long_list_is_read_across_its_pieces_and_keeps_the_best_alias(void **state)
{
    struct world *world = *state;
    FILE *file = fopen(world->path, "w");
    assert_non_null(file);
    fputs("0000000001000000 T for_booting\n", file);
    for (unsigned i = 0; i < 3000; i++) {
        const char *const names[] = {"T __a", "t b", "T c", "T _d"};
        for (unsigned j = 0; j < RT_COUNT(names); j++)
            fprintf(file, "ffffffff81%04x00 %s%u\n", i, names[(i + j) % RT_COUNT(names)], i);
    }
    assert_int_equal(fclose(file), 0);
    for (unsigned i = 0; i < 3000; i++) {
        char expected[32];
        snprintf(expected, sizeof expected, "[kernel] c%u", i);
        assert_string_equal(at(world, 0xffffffff810000ff + (i << 8)), expected);
    }
    assert_string_equal(at(world, 0xffffffff82000000), "[kernel] none");
}

static void modules_and_programs_have_their_own_names_and_claim_no_gap(void **state)
{
    list(*state, CORE "ffffffffc0002100 t last\t[extra]\n"
                      "ffffffffc0000000 t first\t[extra]\n"
                      "ffffffffc0008000 t before_data\t[other]\n"
                      "ffffffffc0008080 r table\t[other]\n"
                      "ffffffffc000a000 t bpf_prog_1_a\t[bpf]\n"
                      "ffffffffc000c000 t bpf_prog_2_b\t[bpf]\n");
    assert_string_equal(at(*state, LOADED + 0x20ff), "[extra] first");
    assert_string_equal(at(*state, LOADED + 0x2100), "[extra] last");
    assert_string_equal(at(*state, LOADED + 0x3000), "[kernel] none");
    assert_string_equal(at(*state, LOADED + 0x807f), "[other] before_data");
    assert_string_equal(at(*state, LOADED + 0x8080), "[kernel] none");
    assert_string_equal(at(*state, LOADED + 0xa010), "[bpf] bpf_prog_1_a");
    assert_string_equal(at(*state, LOADED + 0xb000), "[kernel] none");

    struct world *world = *state;
    rt_kallsyms_set_size(&world->builder.stacks.kernel.listed, LOADED + 0xc000, 0x20);
    assert_string_equal(at(world, LOADED + 0xc01f), "[bpf] bpf_prog_2_b");
    assert_string_equal(at(world, LOADED + 0xc020), "[kernel] none");
}

static void records_name_programs_as_they_come_and_go(void **state)
{
    list(*state, CORE "ffffffffc0000000 t listed\t[bpf]\n");
    assert_string_equal(at(*state, LOADED), "[bpf] listed");
    announce(*state, LOADED, "listed", PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER);
    assert_string_equal(at(*state, LOADED), "[kernel] none");
    announce(*state, LOADED, "one", 0);
    assert_string_equal(at(*state, LOADED), "[bpf] one");
    assert_string_equal(at(*state, LOADED + 0x40), "[kernel] none");
    announce(*state, LOADED - 0x10, "two", 0);
    assert_string_equal(at(*state, LOADED), "[bpf] two");
    assert_string_equal(at(*state, LOADED + 0x3f), "[kernel] none");
}

static void what_is_loaded_without_a_record_is_found_by_reading_again(void **state)
{
    struct world *world = *state;
    list(world, CORE);
    announce(world, LOADED + 0x8000, "ours", 0);
    assert_string_equal(at(world, LOADED), "[kernel] none");
    list(world, CORE "ffffffffc0000000 t late\t[extra]\nffffffffc0008000 t theirs\t[bpf]\n");
    assert_string_equal(at(world, LOADED), "[kernel] none");
    world->time += RT_SECOND;
    assert_string_equal(at(world, LOADED), "[extra] late");
    world->time += 3 * RT_SECOND;
    assert_string_equal(at(world, LOADED + 0x8000), "[bpf] theirs");
}

static void code_that_is_never_listed_causes_few_reads(void **state)
{
    struct world *world = *state;
    list(world, CORE);
    for (int i = 0; i < 1000; i++, world->time += 10 * RT_MILLISECOND)
        at(world, LOADED);
    assert_in_range(world->builder.stacks.kernel.misses, 2, 7);
}

static void hidden_addresses_give_no_names_and_a_note(void **state)
{
    struct world *world = *state;
    list(world, "0000000000000000 T startup\n0000000000000000 t second\t[extra]");
    assert_string_equal(at(world, 0xffffffff81000000), "[kernel] none");
    assert_int_equal(rt_builder_note_limits(&world->builder), 0);
    const struct rt_profile *profile = &world->builder.profile;
    assert_int_equal(profile->notes.count, 1);
    assert_string_equal(rt_profile_text(profile, profile->notes.items[0].name),
                        "kernel-names-hidden");
}

static void a_lack_of_descriptors_is_named_and_passes(void **state)
{
    struct world *world = *state;
    list(world, CORE);
    struct rlimit limit;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}), 0);
    const char *early = at(world, 0xffffffff81000100);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &limit), 0);
    assert_string_equal(early, "[kernel] none");

    world->time += RT_SECOND;
    assert_string_equal(at(world, 0xffffffff81000100), "[kernel] second");
    assert_int_equal(rt_builder_note_limits(&world->builder), 0);
    const struct rt_profile *profile = &world->builder.profile;
    assert_int_equal(profile->notes.count, 1);
    assert_non_null(
        strstr(rt_profile_text(profile, profile->notes.items[0].text), "Too many open files"));
    rt_stacks_end_profile(&world->builder.stacks);
    assert_int_equal(world->builder.stacks.kernel.shortage, 0);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_function_reaches_to_the_next_and_not_past_its_section),
        TEST(a_long_list_is_read_across_its_pieces_and_keeps_the_best_alias),
        TEST(modules_and_programs_have_their_own_names_and_claim_no_gap),
        TEST(records_name_programs_as_they_come_and_go),
        TEST(what_is_loaded_without_a_record_is_found_by_reading_again),
        TEST(code_that_is_never_listed_causes_few_reads),
        TEST(hidden_addresses_give_no_names_and_a_note),
        TEST(a_lack_of_descriptors_is_named_and_passes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
