/* PERF_RECORD_SAMPLE. The fields are in the order of perf_output_sample() in the kernel. */
#include "record/decode.h"

#include "base/sized.h"

/* A word of two 32-bit fields. */
static int32_t half_of(const ringtail_word *word, size_t index)
{
    int32_t half;
    memcpy(&half, (const uint8_t *)word + index * sizeof half, sizeof half);
    return half;
}

/* These fields take a word each, so the caller has checked their length once for all. */
static void decode_identity(const ringtail_word *word, uint64_t type, struct rt_decoded *decoded)
{
    struct ringtail_record *record = &decoded->record;
    if (type & PERF_SAMPLE_IDENTIFIER)
        record->id = *word++;
    if (type & PERF_SAMPLE_IP)
        decoded->sample.ip = *word++;
    if (type & PERF_SAMPLE_TID) {
        record->pid = half_of(word, 0);
        record->tid = half_of(word++, 1);
    }
    if (type & PERF_SAMPLE_TIME)
        record->time = *word++;
    if (type & PERF_SAMPLE_ADDR)
        decoded->sample.address = *word++;
    if (type & PERF_SAMPLE_ID)
        record->id = *word++;
    if (type & PERF_SAMPLE_STREAM_ID)
        record->stream_id = *word++;
    if (type & PERF_SAMPLE_CPU)
        record->cpu = half_of(word++, 0);
    if (type & PERF_SAMPLE_PERIOD)
        decoded->sample.period = *word;
}

static void decode_branches(struct rt_cursor *cursor, uint64_t branch_type,
                            struct ringtail_branches *branches)
{
    *branches = (struct ringtail_branches){.count = rt_cursor_u64(cursor)};
    if (branch_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        branches->hardware_index = rt_cursor_u64(cursor);
    branches->entries = rt_cursor_array(cursor, branches->count, 3 * sizeof(uint64_t));
    if (branch_type & RT_BRANCH_COUNTERS)
        branches->counters = rt_cursor_array(cursor, branches->count, sizeof(uint64_t));
}

static const char *decode_registers(struct rt_cursor *cursor, uint64_t mask, size_t count,
                                    struct ringtail_registers *storage,
                                    const struct ringtail_registers **registers)
{
    uint64_t abi = rt_cursor_u64(cursor);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return NULL;
    if (abi != PERF_SAMPLE_REGS_ABI_32 && abi != PERF_SAMPLE_REGS_ABI_64)
        return "its register ABI is unknown";
    storage->bits = abi == PERF_SAMPLE_REGS_ABI_32 ? 32 : 64;
    storage->mask = mask;
    storage->values = rt_cursor_array(cursor, count, sizeof(uint64_t));
    *registers = storage;
    return NULL;
}

static const char *decode_stack(struct rt_cursor *cursor, struct ringtail_sample *sample)
{
    uint64_t reserved = rt_cursor_u64(cursor);
    if (reserved == 0)
        return NULL;
    sample->stack = rt_cursor_bytes(cursor, reserved);
    uint64_t used = rt_cursor_u64(cursor);
    sample->stack_size = used;
    sample->stack_capacity = reserved;
    return used > reserved ? "its stack uses more bytes than it has" : NULL;
}

static const char *decode_user_state(struct rt_cursor *cursor, uint64_t type,
                                     struct rt_decoded *decoded)
{
    const char *fault = NULL;
    if (type & PERF_SAMPLE_REGS_USER)
        fault = decode_registers(cursor, decoded->layout->user_registers,
                                 decoded->layout->user_register_count, &decoded->user_registers,
                                 &decoded->sample.user_registers);
    if (!fault && (type & PERF_SAMPLE_STACK_USER))
        fault = decode_stack(cursor, &decoded->sample);
    return fault;
}

static const char *decode_rest(struct rt_cursor *cursor, uint64_t type, struct rt_decoded *decoded)
{
    struct ringtail_sample *sample = &decoded->sample;
    if (!(type & ~(uint64_t)((2 * PERF_SAMPLE_STACK_USER - 1) | PERF_SAMPLE_IDENTIFIER)))
        return NULL;
    if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        sample->weight = rt_cursor_u64(cursor);
    if (type & PERF_SAMPLE_DATA_SRC)
        sample->data_source = rt_cursor_u64(cursor);
    if (type & PERF_SAMPLE_TRANSACTION)
        sample->transaction = rt_cursor_u64(cursor);
    if (type & PERF_SAMPLE_REGS_INTR) {
        const char *fault = decode_registers(
            cursor, decoded->layout->interrupt_registers, decoded->layout->interrupt_register_count,
            &decoded->interrupt_registers, &sample->interrupt_registers);
        if (fault)
            return fault;
    }
    if (type & PERF_SAMPLE_PHYS_ADDR)
        sample->physical_address = rt_cursor_u64(cursor);
    if (type & PERF_SAMPLE_CGROUP)
        sample->cgroup = rt_cursor_u64(cursor);
    if (type & PERF_SAMPLE_DATA_PAGE_SIZE)
        sample->data_page_size = rt_cursor_u64(cursor);
    if (type & PERF_SAMPLE_CODE_PAGE_SIZE)
        sample->code_page_size = rt_cursor_u64(cursor);
    if (type & PERF_SAMPLE_AUX) {
        sample->aux_size = rt_cursor_u64(cursor);
        sample->aux = rt_cursor_bytes(cursor, sample->aux_size);
    }
    return NULL;
}

static const char *decode_fields(struct rt_cursor *cursor, struct rt_decoded *decoded)
{
    const struct rt_layout *layout = decoded->layout;
    const uint64_t type = layout->sample_type;
    struct ringtail_sample *sample = &decoded->sample;
    *sample = layout->blank_sample;
    sample->exact_ip = decoded->record.misc & PERF_RECORD_MISC_EXACT_IP;
    decoded->record.kind = RINGTAIL_RECORD_SAMPLE;
    decoded->record.sample = sample;

    const ringtail_word *identity = rt_cursor_bytes(cursor, layout->identity_size);
    if (cursor->failed)
        return NULL;
    decode_identity(identity, type, decoded);
    decoded->author = decoded->record.tid;
    if (type & PERF_SAMPLE_READ) {
        struct rt_cursor lent = *cursor;
        rt_decode_values(&lent, layout->read_format, &decoded->values);
        *cursor = lent;
        sample->values = &decoded->values;
    }
    if (type & PERF_SAMPLE_CALLCHAIN) {
        sample->callchain_count = rt_cursor_u64(cursor);
        sample->callchain = rt_cursor_array(cursor, sample->callchain_count, sizeof(uint64_t));
    }
    if (type & PERF_SAMPLE_RAW) {
        sample->raw_size = rt_cursor_u32(cursor);
        sample->raw = rt_cursor_bytes(cursor, sample->raw_size);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        decode_branches(cursor, layout->branch_type, &decoded->branches);
        sample->branches = &decoded->branches;
    }
    const char *fault = decode_user_state(cursor, type, decoded);
    return fault ? fault : decode_rest(cursor, type, decoded);
}

/* With all of it inlined and the cursor's address kept here, the cursor stays in registers. */
__attribute__((flatten)) const char *rt_decode_sample(const uint8_t *body, const uint8_t *end,
                                                      struct rt_decoded *decoded)
{
    struct rt_cursor cursor = {.at = body, .end = end};
    const char *fault = decode_fields(&cursor, decoded);
    return rt_decode_verdict(&cursor, fault);
}

bool ringtail_registers_get(const struct ringtail_registers *registers, unsigned number,
                            uint64_t *value)
{
    if (!registers || number >= 64 || !(registers->mask >> number & 1))
        return false;
    uint64_t lower = registers->mask & ((UINT64_C(1) << number) - 1);
    *value = registers->values[__builtin_popcountll(lower)];
    return true;
}

static bool is_marker(uint64_t word)
{
    return word >= (uint64_t)PERF_CONTEXT_MAX;
}

static enum ringtail_level level_after(uint64_t marker)
{
    switch (marker) {
    case PERF_CONTEXT_KERNEL:
        return RINGTAIL_LEVEL_KERNEL;
    case PERF_CONTEXT_USER:
        return RINGTAIL_LEVEL_USER;
    case RT_CONTEXT_USER_DEFERRED:
        return RINGTAIL_LEVEL_USER_DEFERRED;
    case PERF_CONTEXT_HV:
        return RINGTAIL_LEVEL_HYPERVISOR;
    case PERF_CONTEXT_GUEST:
        return RINGTAIL_LEVEL_GUEST;
    case PERF_CONTEXT_GUEST_KERNEL:
        return RINGTAIL_LEVEL_GUEST_KERNEL;
    case PERF_CONTEXT_GUEST_USER:
        return RINGTAIL_LEVEL_GUEST_USER;
    default:
        return RINGTAIL_LEVEL_UNKNOWN;
    }
}

bool ringtail_callchain_next(const struct ringtail_sample *sample,
                             struct ringtail_callchain_run *run)
{
    const ringtail_word *chain = sample->callchain;
    size_t count = sample->callchain_count;
    size_t start = run->addresses ? (size_t)(run->addresses - chain) + run->count : 0;
    struct ringtail_callchain_run next = {0};
    while (start < count && is_marker(chain[start]))
        next.level = level_after(chain[start++]);
    if (start >= count)
        return false;
    next.addresses = chain + start;
    while (start + next.count < count && !is_marker(next.addresses[next.count]))
        next.count++;
    return rt_result_export(run, &next, count) == 0;
}
