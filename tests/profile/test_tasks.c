/* Address spaces over time, from made-up records. The files do not exist: only their paths matter.
 */
#include "support/test.h"

#include "base/macros.h"
#include "process/tasks.h"

static struct rt_tasks tasks;
static uint64_t now;

static int set_up(void **state)
{
    (void)state;
    return rt_tasks_init(&tasks, 0);
}

static int tear_down(void **state)
{
    (void)state;
    rt_tasks_free(&tasks);
    return 0;
}

static void apply(struct ringtail_record record, int pid, int tid)
{
    record.pid = pid;
    record.tid = tid;
    record.time = ++now;
    assert_succeeds(rt_tasks_apply(&tasks, &record), NULL);
}

static void map(int pid, uint64_t start, uint64_t end, const char *path)
{
    const struct ringtail_mapping mapping = {
        .address = start, .length = end - start, .path = path, .executable = true};
    apply((struct ringtail_record){.kind = RINGTAIL_RECORD_MAPPING, .mapping = &mapping}, pid, pid);
}

static void exec(int pid, const char *text)
{
    const struct ringtail_name name = {text, true};
    apply((struct ringtail_record){.kind = RINGTAIL_RECORD_NAME, .name = &name}, pid, pid);
}

static void start(int parent, int pid, int tid)
{
    const struct ringtail_task task = {parent, parent};
    apply((struct ringtail_record){.kind = RINGTAIL_RECORD_FORK, .task = &task}, pid, tid);
}

static void end(int pid, int tid)
{
    apply((struct ringtail_record){.kind = RINGTAIL_RECORD_EXIT}, pid, tid);
}

static const struct rt_region *region_at(int pid, int tid, uint64_t address)
{
    return rt_address_space_find(rt_tasks_thread(&tasks, pid, tid)->process->space, address);
}

static const char *path_at(int pid, uint64_t address)
{
    const struct rt_region *region = region_at(pid, pid, address);
    return region ? region->module->path : "none";
}

static void a_child_starts_as_its_parent_and_then_goes_its_own_way(void **state)
{
    (void)state;
    exec(1, "parent");
    map(1, 100, 200, "/no/a");
    start(1, 2, 2);
    map(2, 300, 400, "/no/b");
    map(1, 100, 200, "/no/c");
    assert_string_equal(rt_tasks_thread(&tasks, 2, 2)->name, "parent");
    assert_string_equal(path_at(2, 150), "/no/a");
    assert_string_equal(path_at(1, 150), "/no/c");
    assert_string_equal(path_at(1, 350), "none");
}

static void exec_leaves_nothing_of_the_old_program(void **state)
{
    (void)state;
    map(1, 100, 200, "/no/a");
    start(1, 2, 2);
    exec(2, "new");
    assert_string_equal(path_at(2, 150), "none");
    assert_string_equal(path_at(1, 150), "/no/a");
}

static void a_reused_pid_is_a_new_process(void **state)
{
    (void)state;
    map(1, 100, 200, "/no/a");
    map(2, 300, 400, "/no/old");
    end(2, 2);
    start(1, 2, 2);
    now += 10 * RT_SECOND;
    end(1, 1);
    assert_string_equal(path_at(2, 350), "none");
    assert_string_equal(path_at(2, 150), "/no/a");
}

static void a_process_outlives_its_main_thread_and_goes_with_its_last(void **state)
{
    (void)state;
    map(1, 100, 200, "/no/a");
    start(1, 1, 2);
    end(1, 1);
    now += 10 * RT_SECOND;
    end(1, 2);
    assert_int_equal(tasks.threads.count, 1);
    assert_non_null(region_at(1, 2, 150));
    now += 10 * RT_SECOND;
    end(9, 9);
    assert_int_equal(tasks.threads.count + tasks.processes.count, 0);
}

static void short_processes_do_not_pile_up(void **state)
{
    (void)state;
    for (int pid = 2; pid < 20000; pid++) {
        start(1, pid, pid);
        end(pid, pid);
        now += RT_MILLISECOND;
    }
    assert_in_range(tasks.processes.count, 1, 500);
}

static void mappings_replace_whatever_they_overlap(void **state)
{
    (void)state;
    enum {
        PAGES = 300
    };
    /* Each page's bias, + 1. A mapping of offset 0 has its own start as the bias. */
    uint64_t expected[PAGES] = {0};
    uint64_t seed = 5;
    for (int round = 0; round < 2000; round++) {
        uint64_t first = random_next(&seed) % PAGES;
        uint64_t last = first + 1 + random_next(&seed) % (round % 50 ? 6 : 100);
        last = RT_MIN(last, PAGES);
        map(1, first, last, "/no/a");
        for (uint64_t page = first; page < last; page++)
            expected[page] = first + 1;
        for (uint64_t page = 0; page < PAGES; page++) {
            const struct rt_region *region = region_at(1, 1, page);
            assert_int_equal(region ? region->bias + 1 : 0, expected[page]);
        }
    }
}

#define TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_child_starts_as_its_parent_and_then_goes_its_own_way),
        TEST(exec_leaves_nothing_of_the_old_program),
        TEST(a_reused_pid_is_a_new_process),
        TEST(a_process_outlives_its_main_thread_and_goes_with_its_last),
        TEST(short_processes_do_not_pile_up),
        TEST(mappings_replace_whatever_they_overlap),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
