#include "support/test.h"

#include "base/macros.h"
#include "profile/condense.h"

#define LIMIT 256
#define SAMPLES 100000

/* Sample `i` is on stack `i % stacks`, weighs `i`, and has a follower that counted `2 * i`. */
static void fill(struct rt_condenser *condenser, uint32_t stacks, uint64_t step)
{
    struct rt_profile *profile = condenser->profile;
    for (uint32_t i = 0; i < SAMPLES; i++) {
        const struct rt_sample_row row = {i * step, i, i % stacks, .cpu = (int32_t)(i % 3)};
        const struct rt_counter_row counter = {profile->samples.count, 2 * row.weight, 1};
        assert_int_equal(rt_vector_push(&profile->samples, row), 0);
        assert_int_equal(rt_vector_push(&profile->counters, counter), 0);
        profile->sample_count++;
        assert_int_equal(rt_condenser_take(condenser), 0);
    }
    assert_int_equal(rt_condenser_finish(condenser), 0);
}

static void check_totals(const struct rt_profile *profile, uint32_t stacks)
{
    RT_SCOPED_FREE struct {
        uint64_t count, weight, followed;
    } *totals = calloc(stacks, sizeof *totals);
    assert_non_null(totals);
    uint64_t time = 0;
    rt_vector_each(row, &profile->samples) {
        assert_true(row->time >= time);
        time = row->time;
        totals[row->node].count += rt_sample_count(row);
        totals[row->node].weight += row->weight;
    }
    rt_vector_each(row, &profile->counters) {
        assert_true(row->sample < profile->samples.count);
        totals[profile->samples.items[row->sample].node].followed += row->value;
    }
    const uint64_t each = SAMPLES / stacks;
    for (uint32_t node = 0; node < stacks; node++) {
        assert_int_equal(totals[node].count, each);
        assert_int_equal(totals[node].weight, each * node + each * (each - 1) / 2 * stacks);
        assert_int_equal(totals[node].followed, 2 * totals[node].weight);
    }
}

static void rows_stay_within_the_limit_and_totals_stay_exact(void **state)
{
    (void)state;
    static const uint64_t steps[] = {0, 1000, RT_SECOND};
    for (size_t i = 0; i < RT_COUNT(steps); i++) {
        RT_SCOPED(rt_profile_free) struct rt_profile profile;
        assert_int_equal(rt_profile_init(&profile), 0);
        RT_SCOPED(rt_condenser_free) struct rt_condenser condenser = {&profile, LIMIT};
        fill(&condenser, 5, steps[i]);
        check_totals(&profile, 5);
        assert_true(profile.samples.count + profile.counters.count < LIMIT);
        assert_true(steps[i] == 0 || profile.samples.count > 20);
        assert_int_equal(profile.samples.items[0].cpu, RINGTAIL_NO_CPU);
        assert_int_equal(profile.notes.count, 1);
    }
}

static void more_stacks_than_the_limit_are_all_kept(void **state)
{
    (void)state;
    RT_SCOPED(rt_profile_free) struct rt_profile profile;
    assert_int_equal(rt_profile_init(&profile), 0);
    RT_SCOPED(rt_condenser_free) struct rt_condenser condenser = {&profile, LIMIT};
    fill(&condenser, 1000, RT_MILLISECOND);
    check_totals(&profile, 1000);
    assert_true(profile.samples.count < 4000);
}

static void below_the_limit_nothing_changes(void **state)
{
    (void)state;
    RT_SCOPED(rt_profile_free) struct rt_profile profile;
    assert_int_equal(rt_profile_init(&profile), 0);
    RT_SCOPED(rt_condenser_free) struct rt_condenser condenser = {&profile, SIZE_MAX};
    fill(&condenser, 5, 0);
    assert_int_equal(profile.samples.count, SAMPLES);
    assert_int_equal(profile.notes.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rows_stay_within_the_limit_and_totals_stay_exact),
        cmocka_unit_test(more_stacks_than_the_limit_are_all_kept),
        cmocka_unit_test(below_the_limit_nothing_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
