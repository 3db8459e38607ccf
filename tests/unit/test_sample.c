/* The parts of a sample that have rules of their own. test_sample_property.c covers the rest. */
#include "harness.h"

static struct wire wire;

static void encode(struct perf_event_attr attr, const struct sample_model *model)
{
    use_decoder(&attr);
    wire_sample(&wire, &attr, model);
}

#define ATTR(...) ((struct perf_event_attr){__VA_ARGS__})
#define MODEL(...) (&(struct sample_model){__VA_ARGS__})

TEST(the_exact_ip_bit_is_reported)
{
    encode(ATTR(.sample_type = PERF_SAMPLE_IP), MODEL(.misc = PERF_RECORD_MISC_EXACT_IP));
    assert_true(decode(&wire)->sample->exact_ip);
    encode(ATTR(.sample_type = PERF_SAMPLE_IP), MODEL(.misc = PERF_RECORD_MISC_USER));
    assert_false(decode(&wire)->sample->exact_ip);
}

TEST(every_privilege_level_is_told_apart)
{
    const enum ringtail_level levels[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
        [PERF_RECORD_MISC_KERNEL] = RINGTAIL_LEVEL_KERNEL,
        [PERF_RECORD_MISC_USER] = RINGTAIL_LEVEL_USER,
        [PERF_RECORD_MISC_HYPERVISOR] = RINGTAIL_LEVEL_HYPERVISOR,
        [PERF_RECORD_MISC_GUEST_KERNEL] = RINGTAIL_LEVEL_GUEST_KERNEL,
        [PERF_RECORD_MISC_GUEST_USER] = RINGTAIL_LEVEL_GUEST_USER,
    };
    for (size_t mode = 0; mode < RT_COUNT(levels); mode++) {
        encode(ATTR(0), MODEL(.misc = mode | PERF_RECORD_MISC_EXACT_IP));
        assert_int_equal(decode(&wire)->level, levels[mode]);
    }
}

TEST(a_sample_without_a_period_weighs_the_fixed_period)
{
    encode(ATTR(.sample_period = 500), MODEL(0));
    assert_int_equal(decode(&wire)->sample->period, 500);
    encode(ATTR(.freq = 1, .sample_freq = 500), MODEL(0));
    assert_int_equal(decode(&wire)->sample->period, 0);
}

TEST(registers_come_with_their_abi_or_not_at_all)
{
    const struct perf_event_attr attr = {.sample_type = PERF_SAMPLE_REGS_USER,
                                         .sample_regs_user = 1 << 2 | 1 << 7};
    uint64_t value;
    encode(attr, MODEL(.user_abi = PERF_SAMPLE_REGS_ABI_32, .user_registers = {[7] = 77}));
    const struct ringtail_registers *registers = decode(&wire)->sample->user_registers;
    assert_int_equal(registers->bits, 32);
    assert_true(ringtail_registers_get(registers, 7, &value));
    assert_int_equal(value, 77);
    assert_false(ringtail_registers_get(registers, 3, &value));
    assert_false(ringtail_registers_get(registers, 64 + 7, &value));

    encode(attr, MODEL(.user_abi = PERF_SAMPLE_REGS_ABI_64));
    assert_int_equal(decode(&wire)->sample->user_registers->bits, 64);
    encode(attr, MODEL(.user_abi = PERF_SAMPLE_REGS_ABI_NONE));
    assert_null(decode(&wire)->sample->user_registers);
    assert_false(ringtail_registers_get(NULL, 7, &value));
}

TEST(an_unknown_register_abi_is_malformed)
{
    encode(ATTR(.sample_type = PERF_SAMPLE_REGS_USER, .sample_regs_user = 1), MODEL(.user_abi = 3));
    assert_fails(try_decode(&wire), EBADMSG, "register ABI");
    encode(ATTR(.sample_type = PERF_SAMPLE_REGS_INTR, .sample_regs_intr = 1),
           MODEL(.interrupt_abi = 3));
    assert_fails(try_decode(&wire), EBADMSG, "register ABI");
}

static void encode_stack(size_t size, uint64_t used)
{
    encode(ATTR(.sample_type = PERF_SAMPLE_STACK_USER),
           MODEL(.stack = {"0123456789abcdef", size}, .stack_used = used));
}

TEST(a_stack_shows_only_its_used_part_in_place)
{
    encode_stack(16, 5);
    assert_int_equal(decode(&wire)->sample->stack_size, 5);
    assert_int_equal(decode(&wire)->sample->stack_capacity, 16);
    assert_ptr_equal(decode(&wire)->sample->stack, wire.bytes + 16);
}

TEST(a_stack_of_size_zero_is_none_and_an_unused_one_is_empty)
{
    encode_stack(0, 0);
    assert_null(decode(&wire)->sample->stack);
    encode_stack(16, 0);
    assert_non_null(decode(&wire)->sample->stack);
    assert_int_equal(decode(&wire)->sample->stack_size, 0);
}

TEST(a_stack_that_uses_more_than_its_size_is_malformed)
{
    encode_stack(16, 17);
    assert_fails(try_decode(&wire), EBADMSG, "more bytes than it has");
}

TEST(a_length_that_overflows_is_malformed)
{
    const uint64_t fields[] = {PERF_SAMPLE_READ, PERF_SAMPLE_CALLCHAIN, PERF_SAMPLE_BRANCH_STACK,
                               PERF_SAMPLE_STACK_USER, PERF_SAMPLE_AUX};
    const uint64_t lengths[] = {UINT64_C(1) << 61, (UINT64_C(1) << 61) + 1, UINT64_MAX - 7};
    for (size_t i = 0; i < RT_COUNT(fields); i++) {
        use_decoder(&ATTR(.sample_type = fields[i], .read_format = PERF_FORMAT_GROUP));
        for (size_t j = 0; j < RT_COUNT(lengths); j++) {
            wire_begin(&wire, PERF_RECORD_SAMPLE, 0);
            wire_u64(&wire, lengths[j]);
            wire_u64(&wire, 0);
            assert_fails(try_decode(&wire), EBADMSG, "ends before its fields");
        }
    }
}

/* Gives each run as its level's letter and its addresses, which are single digits. */
static const char *runs_of(const uint64_t *chain, size_t count)
{
    static const char letters[] = {
        [RINGTAIL_LEVEL_UNKNOWN] = '?',      [RINGTAIL_LEVEL_KERNEL] = 'k',
        [RINGTAIL_LEVEL_USER] = 'u',         [RINGTAIL_LEVEL_HYPERVISOR] = 'h',
        [RINGTAIL_LEVEL_GUEST] = 'G',        [RINGTAIL_LEVEL_GUEST_USER] = 'U',
        [RINGTAIL_LEVEL_GUEST_KERNEL] = 'K', [RINGTAIL_LEVEL_USER_DEFERRED] = 'd',
    };
    static char text[64];
    char *at = text;
    encode(ATTR(.sample_type = PERF_SAMPLE_CALLCHAIN), MODEL(.callchain = {chain, count}));
    const struct ringtail_sample *sample = decode(&wire)->sample;
    for (struct ringtail_callchain_run run = {0}; ringtail_callchain_next(sample, &run);) {
        *at++ = letters[run.level];
        for (size_t i = 0; i < run.count; i++)
            *at++ = (char)('0' + run.addresses[i]);
    }
    *at = '\0';
    return text;
}

#define RUNS(...) runs_of((uint64_t[]){__VA_ARGS__}, RT_COUNT(((uint64_t[]){__VA_ARGS__})))

TEST(a_callchain_splits_at_every_context_marker)
{
    assert_string_equal(RUNS(PERF_CONTEXT_HV, 1, PERF_CONTEXT_KERNEL, 2, 3, PERF_CONTEXT_USER, 4),
                        "h1k23u4");
    assert_string_equal(
        RUNS(PERF_CONTEXT_GUEST, 1, PERF_CONTEXT_GUEST_KERNEL, 2, PERF_CONTEXT_GUEST_USER, 3),
        "G1K2U3");
    assert_string_equal(RUNS(PERF_CONTEXT_KERNEL, 1, ABI_CONTEXT_USER_DEFERRED, 9), "k1d9");
    assert_string_equal(RUNS(PERF_CONTEXT_USER, 1, (uint64_t)-77, 2), "u1?2");
}

TEST(a_callchain_may_start_without_a_marker)
{
    assert_string_equal(RUNS(1, 2, PERF_CONTEXT_USER, 3), "?12u3");
}

TEST(empty_runs_of_a_callchain_are_passed_over)
{
    assert_string_equal(RUNS(PERF_CONTEXT_KERNEL, PERF_CONTEXT_USER, 1, PERF_CONTEXT_GUEST), "u1");
    assert_string_equal(RUNS(PERF_CONTEXT_KERNEL), "");
    assert_string_equal(runs_of(NULL, 0), "");
}

static uint64_t scaled(uint64_t value, uint64_t enabled_ns, uint64_t running_ns)
{
    struct ringtail_count count = {.size = sizeof count};
    encode(ATTR(.sample_type = PERF_SAMPLE_READ,
                .read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING),
           MODEL(.counters = {1, enabled_ns, running_ns, {{value}}}));
    assert_ok(ringtail_values_get(decode(&wire)->sample->values, 0, &count));
    return count.scaled;
}

TEST(a_multiplexed_value_is_scaled_without_overflow)
{
    assert_int_equal(scaled(100, 30, 10), 300);
    assert_int_equal(scaled(100, 30, 30), 100);
    assert_int_equal(scaled(0, 30, 0), 0);
    assert_int_equal(scaled(UINT64_C(1) << 50, UINT64_C(1) << 41, UINT64_C(1) << 40), UINT64_C(1)
                                                                                          << 51);
    assert_int_equal(scaled(UINT64_C(1) << 63, 4, 1), UINT64_MAX);
}
