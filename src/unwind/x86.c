/*
 * x86-64, and the 32-bit programs that it runs. Every general register is tracked, because any can
 * hold a frame: the dynamic loader bases frames on rbx, gcc uses r10 for over-aligned ones, and
 * vfork keeps its return address in rdi.
 */
#include "unwind/x86.h"

#include "base/macros.h"
#include "object/code.h"

/* As in the kernel's asm/perf_regs.h, which exists only on x86 build machines. */
enum {
    AX,
    BX,
    CX,
    DX,
    SI,
    DI,
    BP,
    SP,
    IP,
    R8 = 16,
    R9,
    R10,
    R11,
    R12,
    R13,
    R14,
    R15
};

/* By DWARF number. */
static const uint8_t wide_registers[] = {
    AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R11, R12, R13, R14, R15, IP,
};
static const uint8_t narrow_registers[] = {AX, CX, DX, BX, SP, BP, SI, DI, IP};

/* The code that a handler returns to, and where the kernel has saved each register, in words. */
struct trampoline {
    bool wide;
    uint8_t size;
    const char *code;
    /* From the stack pointer to the sigcontext, once the handler has returned. */
    uint8_t context;
    const uint8_t *slots;
};

static const uint8_t wide_slots[] = {13, 12, 14, 11, 9, 8, 10, 15, 0, 1, 2, 3, 4, 5, 6, 7, 16};
static const uint8_t narrow_slots[] = {11, 10, 9, 8, 7, 6, 5, 4, 14};

static const struct trampoline trampolines[] = {
    /* mov $15, %rax or %eax; syscall. The stack pointer is at a ucontext. */
    {true, 9, "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05", 5, wide_slots},
    {true, 7, "\xb8\x0f\x00\x00\x00\x0f\x05", 5, wide_slots},
    /* pop %eax; mov $119, %eax; int $0x80. It is at the signal's number. */
    {false, 8, "\x58\xb8\x77\x00\x00\x00\xcd\x80", 1, narrow_slots},
    /* mov $173, %eax; int $0x80. It is at three arguments, a siginfo and a ucontext. */
    {false, 7, "\xb8\xad\x00\x00\x00\xcd\x80", 3 + 32 + 5, narrow_slots},
};

static const struct rt_architecture *architecture_of(bool wide)
{
    return wide ? &rt_x86_64 : &rt_i386;
}

bool rt_x86_instruction_at(struct rt_object *object, uint64_t address,
                           struct rt_x86_instruction *instruction)
{
    uint8_t bytes[RT_X86_LONGEST];
    size_t size = rt_code_read(object, address, bytes, sizeof bytes);
    return rt_x86_decode(bytes, size, rt_x86_is_wide(object), instruction);
}

uint8_t rt_x86_dwarf_number(bool wide, unsigned number)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};
    return (uint8_t)(wide && number < 8 ? first_eight[number] : number);
}

/* A caller is looked up one byte early. A thread can also stop on the system call, or in it. */
static bool is_in(struct rt_object *object, uint64_t address, const struct trampoline *trampoline)
{
    const uint64_t starts[] = {address + 1, address, address + 2 - trampoline->size,
                               address - trampoline->size};
    for (size_t i = 0; i < (trampoline->wide ? RT_COUNT(starts) : 2); i++)
        if (rt_code_matches(object, starts[i], trampoline->code, trampoline->size))
            return true;
    return false;
}

/* musl's and Go's signal trampolines have no table entry. */
static void mend_rule(struct rt_object *object, uint64_t address, struct rt_rule *rule)
{
    const bool wide = rt_x86_is_wide(object);
    const struct rt_architecture *architecture = architecture_of(wide);
    for (size_t i = 0; rule->kind == RT_RULE_MISSING && i < RT_COUNT(trampolines); i++) {
        const struct trampoline *trampoline = &trampolines[i];
        if (trampoline->wide != wide || !is_in(object, address, trampoline))
            continue;
        *rule = (struct rt_rule){
            .kind = RT_RULE_STEP,
            .signal_frame = true,
            .return_register = (uint8_t)architecture->return_register,
            .cfa = {.kind = RT_REGISTER_PLUS_VALUE,
                    .detail = (uint16_t)architecture->stack_pointer},
        };
        for (unsigned number = 0; number < architecture->register_count; number++)
            rule->registers[rule->count++] = (struct rt_value_source){
                .target = (uint8_t)number,
                .kind = RT_SAVED_AT_OFFSET,
                .value = (trampoline->context + trampoline->slots[number]) * (wide ? 8 : 4),
            };
    }
}

/* Code cannot be decoded backwards, so each length that a call can have is tried. */
static unsigned call_before(struct rt_object *object, uint64_t address)
{
    unsigned kinds = 0;
    for (unsigned length = 2; length <= 7; length++) {
        struct rt_x86_instruction call;
        if (!rt_x86_instruction_at(object, address - length, &call) || call.length != length)
            continue;
        uint8_t first;
        if (call.opcode == 0xe8 &&
            rt_code_read(object, address + (uint64_t)call.immediate, &first, 1))
            kinds |= RT_CALL_DIRECT;
        if (call.opcode == 0xff && (call.reg & 7) == 2)
            kinds |= RT_CALL_INDIRECT;
    }
    return kinds;
}

const struct rt_architecture rt_x86_64 = {
    .elf_machine = EM_X86_64,
    .bits = 64,
    .perf_numbers = wide_registers,
    .register_count = RT_COUNT(wide_registers),
    .perf_instruction_pointer = IP,
    .stack_pointer = 7,
    .frame_pointer = 6,
    .return_register = 16,
    .call_alignment = 16,
    .narrow = &rt_i386,
    .mend_rule = mend_rule,
    .rule_from_code = rt_x86_follow_code,
    .call_before = call_before,
    .frame_depth = rt_x86_frame_depth,
    .callee_before = rt_x86_callee_before,
};

const struct rt_architecture rt_i386 = {
    .elf_machine = EM_386,
    .bits = 32,
    .perf_numbers = narrow_registers,
    .register_count = RT_COUNT(narrow_registers),
    .perf_instruction_pointer = IP,
    .stack_pointer = 4,
    .frame_pointer = 5,
    .return_register = 8,
    .call_alignment = 4,
    .mend_rule = mend_rule,
    .rule_from_code = rt_x86_follow_code,
    .call_before = call_before,
    .frame_depth = rt_x86_frame_depth,
    .callee_before = rt_x86_callee_before,
};
