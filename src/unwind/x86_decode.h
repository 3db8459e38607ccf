/* Splits x86 code into instructions, as far as following a function's stack needs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define RT_X86_LONGEST 15

/* Registers are numbered as instructions encode them. */
enum {
    RT_X86_BX = 3,
    RT_X86_SP = 4,
    RT_X86_BP = 5,
    RT_X86_REGISTERS = 16
};

/* What the ModRM byte's second operand is. */
enum rt_x86_operand {
    RT_X86_NONE,
    RT_X86_REGISTER,
    /* Memory at `base` + `displacement`. */
    RT_X86_BASED,
    /* Memory at an address that the code fixes. */
    RT_X86_FIXED,
    RT_X86_INDEXED,
};

struct rt_x86_instruction {
    uint8_t length;
    /* A one-byte opcode, or 0x100 + the byte after 0F. Anything longer is 0x200. */
    uint16_t opcode;
    /* Its operands are as wide as an address. */
    bool full_width;
    /* ModRM's first operand: a register, or in its low three bits more of the opcode. */
    uint8_t reg;
    uint8_t operand;
    /* The second operand's register, or the one that is part of the opcode. */
    uint8_t base;
    int32_t displacement;
    /* Sign-extended. For a jump or a call, the distance from the instruction's end. */
    int64_t immediate;
};

/* False if the bytes are too few, or no instruction. `wide` is 64-bit mode. */
bool rt_x86_decode(const uint8_t *bytes, size_t size, bool wide,
                   struct rt_x86_instruction *instruction);
