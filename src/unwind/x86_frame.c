/*
 * How far the stack pointer is below the frame pointer, by a reading of a function from its start.
 * Compilers set a frame up before the first branch, and undo what they push for a call right after
 * it, so one pass in the order of addresses tells.
 */
#include "base/macros.h"
#include "object/functions.h"
#include "unwind/x86.h"

#define LONGEST_READING (64u << 10)

struct reading {
    int64_t word;
    bool has_frame;
    bool past_prologue;
    /* At the end of the prologue, and now. */
    int64_t fixed;
    int64_t depth;
    /* The stack pointer moves by amounts that the code does not fix. */
    bool varies;
};

static bool is_between(const struct rt_x86_instruction *in, unsigned from, unsigned to)
{
    return in->operand == RT_X86_REGISTER && in->full_width &&
           (in->opcode & 2 ? in->base == from && in->reg == to : in->reg == from && in->base == to);
}

static bool changes_stack_pointer(const struct rt_x86_instruction *in)
{
    return in->opcode & 2 ? in->reg == RT_X86_SP
                          : in->operand == RT_X86_REGISTER && in->base == RT_X86_SP;
}

static void take_constant(struct reading *reading, const struct rt_x86_instruction *in)
{
    enum {
        ADD = 0,
        AND = 4,
        SUB = 5
    };
    if (in->operand != RT_X86_REGISTER || in->base != RT_X86_SP)
        return;
    const unsigned operation = in->reg & 7;
    reading->depth += operation == SUB ? in->immediate : operation == ADD ? -in->immediate : 0;
    reading->varies |= operation == AND;
}

static void take_branch(struct reading *reading, const struct rt_x86_instruction *in)
{
    if (reading->past_prologue)
        return;
    /* A loop in the prologue touches each page of a large frame. */
    reading->varies |= in->immediate < 0;
    reading->past_prologue = true;
}

static void take(struct reading *reading, const struct rt_x86_instruction *in)
{
    switch (in->opcode) {
    case 0x50 ... 0x57:
    case 0x68:
    case 0x6a:
        reading->depth += reading->word;
        break;
    case 0x58 ... 0x5f:
        reading->depth -= reading->word;
        break;
    case 0x81:
    case 0x83:
        take_constant(reading, in);
        break;
    case 0x29:
    case 0x2b:
    case 0x89:
    case 0x8b:
        reading->varies |= changes_stack_pointer(in) &&
                           !(in->opcode >= 0x89 && is_between(in, RT_X86_BP, RT_X86_SP));
        break;
    case 0x70 ... 0x7f:
    case 0x180 ... 0x18f:
        take_branch(reading, in);
        break;
    case 0xe8:
    case 0xe9:
    case 0xeb:
        reading->past_prologue = true;
        break;
    case 0xff:
        reading->depth += (in->reg & 7) == 6 ? reading->word : 0;
        reading->past_prologue |= (in->reg & 7) == 2 || (in->reg & 7) == 4;
        break;
    default:
        break;
    }
    if (!reading->past_prologue)
        reading->fixed = reading->depth;
    /* What follows an epilogue is reached with the whole frame. */
    reading->depth = RT_MAX(reading->depth, reading->fixed);
}

struct rt_frame_depth rt_x86_frame_depth(struct rt_object *object, uint64_t address)
{
    const struct rt_range *function = rt_function_at(object, address);
    if (!function || address - function->start > LONGEST_READING)
        return (struct rt_frame_depth){0};
    struct reading reading = {.word = rt_x86_is_wide(object) ? 8 : 4};
    struct rt_x86_instruction in;
    for (uint64_t pc = function->start; rt_x86_instruction_at(object, pc, &in); pc += in.length) {
        if (pc + in.length > address)
            return (struct rt_frame_depth){
                .bytes = (uint32_t)RT_MIN(RT_MAX(reading.varies ? 0 : reading.depth, 0), INT32_MAX),
                .exact = reading.has_frame && !reading.varies,
            };
        if (reading.has_frame)
            take(&reading, &in);
        else if (in.opcode == 0x89 || in.opcode == 0x8b)
            reading.has_frame = is_between(&in, RT_X86_SP, RT_X86_BP);
    }
    return (struct rt_frame_depth){0};
}

uint64_t rt_x86_callee_before(struct rt_object *object, uint64_t address)
{
    struct rt_x86_instruction call;
    const bool direct = rt_x86_instruction_at(object, address - 5, &call) && call.length == 5 &&
                        call.opcode == 0xe8;
    return direct ? address + (uint64_t)call.immediate : 0;
}
