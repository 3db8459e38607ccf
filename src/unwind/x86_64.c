/*
 * x86-64. Every general register is tracked, because any can hold a frame: the dynamic loader bases
 * frames on rbx, gcc uses r10 for over-aligned ones, and vfork keeps its return address in rdi.
 */
#include <elf.h>

#include "base/macros.h"
#include "unwind/machine.h"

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

static const uint8_t perf_numbers[] = {
    AX, DX, CX, BX, SI, DI, BP, SP, R8, R9, R10, R11, R12, R13, R14, R15, IP,
};

const struct rt_architecture rt_x86_64 = {
    .elf_machine = EM_X86_64,
    .bits = 64,
    .perf_numbers = perf_numbers,
    .register_count = RT_COUNT(perf_numbers),
    .perf_instruction_pointer = IP,
    .stack_pointer = 7,
};
