#include "support/test.h"

#include "base/macros.h"
#include "recorder/stack_roots.h"

#define BIAS UINT64_C(0x555500000000)
#define ENTRY 0x1040
#define IN_ENTRY (ENTRY + 0x20)
#define ROOT_WORD 100

struct world {
    struct rt_stack_roots roots;
    struct rt_object object;
    struct rt_module module;
    struct rt_address_space *space;
    uint64_t stack[1000];
    uint64_t stack_pointer;
    struct ringtail_registers registers;
    struct ringtail_sample sample;
    struct ringtail_record record;
};

static void sample_from(struct world *world, size_t word)
{
    world->stack_pointer = UINT64_C(0x7ffc00000000) + 8 * word;
    world->sample.stack = &world->stack[word];
    world->sample.stack_size = sizeof world->stack - 8 * word;
}

static int set_up(void **state)
{
    const struct rt_architecture *architecture = rt_architecture_native();
    struct world *world = *state = calloc(1, sizeof *world);
    world->object.header.e_entry = ENTRY;
    world->module.object = &world->object;
    world->stack[ROOT_WORD] = BIAS + IN_ENTRY + 1;
    world->registers = (struct ringtail_registers){
        64, UINT64_C(1) << architecture->perf_numbers[architecture->stack_pointer],
        &world->stack_pointer};
    world->sample.user_registers = &world->registers;
    world->record = (struct ringtail_record){.tid = 7, .sample = &world->sample};
    sample_from(world, 0);
    return rt_address_space_map(&world->space,
                                (struct rt_region){BIAS, BIAS + 0x10000, BIAS, &world->module});
}

static int tear_down(void **state)
{
    struct world *world = *state;
    rt_address_space_release(world->space);
    free(world);
    return 0;
}

static void note(struct world *world, uint64_t root)
{
    rt_stack_roots_note(&world->roots, &world->record, world->space,
                        (struct rt_code_address){&world->module, root});
}

static uint64_t words_needed(const struct world *world)
{
    return rt_stack_roots_needed(&world->roots, &world->record) / 8;
}

static void later_samples_end_a_little_past_the_entry_points_frame(void **state)
{
    struct world *world = *state;
    assert_int_equal(words_needed(world), 1000);
    world->stack[10] = world->stack[ROOT_WORD];
    note(world, IN_ENTRY);
    assert_int_equal(words_needed(world), ROOT_WORD + 32);
    sample_from(world, 40);
    assert_int_equal(words_needed(world), ROOT_WORD - 40 + 32);
    sample_from(world, ROOT_WORD + 1);
    assert_int_equal(words_needed(world), 1000 - ROOT_WORD - 1);
}

static void a_stack_without_that_word_is_copied_whole_until_it_is_noted(void **state)
{
    struct world *world = *state;
    note(world, IN_ENTRY);
    world->stack[500] = world->stack[ROOT_WORD] | UINT64_C(0x002a) << 48;
    world->stack[ROOT_WORD] = 1;
    assert_int_equal(words_needed(world), 1000);
    note(world, IN_ENTRY);
    assert_int_equal(words_needed(world), 500 + 32);
}

static void a_coroutines_root_cuts_nothing(void **state)
{
    struct world *world = *state;
    world->stack[ROOT_WORD] = BIAS + 0x2001;
    note(world, 0x2000);
    assert_int_equal(words_needed(world), 1000);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(later_samples_end_a_little_past_the_entry_points_frame),
        TEST(a_stack_without_that_word_is_copied_whole_until_it_is_noted),
        TEST(a_coroutines_root_cuts_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
