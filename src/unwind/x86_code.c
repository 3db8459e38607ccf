/*
 * Rules for x86 code that has no unwind table: musl, assembly, lld's PLT stubs. The code is
 * followed from the address to a return, with values kept in terms of the registers at that
 * address. Unlike a reading of the prologue, this needs no function's start, so it works in
 * stripped code.
 *
 * Only moves of whole registers are modelled. That is enough, because whatever else a function does
 * to a register that its caller keeps, it undoes with such a move before it returns.
 */
#include "base/error.h"
#include "base/macros.h"
#include "object/code.h"
#include "unwind/symbolic.h"
#include "unwind/x86.h"

#define INSTRUCTION_LIMIT 4096

struct path {
    uint64_t pc;
    struct rt_symbolic registers[RT_X86_REGISTERS];
    struct rt_symbolic_memory memory;
    /* The stack pointer at the last call, if there was one. */
    struct rt_symbolic at_call;
    /* The stack pointer has had different alignments at calls. */
    bool odd;
    unsigned calls;
};

/* From RETURNS on, the later the more believable. */
enum outcome {
    GOES_ON,
    /* It goes on, and could also have branched. */
    FORKS,
    DEAD_END,
    HALTS,
    /* Through a register: a tail call, or else a switch. */
    JUMPS_AWAY,
    /* With a stack that no call would have had: the path may have run past one that never returns.
     */
    RETURNS_ODDLY,
    RETURNS,
};

struct follower {
    struct rt_object *object;
    bool wide;
    int32_t word;
};

static bool is_preserved(const struct follower *follower, unsigned number)
{
    return number == RT_X86_BX || number == RT_X86_BP || number >= (follower->wide ? 12u : 6u);
}

static void move_stack(struct path *path, int32_t bytes)
{
    path->registers[RT_X86_SP] = rt_symbolic_plus(path->registers[RT_X86_SP], bytes);
}

static enum outcome push(const struct follower *follower, struct path *path,
                         struct rt_symbolic value)
{
    move_stack(path, -follower->word);
    return rt_symbolic_store(&path->memory, path->registers[RT_X86_SP], value) ? GOES_ON : DEAD_END;
}

static struct rt_symbolic pop(const struct follower *follower, struct path *path)
{
    struct rt_symbolic value = rt_symbolic_load(&path->memory, path->registers[RT_X86_SP]);
    move_stack(path, follower->word);
    return value;
}

/* Whether `sp` cannot be that of a call, given that of the last one. */
static bool is_misaligned(const struct path *path, struct rt_symbolic sp)
{
    return path->at_call.kind == RT_SYMBOLIC_SUM && sp.kind == RT_SYMBOLIC_SUM &&
           path->at_call.base == sp.base && ((int64_t)sp.offset - path->at_call.offset) % 16;
}

static void call(const struct follower *follower, struct path *path)
{
    path->odd |= is_misaligned(path, path->registers[RT_X86_SP]);
    if (path->registers[RT_X86_SP].kind == RT_SYMBOLIC_SUM)
        path->at_call = path->registers[RT_X86_SP];
    path->calls++;
    for (unsigned number = 0; number < RT_X86_REGISTERS; number++)
        if (number != RT_X86_SP && !is_preserved(follower, number))
            path->registers[number] = RT_SYMBOLIC_UNKNOWN;
}

static struct rt_symbolic address_of(const struct path *path, const struct rt_x86_instruction *in)
{
    return in->operand == RT_X86_BASED && in->full_width
               ? rt_symbolic_plus(path->registers[in->base], in->displacement)
               : RT_SYMBOLIC_UNKNOWN;
}

static struct rt_symbolic value_of(const struct path *path, const struct rt_x86_instruction *in)
{
    if (in->operand != RT_X86_REGISTER)
        return rt_symbolic_load(&path->memory, address_of(path, in));
    return in->full_width ? path->registers[in->base] : RT_SYMBOLIC_UNKNOWN;
}

static void move_out(const struct follower *follower, struct path *path,
                     const struct rt_x86_instruction *in)
{
    const struct rt_symbolic value =
        in->full_width ? path->registers[in->reg] : RT_SYMBOLIC_UNKNOWN;
    if (in->operand == RT_X86_REGISTER)
        path->registers[in->base] = value;
    else if (is_preserved(follower, in->reg))
        rt_symbolic_store(&path->memory, address_of(path, in), value);
}

/* ADD, OR, ADC, SBB, AND, SUB, XOR or CMP of a constant. */
static void compute_with_constant(struct path *path, const struct rt_x86_instruction *in)
{
    enum {
        ADD = 0,
        SUB = 5,
        CMP = 7
    };
    const unsigned operation = in->reg & 7;
    if (in->operand != RT_X86_REGISTER || operation == CMP)
        return;
    const int64_t amount = operation == SUB ? -in->immediate : in->immediate;
    struct rt_symbolic *target = &path->registers[in->base];
    *target = in->full_width && (operation == ADD || operation == SUB) && amount <= INT32_MAX
                  ? rt_symbolic_plus(*target, (int32_t)amount)
                  : RT_SYMBOLIC_UNKNOWN;
}

/* The same operations on two operands. Bit 1 of the opcode says which of them gets the result. */
static void compute(struct path *path, const struct rt_x86_instruction *in)
{
    if (in->opcode & 2)
        path->registers[in->reg] = RT_SYMBOLIC_UNKNOWN;
    else if (in->operand == RT_X86_REGISTER)
        path->registers[in->base] = RT_SYMBOLIC_UNKNOWN;
}

static enum outcome execute_group_ff(const struct follower *follower, struct path *path,
                                     const struct rt_x86_instruction *in)
{
    enum {
        CALL = 2,
        JUMP = 4,
        PUSH = 6
    };
    /* A jump through the GOT is a call's last step. 32-bit code reaches the GOT from ebx. */
    const bool through_got =
        in->operand == RT_X86_FIXED ||
        (!follower->wide && in->operand == RT_X86_BASED && in->base == RT_X86_BX);
    switch (in->reg & 7) {
    case CALL:
        call(follower, path);
        return GOES_ON;
    case JUMP:
        return through_got ? RETURNS : in->operand == RT_X86_INDEXED ? DEAD_END : JUMPS_AWAY;
    case PUSH:
        return push(follower, path, RT_SYMBOLIC_UNKNOWN);
    default:
        return GOES_ON;
    }
}

static enum outcome execute_data(const struct follower *follower, struct path *path,
                                 const struct rt_x86_instruction *in)
{
    struct rt_symbolic popped;
    switch (in->opcode) {
    case 0x50 ... 0x57:
        return push(follower, path, path->registers[in->base]);
    case 0x68:
    case 0x6a:
    case 0x9c:
        return push(follower, path, RT_SYMBOLIC_UNKNOWN);
    case 0x58 ... 0x5f:
        popped = pop(follower, path);
        path->registers[in->base] = popped;
        break;
    case 0x8f:
    case 0x9d:
        pop(follower, path);
        break;
    case 0xc9: /* leave */
        path->registers[RT_X86_SP] = path->registers[RT_X86_BP];
        path->registers[RT_X86_BP] = pop(follower, path);
        break;
    case 0x81:
    case 0x83:
        compute_with_constant(path, in);
        break;
    case 0x89:
        move_out(follower, path, in);
        break;
    case 0x8b:
        path->registers[in->reg] = value_of(path, in);
        break;
    case 0x8d: /* lea */
        path->registers[in->reg] = address_of(path, in);
        break;
    default:
        if (in->opcode < 0x38 && (in->opcode & 5) == 1)
            compute(path, in);
    }
    return GOES_ON;
}

/* "mov (%esp), REGISTER; ret", which 32-bit code calls with the stack at any alignment. */
static bool is_address_thunk(const struct follower *follower, uint64_t address)
{
    return !follower->wide && rt_code_matches(follower->object, address, "\x8b", 1) &&
           rt_code_matches(follower->object, address + 2, "\x24\xc3", 2);
}

static enum outcome execute(const struct follower *follower, struct path *path, uint64_t *other)
{
    struct rt_x86_instruction in;
    if (!rt_x86_instruction_at(follower->object, path->pc, &in))
        return DEAD_END;
    path->pc += in.length;
    *other = path->pc + (uint64_t)in.immediate;
    switch (in.opcode) {
    case 0x70 ... 0x7f:
    case 0xe0 ... 0xe3:
    case 0x180 ... 0x18f:
        return FORKS;
    case 0xe9:
    case 0xeb:
        path->pc = *other;
        return GOES_ON;
    case 0xe8:
        /* 32-bit code calls its own next instruction to learn its address. */
        if (in.immediate == 0)
            return push(follower, path, RT_SYMBOLIC_UNKNOWN);
        if (!is_address_thunk(follower, *other))
            call(follower, path);
        return GOES_ON;
    case 0xc2:
    case 0xc3:
        return RETURNS;
    case 0xf4:
        return HALTS;
    case 0x60 ... 0x61: /* pusha, popa */
    case 0xc8:          /* enter */
    case 0xca ... 0xcc: /* far returns, int3 */
    case 0xcf:
    case 0x10b: /* ud2 */
        return DEAD_END;
    case 0xff:
        return execute_group_ff(follower, path, &in);
    default:
        return execute_data(follower, path, &in);
    }
}

/* How far to believe a path that has come to its end. */
static enum outcome judge(const struct follower *follower, const struct path *path,
                          enum outcome outcome)
{
    const struct rt_symbolic sp = path->registers[RT_X86_SP];
    if (outcome < JUMPS_AWAY)
        return outcome;
    if (rt_symbolic_load(&path->memory, sp).kind != RT_SYMBOLIC_LOADED ||
        (sp.base == RT_X86_SP && sp.offset < 0))
        return DEAD_END;
    const bool odd = path->odd || is_misaligned(path, rt_symbolic_plus(sp, follower->word));
    return outcome == RETURNS && odd ? RETURNS_ODDLY : outcome;
}

static void make_rule(const struct follower *follower, const struct path *path,
                      struct rt_rule *rule)
{
    const struct rt_symbolic cfa = rt_symbolic_plus(path->registers[RT_X86_SP], follower->word);
    const uint8_t return_register = (follower->wide ? &rt_x86_64 : &rt_i386)->return_register;
    *rule = (struct rt_rule){.kind = RT_RULE_STEP, .return_register = return_register};
    rule->cfa = (struct rt_value_source){.kind = RT_REGISTER_PLUS_VALUE,
                                         .detail = rt_x86_dwarf_number(follower->wide, cfa.base),
                                         .value = cfa.offset};
    rule->registers[rule->count++] = (struct rt_value_source){
        .target = return_register, .kind = RT_SAVED_AT_OFFSET, .value = -follower->word};
    for (unsigned number = 0; number < (follower->wide ? 16 : 8); number++) {
        const struct rt_symbolic value = path->registers[number];
        if (!is_preserved(follower, number) ||
            rt_symbolic_same(value, rt_symbolic_register(number)))
            continue;
        struct rt_value_source *source = &rule->registers[rule->count++];
        source->target = rt_x86_dwarf_number(follower->wide, number);
        if (rt_symbolic_source(value, cfa, source) && source->kind == RT_REGISTER_PLUS_VALUE)
            source->detail = rt_x86_dwarf_number(follower->wide, value.base);
    }
}

static struct path path_from(const struct follower *follower, uint64_t address, bool is_caller)
{
    struct path path = {.pc = address + is_caller};
    for (unsigned number = 0; number < RT_X86_REGISTERS; number++)
        path.registers[number] = rt_symbolic_register(number);
    if (is_caller)
        call(follower, &path);
    return path;
}

typedef RT_VECTOR(struct path) paths;

/* Any call may be one that never returns, so the path with the fewest is tried first. */
static struct path take_likeliest(paths *untried)
{
    struct path *likeliest = &untried->items[untried->count - 1];
    rt_vector_each(path, untried)
        if (path->calls < likeliest->calls)
            likeliest = path;
    const struct path taken = *likeliest;
    *likeliest = untried->items[--untried->count];
    return taken;
}

/* Follows a path to its end or its next call, and puts what remains to be tried in `untried`. */
static int follow(const struct follower *follower, struct path *path, struct rt_map *seen,
                  paths *untried)
{
    const unsigned calls = path->calls;
    while (seen->count < INSTRUCTION_LIMIT && !rt_map_get(seen, path->pc, 0)) {
        uint64_t other = 0;
        RT_TRY(rt_map_put(seen, path->pc, 0, 1));
        const enum outcome outcome = execute(follower, path, &other);
        if (outcome > FORKS)
            return (int)judge(follower, path, outcome);
        if (outcome == FORKS || path->calls != calls)
            RT_TRY(rt_vector_push(untried, *path));
        if (path->calls != calls)
            break;
        if (outcome == FORKS)
            untried->items[untried->count - 1].pc = other;
    }
    return DEAD_END;
}

int rt_x86_follow_code(struct rt_object *object, uint64_t address, bool is_caller,
                       struct rt_rule *rule)
{
    const bool wide = rt_x86_is_wide(object);
    const struct follower follower = {object, wide, wide ? 8 : 4};
    RT_SCOPED(rt_map_free) struct rt_map seen = {0};
    RT_SCOPED_VECTOR paths untried = {0};
    RT_TRY(rt_vector_push(&untried, path_from(&follower, address, is_caller)));
    for (int best = HALTS, tried = 0; untried.count && best != RETURNS; tried++) {
        struct path path = take_likeliest(&untried);
        const int outcome = follow(&follower, &path, &seen, &untried);
        RT_TRY(outcome);
        /* A thread's first function makes one call, exits, and halts in case that returns. */
        if (outcome == HALTS && is_caller && tried == 0 && untried.count == 0 && seen.count > 1 &&
            seen.count <= 8)
            rule->kind = RT_RULE_ROOT;
        if (outcome > best) {
            best = outcome;
            make_rule(&follower, &path, rule);
            rule->dubious = outcome != RETURNS;
        }
    }
    return 0;
}
