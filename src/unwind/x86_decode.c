#include "unwind/x86_decode.h"

#include "base/cursor.h"
#include "base/macros.h"

/*
 * What follows each opcode, sixteen to a row:
 *
 *   .  nothing           m  a ModRM operand        -  not an instruction
 *   b  a byte            B  ModRM and a byte       w  two bytes
 *   z  two or four bytes Z  ModRM and z            e  three bytes
 *   v  z, or eight bytes with REX.W                a  an address
 *   t  ModRM, and for TEST a byte                  T  ModRM, and for TEST z
 *   f  a far pointer
 */
/* clang-format off */
static const char one_byte[] =
    "mmmmbz..mmmmbz.-" "mmmmbz..mmmmbz.." "mmmmbz-.mmmmbz-." "mmmmbz-.mmmmbz-."
    "................" "................" "..mm----zZbB...." "bbbbbbbbbbbbbbbb"
    "BZBBmmmmmmmmmmmm" "..........f....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.mmBZe.w..b.." "mmmmbb-.mmmmmmmm" "bbbbbbbbzzfb...." "-.--..tT......mm";

static const char two_byte[] =
    "mmmm-.....-.-m.B" "mmmmmmmmmmmmmmmm" "mmmm----mmmmmmmm" "......-.--------"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mm--mmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "...mBm--...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
/* clang-format on */

enum {
    REX_B = 1,
    REX_X = 2,
    REX_R = 4,
    REX_W = 8
};

struct decoder {
    struct rt_cursor cursor;
    bool wide;
    uint8_t rex;
    bool short_operands;
    bool short_addresses;
};

/* Gives the byte after them. */
static uint8_t read_prefixes(struct decoder *decoder)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65,
                                     0x66, 0x67, 0xf0, 0xf2, 0xf3};
    for (;;) {
        const uint8_t byte = rt_cursor_u8(&decoder->cursor);
        const bool is_rex = decoder->wide && (byte & 0xf0) == 0x40;
        if (!is_rex && !memchr(legacy, byte, sizeof legacy))
            return byte;
        decoder->rex = is_rex ? byte : 0;
        decoder->short_operands |= byte == 0x66;
        decoder->short_addresses |= byte == 0x67;
    }
}

/* In 32-bit code these three bytes are older instructions, unless a register operand follows. */
static bool starts_vector_prefix(const struct decoder *decoder, uint8_t byte)
{
    return (byte == 0xc4 || byte == 0xc5 || byte == 0x62) && rt_cursor_left(&decoder->cursor) &&
           (decoder->wide || *decoder->cursor.at >= 0xc0);
}

/* VEX and EVEX. Gives what follows the opcode. */
static char read_vector_opcode(struct decoder *decoder, uint8_t prefix)
{
    const uint8_t first = rt_cursor_u8(&decoder->cursor);
    const unsigned map = prefix == 0xc5 ? 1 : first & (prefix == 0xc4 ? 0x1f : 0x07);
    rt_cursor_bytes(&decoder->cursor, prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2);
    const uint8_t opcode = rt_cursor_u8(&decoder->cursor);
    if (map == 1 && (two_byte[opcode] == 'B' || opcode == 0x77))
        return two_byte[opcode];
    return map == 3 ? 'B' : 'm';
}

static char read_opcode(struct decoder *decoder, uint16_t *opcode)
{
    const uint8_t first = read_prefixes(decoder);
    *opcode = 0x200;
    if (starts_vector_prefix(decoder, first))
        return read_vector_opcode(decoder, first);
    if (first != 0x0f) {
        *opcode = first;
        return one_byte[first];
    }
    const uint8_t second = rt_cursor_u8(&decoder->cursor);
    if (second == 0x38 || second == 0x3a) {
        rt_cursor_u8(&decoder->cursor);
        return second == 0x38 ? 'm' : 'B';
    }
    *opcode = 0x100 + second;
    return two_byte[second];
}

static int64_t read_signed(struct rt_cursor *cursor, size_t size)
{
    uint64_t value = 0;
    rt_cursor_copy(cursor, &value, size);
    const uint64_t sign = size ? UINT64_C(1) << (8 * size - 1) : 0;
    return (int64_t)((value ^ sign) - sign);
}

static void read_operands(struct decoder *decoder, struct rt_x86_instruction *instruction)
{
    const uint8_t modrm = rt_cursor_u8(&decoder->cursor);
    const unsigned mod = modrm >> 6;
    unsigned base = modrm & 7;
    instruction->reg = (modrm >> 3 & 7) | (decoder->rex & REX_R ? 8 : 0);
    instruction->operand = mod == 3 ? RT_X86_REGISTER : RT_X86_BASED;
    if (mod != 3 && !decoder->wide && decoder->short_addresses) {
        instruction->operand = RT_X86_INDEXED;
        rt_cursor_bytes(&decoder->cursor, mod == 0 && base == 6 ? 2 : mod);
        return;
    }
    if (mod != 3 && base == RT_X86_SP) {
        const uint8_t sib = rt_cursor_u8(&decoder->cursor);
        base = sib & 7;
        if ((sib >> 3 & 7) != RT_X86_SP || (decoder->rex & REX_X))
            instruction->operand = RT_X86_INDEXED;
    }
    const bool baseless = mod == 0 && base == RT_X86_BP;
    if (baseless && instruction->operand == RT_X86_BASED)
        instruction->operand = RT_X86_FIXED;
    instruction->base = (uint8_t)(base | (decoder->rex & REX_B ? 8 : 0));
    instruction->displacement =
        (int32_t)read_signed(&decoder->cursor, mod == 2 || baseless ? 4 : mod == 1);
}

static size_t immediate_size(const struct decoder *decoder, char form, unsigned extension)
{
    const size_t z = decoder->short_operands && !(decoder->rex & REX_W) ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'z':
    case 'Z':
        return z;
    case 'v':
        return decoder->rex & REX_W ? 8 : z;
    case 'a':
        return (decoder->wide ? 8u : 4u) >> decoder->short_addresses;
    case 'f':
        return z + 2;
    case 't':
        return extension < 2;
    case 'T':
        return extension < 2 ? z : 0;
    default:
        return 0;
    }
}

bool rt_x86_decode(const uint8_t *bytes, size_t size, bool wide,
                   struct rt_x86_instruction *instruction)
{
    struct decoder decoder = {rt_cursor_over(bytes, RT_MIN(size, RT_X86_LONGEST)), wide};
    *instruction = (struct rt_x86_instruction){0};
    const char form = read_opcode(&decoder, &instruction->opcode);
    if (strchr("mBZtT", form))
        read_operands(&decoder, instruction);
    else
        instruction->base = (instruction->opcode & 7) | (decoder.rex & REX_B ? 8 : 0);
    instruction->immediate =
        read_signed(&decoder.cursor, immediate_size(&decoder, form, instruction->reg & 7));
    instruction->full_width = wide ? decoder.rex & REX_W : !decoder.short_operands;
    instruction->length = (uint8_t)(decoder.cursor.at - bytes);
    return form != '-' && !decoder.cursor.failed;
}
