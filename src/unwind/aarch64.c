/*
 * aarch64. A call leaves its return address in the link register, where it stays in a leaf, and a
 * function may sign that address before it saves it.
 */
#include "unwind/aarch64.h"

#include "base/macros.h"
#include "object/code.h"

#define MOV_X8_RT_SIGRETURN 0xd2801168
#define SVC_0 0xd4000001
/*
 * A handler starts with the stack pointer at a siginfo of 128 bytes and a ucontext. That has its
 * sigcontext at 176, which is the fault address and then x0 to x30, sp and pc.
 */
#define SIGNAL_REGISTERS_OFFSET (128 + 176 + 8)

uint32_t rt_aarch64_instruction(struct rt_object *object, uint64_t address)
{
    uint32_t instruction;
    if (address % sizeof instruction ||
        rt_code_read(object, address, &instruction, sizeof instruction) != sizeof instruction)
        return 0;
    return instruction;
}

static unsigned call_before(struct rt_object *object, uint64_t address)
{
    const uint32_t instruction = rt_aarch64_instruction(object, address - 4);
    if ((instruction & 0xfc000000) == 0x94000000)
        return RT_CALL_DIRECT;
    /* BLR, and its forms that authenticate. */
    return (instruction & 0xfefff000) == 0xd63f0000 ? RT_CALL_INDIRECT : 0;
}

static bool is_in_trampoline(struct rt_object *object, uint64_t address)
{
    /*
     * A caller is looked up one byte before its return address, which here is the first
     * instruction. A thread can also be stopped on the second, or in the system call after it.
     */
    const bool returned_to = address % 4;
    for (uint64_t done = 0; done <= (returned_to ? 0 : 8); done += 4) {
        const uint64_t start = address + returned_to - done;
        if (rt_aarch64_instruction(object, start) == MOV_X8_RT_SIGRETURN &&
            rt_aarch64_instruction(object, start + 4) == SVC_0)
            return true;
    }
    return false;
}

/*
 * The vdso's trampoline has no table entry. Where an old kernel gives one, it restores only x29 and
 * x30, and so skips the function that was interrupted.
 */
static void make_signal_rule(struct rt_rule *rule)
{
    *rule = (struct rt_rule){
        .kind = RT_RULE_STEP,
        .signal_frame = true,
        .return_register = RT_AARCH64_PC,
        .cfa = {.kind = RT_REGISTER_PLUS_VALUE, .detail = RT_AARCH64_SP},
    };
    for (unsigned number = 0; number <= RT_AARCH64_PC; number++)
        rule->registers[rule->count++] = (struct rt_value_source){
            .target = (uint8_t)number,
            .kind = RT_SAVED_AT_OFFSET,
            .value = (int32_t)(SIGNAL_REGISTERS_OFFSET + 8 * number),
        };
}

/*
 * The table of glibc's lazy binding leaves out the 16 bytes that the first PLT entry has pushed,
 * which shows in a return address that is saved above the CFA. A program's every first call of a
 * library function would otherwise go on with a wrong stack pointer.
 */
static void mend_lazy_binding(struct rt_rule *rule)
{
    bool above = false;
    for (size_t i = 0; i < rule->count; i++)
        above |= rule->registers[i].target == RT_AARCH64_LR &&
                 rule->registers[i].kind == RT_SAVED_AT_OFFSET && rule->registers[i].value == 8;
    if (!above || rule->cfa.kind != RT_REGISTER_PLUS_VALUE || rule->cfa.detail != RT_AARCH64_SP ||
        rule->cfa.value > UINT16_MAX)
        return;
    rule->cfa.value += 16;
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].kind == RT_SAVED_AT_OFFSET && rule->registers[i].value > INT16_MIN)
            rule->registers[i].value -= 16;
}

static void mend_rule(struct rt_object *object, uint64_t address, struct rt_rule *rule)
{
    if ((rule->kind == RT_RULE_MISSING || rule->signal_frame) && is_in_trampoline(object, address))
        make_signal_rule(rule);
    else if (rule->kind == RT_RULE_STEP && !rule->signal_frame)
        mend_lazy_binding(rule);
}

static const uint8_t perf_numbers[] = {
    0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32,
};

const struct rt_architecture rt_aarch64 = {
    .elf_machine = EM_AARCH64,
    .bits = 64,
    .perf_numbers = perf_numbers,
    .register_count = RT_COUNT(perf_numbers),
    .perf_instruction_pointer = RT_AARCH64_PC,
    .stack_pointer = RT_AARCH64_SP,
    .frame_pointer = RT_AARCH64_FP,
    .return_register = RT_AARCH64_LR,
    .call_alignment = 16,
    .link_register = RT_AARCH64_LR,
    .signs_return_addresses = true,
    .mend_rule = mend_rule,
    .rule_from_code = rt_aarch64_follow_code,
    .call_before = call_before,
};
