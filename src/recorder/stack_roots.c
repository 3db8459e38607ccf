#include "recorder/stack_roots.h"

#include "base/macros.h"

/* The entry point's call is among its first few instructions. */
#define FIRST_CALL_LIMIT 64
/* For the registers that are saved beside a return address. */
#define MARGIN 256
/* A saved return address may have a signature above these. */
#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

static size_t slot_of(const struct rt_stack_roots *roots, const struct ringtail_record *record)
{
    return (uint32_t)record->tid % RT_COUNT(roots->slots);
}

/* False for a sample without a 64-bit stack. */
static bool find_stack_pointer(const struct ringtail_sample *sample, uint64_t *address)
{
    const struct rt_architecture *architecture = rt_architecture_native();
    return architecture && sample->stack_size >= sizeof(uint64_t) && sample->user_registers &&
           sample->user_registers->bits == 64 &&
           ringtail_registers_get(sample->user_registers,
                                  architecture->perf_numbers[architecture->stack_pointer], address);
}

/* 0 outside the copy. */
static uint64_t word_at(const struct ringtail_sample *sample, uint64_t offset)
{
    uint64_t word = 0;
    if (offset <= sample->stack_size - sizeof word)
        memcpy(&word, (const uint8_t *)sample->stack + offset, sizeof word);
    return word;
}

static bool holds(const struct ringtail_sample *sample, uint64_t offset, uint64_t return_address)
{
    return return_address && word_at(sample, offset) == return_address;
}

static uint64_t return_address_of(const struct rt_address_space *space, struct rt_code_address root)
{
    rt_vector_each(region, &space->regions) {
        const uint64_t address = root.address + region->bias;
        if (region->module == root.module && address >= region->start && address < region->end)
            return address + 1;
    }
    return 0;
}

void rt_stack_roots_note(struct rt_stack_roots *roots, const struct ringtail_record *record,
                         const struct rt_address_space *space, struct rt_code_address root)
{
    const struct ringtail_sample *sample = record->sample;
    struct rt_stack_root *slot = &roots->slots[slot_of(roots, record)];
    const struct rt_object *object = root.module->object;
    uint64_t start;
    /* Any other root may be a coroutine's, whose stack can lie inside another. */
    if (!object || root.address - object->header.e_entry >= FIRST_CALL_LIMIT ||
        !find_stack_pointer(sample, &start))
        return;
    if (holds(sample, slot->place - start, slot->return_address))
        return;
    const uint64_t return_address = return_address_of(space, root);
    /* From the top, so that a stray copy of it can only make us keep more. */
    for (uint64_t words = sample->stack_size / sizeof(uint64_t); return_address && words--;) {
        const uint64_t word = word_at(sample, words * sizeof(uint64_t));
        if ((word & ADDRESS_BITS) != return_address)
            continue;
        __atomic_store_n(&slot->place, start + words * sizeof(uint64_t), __ATOMIC_RELAXED);
        __atomic_store_n(&slot->return_address, word, __ATOMIC_RELAXED);
        return;
    }
}

uint64_t rt_stack_roots_needed(const struct rt_stack_roots *roots,
                               const struct ringtail_record *record)
{
    const struct ringtail_sample *sample = record->sample;
    const struct rt_stack_root *slot = &roots->slots[slot_of(roots, record)];
    const uint64_t place = __atomic_load_n(&slot->place, __ATOMIC_RELAXED);
    const uint64_t return_address = __atomic_load_n(&slot->return_address, __ATOMIC_RELAXED);
    uint64_t start;
    if (!find_stack_pointer(sample, &start) || !holds(sample, place - start, return_address))
        return sample->stack_size;
    return RT_MIN(place - start + MARGIN, sample->stack_size);
}
