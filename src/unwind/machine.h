/* A thread's registers and stack bytes in the middle of being unwound, on any architecture. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Registers are indexed by their DWARF numbers. Those past this hold no addresses. */
#define RT_REGISTER_LIMIT 33

struct rt_object;
struct rt_rule;

enum rt_call_kind {
    RT_CALL_DIRECT = 1,
    RT_CALL_INDIRECT = 2
};

/* How far the stack pointer is below the frame pointer, if the code alone tells. */
struct rt_frame_depth {
    uint32_t bytes;
    bool exact;
};

struct rt_architecture {
    /* ELF's e_machine, and the width in the sample's registers. */
    uint16_t elf_machine;
    unsigned bits;
    /* For each DWARF register, its number in perf's register mask. */
    const uint8_t *perf_numbers;
    unsigned register_count;
    unsigned perf_instruction_pointer;
    unsigned stack_pointer;
    /* It points at the caller's frame pointer, with the return address after that. */
    unsigned frame_pointer;
    /* The DWARF column that normally holds the return address. */
    unsigned return_register;
    /* What the stack pointer is a multiple of at a call. */
    unsigned call_alignment;
    /* That of the 32-bit programs that this one's kernel runs, if we unwind them. */
    const struct rt_architecture *narrow;
    /* Where a call leaves its return address; 0 if that is the stack. */
    unsigned link_register;
    /* A return address may have a signature in the bits that no address uses. */
    bool signs_return_addresses;
    /*
     * These two are given a rule with room for every register. The first puts right what tables are
     * known to get wrong or to leave out. The second is for code that still has no rule: it leaves
     * the rule alone if it cannot tell, and gives 0 or -ENOMEM. A caller's address is its return
     * address minus one.
     */
    void (*mend_rule)(struct rt_object *object, uint64_t address, struct rt_rule *rule);
    int (*rule_from_code)(struct rt_object *object, uint64_t address, bool is_caller,
                          struct rt_rule *rule);
    /* The kinds of call that can end just before `address`. */
    unsigned (*call_before)(struct rt_object *object, uint64_t address);
    /*
     * To find a frame pointer that was not given; NULL where frames seldom hang on it. The second
     * gives where the direct call that ends just before `address` leads, or 0.
     */
    struct rt_frame_depth (*frame_depth)(struct rt_object *object, uint64_t address);
    uint64_t (*callee_before)(struct rt_object *object, uint64_t address);
};

/* The architecture of this machine's own programs; NULL where we have no unwinder. */
const struct rt_architecture *rt_architecture_native(void);

/* The registers that a sample must have to be unwound. */
uint64_t rt_architecture_mask(const struct rt_architecture *architecture);

/* Those that a frame-pointer chain needs, to tell its architecture and to be complete. Takes NULL.
 */
uint64_t rt_architecture_chain_mask(const struct rt_architecture *architecture);

extern const struct rt_architecture rt_aarch64;
extern const struct rt_architecture rt_i386;
extern const struct rt_architecture rt_x86_64;

struct rt_machine {
    uint64_t registers[RT_REGISTER_LIMIT];
    /* A bit for each register whose value in this frame is known. */
    uint64_t known;
    size_t word_size;
    /* The copy of the stack, and the address of its first byte. */
    const uint8_t *stack;
    uint64_t stack_size;
    uint64_t stack_address;
    /* The last address that was wanted and is outside the copy. */
    uint64_t missed_address;
    bool missed;
};

static inline bool rt_machine_register(const struct rt_machine *machine, uint64_t number,
                                       uint64_t *value)
{
    if (number >= RT_REGISTER_LIMIT || !(machine->known >> number & 1))
        return false;
    *value = machine->registers[number];
    return true;
}

/* Reads `size` bytes, at most 8, of the stack. */
static inline bool rt_machine_load(struct rt_machine *machine, uint64_t address, size_t size,
                                   uint64_t *value)
{
    uint64_t offset = address - machine->stack_address;
    if (offset > machine->stack_size || size > machine->stack_size - offset) {
        machine->missed = true;
        machine->missed_address = address;
        return false;
    }
    *value = 0;
    /* A copy of a constant size is one instruction, and any other a call. */
    if (size == sizeof *value)
        memcpy(value, machine->stack + offset, sizeof *value);
    else
        memcpy(value, machine->stack + offset, size);
    return true;
}
