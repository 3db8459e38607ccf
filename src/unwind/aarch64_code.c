/*
 * Rules for aarch64 code that has no unwind table, as the vdso and PLT stubs have not. The code is
 * followed from the address to a return, with values kept in terms of the registers at that
 * address. What the registers hold at the return is then the rule. This needs no function's start,
 * and is as right in a prologue or an epilogue as anywhere else.
 */
#include "base/error.h"
#include "base/macros.h"
#include "base/map.h"
#include "unwind/aarch64.h"
#include "unwind/symbolic.h"

#define INSTRUCTION_LIMIT 4096

/* What the first PLT entry does, four instructions before it jumps to the loader. */
#define PUSH_X16_AND_LR 0xa9bf7bf0

struct path {
    uint64_t pc;
    struct rt_symbolic registers[RT_AARCH64_SP + 1];
    /* The callee-saved registers that were stored on the way. */
    struct rt_symbolic_memory memory;
};

enum outcome {
    GOES_ON,
    /* It goes on, and could also have branched. */
    FORKS,
    RETURNS,
    DEAD_END,
};

static uint32_t field(uint32_t instruction, unsigned lowest, unsigned bits)
{
    return instruction >> lowest & ((UINT32_C(1) << bits) - 1);
}

static int32_t signed_field(uint32_t instruction, unsigned lowest, unsigned bits)
{
    const int32_t sign = 1 << (bits - 1);
    return ((int32_t)field(instruction, lowest, bits) ^ sign) - sign;
}

/* For the instructions to which register 31 is zero, not the stack pointer. */
static void set(struct path *path, unsigned number, struct rt_symbolic value)
{
    if (number != RT_AARCH64_SP)
        path->registers[number] = value;
}

static void load(struct path *path, unsigned number, struct rt_symbolic address)
{
    set(path, number, rt_symbolic_load(&path->memory, address));
}

static bool store(struct path *path, unsigned number, struct rt_symbolic address)
{
    if (number < RT_AARCH64_FIRST_SAVED || number == RT_AARCH64_SP)
        return true;
    /* With no room to remember it, a later load of the return address would be believed. */
    return rt_symbolic_store(&path->memory, address, path->registers[number]) ||
           number != RT_AARCH64_LR;
}

/* A load or a store of one register or a pair, at a base register plus a constant. */
struct access {
    unsigned count;
    int32_t offset;
    bool loads;
    /* Of whole general registers. */
    bool wide;
    bool moves_base;
    /* The offset applies only once the access is done. */
    bool afterwards;
};

static struct access decode_pair(uint32_t instruction)
{
    const unsigned size = field(instruction, 30, 2);
    const bool vector = field(instruction, 26, 1);
    const bool loads = field(instruction, 22, 1);
    /* Size 1 is LDPSW, or for a store, STGP. */
    const int32_t scale = vector ? 4 << size : size == 2 ? 8 : size == 1 && !loads ? 16 : 4;
    return (struct access){
        .count = 2,
        .offset = signed_field(instruction, 15, 7) * scale,
        .loads = loads,
        .wide = !vector && size == 2,
        .moves_base = field(instruction, 23, 1),
        .afterwards = field(instruction, 23, 2) == 1,
    };
}

static struct access decode_single(uint32_t instruction)
{
    const bool scaled = field(instruction, 24, 1);
    const unsigned size = field(instruction, 30, 2);
    const unsigned operation = field(instruction, 22, 2);
    const bool prefetch = size == 3 && operation == 2;
    return (struct access){
        .count = !prefetch,
        .offset =
            scaled ? (int32_t)field(instruction, 10, 12) << size : signed_field(instruction, 12, 9),
        .loads = operation != 0,
        .wide = !field(instruction, 26, 1) && size == 3,
        .moves_base = !scaled && field(instruction, 10, 1),
        .afterwards = !scaled && field(instruction, 10, 2) == 1,
    };
}

static enum outcome transfer(struct path *path, uint32_t instruction, struct access access)
{
    struct rt_symbolic *base = &path->registers[field(instruction, 5, 5)];
    const struct rt_symbolic address =
        rt_symbolic_plus(*base, access.afterwards ? 0 : access.offset);
    const bool vector = field(instruction, 26, 1);
    if (access.moves_base)
        *base = rt_symbolic_plus(*base, access.offset);
    for (unsigned i = 0; i < access.count && !vector; i++) {
        const unsigned number = field(instruction, 10 * i, 5);
        const struct rt_symbolic at =
            access.wide ? rt_symbolic_plus(address, 8 * (int32_t)i) : (struct rt_symbolic){0};
        if (access.loads)
            load(path, number, at);
        else if (!store(path, number, at))
            return DEAD_END;
    }
    return GOES_ON;
}

static enum outcome access_memory(struct path *path, uint32_t instruction)
{
    if ((instruction & 0x3a000000) == 0x28000000)
        return transfer(path, instruction, decode_pair(instruction));
    if ((instruction & 0x3b000000) == 0x39000000 || (instruction & 0x3b200000) == 0x38000000)
        return transfer(path, instruction, decode_single(instruction));
    /* No frame is saved or restored by the rest: indexed, exclusive and atomic accesses. */
    if (!field(instruction, 26, 1) && field(instruction, 22, 1))
        set(path, field(instruction, 0, 5), RT_SYMBOLIC_UNKNOWN);
    return GOES_ON;
}

static void compute(struct path *path, uint32_t instruction)
{
    const unsigned target = field(instruction, 0, 5);
    const bool sums = (instruction & 0xbf800000) == 0x91000000;
    const bool moves = (instruction & 0xffe0ffe0) == 0xaa0003e0;
    /* ADD and SUB of an extended register, and AND of a constant, as alloca and alignment use. */
    const bool may_set_sp =
        (instruction & 0xbfe00000) == 0x8b200000 || (instruction & 0xff800000) == 0x92000000;
    if (sums) {
        int32_t amount = (int32_t)field(instruction, 10, 12) << 12 * field(instruction, 22, 1);
        path->registers[target] = rt_symbolic_plus(path->registers[field(instruction, 5, 5)],
                                                   field(instruction, 30, 1) ? -amount : amount);
    } else if (moves && field(instruction, 16, 5) != RT_AARCH64_SP) {
        set(path, target, path->registers[field(instruction, 16, 5)]);
    } else if (target != RT_AARCH64_SP || may_set_sp) {
        path->registers[target] = RT_SYMBOLIC_UNKNOWN;
    }
}

static enum outcome call(struct path *path)
{
    memset(path->registers, 0, RT_AARCH64_FIRST_SAVED * sizeof *path->registers);
    path->registers[RT_AARCH64_LR] = RT_SYMBOLIC_UNKNOWN;
    return GOES_ON;
}

/* Stubs and veneers leave by x16 or x17, as a tail call. Other jumps go into a switch. */
static enum outcome jump(struct rt_object *object, struct path *path, unsigned number)
{
    if (number != 16 && number != 17)
        return DEAD_END;
    if (rt_aarch64_instruction(object, path->pc - 20) == PUSH_X16_AND_LR)
        path->registers[RT_AARCH64_SP] = rt_symbolic_plus(path->registers[RT_AARCH64_SP], 16);
    return RETURNS;
}

static enum outcome branch(struct rt_object *object, struct path *path, uint32_t instruction,
                           uint64_t *other)
{
    const uint64_t here = path->pc - 4;
    /* RET, RETAA and RETAB. */
    if (instruction == 0xd65f03c0 || (instruction & ~0x400u) == 0xd65f0bff)
        return RETURNS;
    if ((instruction & 0xfffffc1f) == 0xd61f0000)
        return jump(object, path, field(instruction, 5, 5));
    if (field(instruction, 26, 6) == 0x25 || (instruction & 0xfeff0000) == 0xd63f0000)
        return call(path);
    if (field(instruction, 26, 6) == 0x05) {
        path->pc = here + 4 * (uint64_t)signed_field(instruction, 0, 26);
        return GOES_ON;
    }
    /* TBZ and TBNZ; then B.cond, CBZ and CBNZ. */
    const bool tests_bit = field(instruction, 25, 6) == 0x1b;
    if (tests_bit || field(instruction, 24, 8) == 0x54 || field(instruction, 25, 6) == 0x1a) {
        *other = here + 4 * (uint64_t)signed_field(instruction, 5, tests_bit ? 14 : 19);
        return FORKS;
    }
    /* SVC, and the system instructions, among which are those that sign the link register. */
    return (instruction & 0xffe0001f) == 0xd4000001 || field(instruction, 24, 8) == 0xd5 ? GOES_ON
                                                                                         : DEAD_END;
}

static enum outcome execute(struct rt_object *object, struct path *path, uint64_t *other)
{
    const uint32_t instruction = rt_aarch64_instruction(object, path->pc);
    const unsigned group = field(instruction, 25, 4);
    path->pc += 4;
    if ((group & 0xe) == 0xa)
        return branch(object, path, instruction, other);
    if ((group & 0x5) == 0x4)
        return access_memory(path, instruction);
    if ((group & 0xe) == 0x8 || (group & 0x7) == 0x5)
        compute(path, instruction);
    /* ADDVL moves the stack pointer by an amount that only the CPU knows. */
    if ((instruction & 0xffa0f81f) == 0x0420501f)
        path->registers[RT_AARCH64_SP] = RT_SYMBOLIC_UNKNOWN;
    return group == 0 ? DEAD_END : GOES_ON;
}

static bool make_rule(const struct path *path, struct rt_rule *rule)
{
    const struct rt_symbolic cfa = path->registers[RT_AARCH64_SP];
    struct rt_value_source source;
    /* A path through a call that never returns runs on into other code, and fails here. */
    if (cfa.kind != RT_SYMBOLIC_SUM ||
        !rt_symbolic_source(path->registers[RT_AARCH64_LR], cfa, &source))
        return false;
    *rule = (struct rt_rule){.kind = RT_RULE_STEP, .return_register = RT_AARCH64_LR};
    rt_symbolic_source(cfa, cfa, &rule->cfa);
    for (unsigned number = RT_AARCH64_FIRST_SAVED; number <= RT_AARCH64_LR; number++) {
        source.target = (uint8_t)number;
        rt_symbolic_source(path->registers[number], cfa, &source);
        if (!rt_symbolic_same(path->registers[number], rt_symbolic_register(number)))
            rule->registers[rule->count++] = source;
    }
    return true;
}

static struct path path_from(uint64_t address, bool is_caller)
{
    /* A caller is looked up inside its call, and goes on after it. */
    struct path path = {.pc = rt_round_up(address, 4)};
    for (unsigned number = 0; number <= RT_AARCH64_SP; number++)
        path.registers[number] = rt_symbolic_register(number);
    if (is_caller)
        call(&path);
    return path;
}

int rt_aarch64_follow_code(struct rt_object *object, uint64_t address, bool is_caller,
                           struct rt_rule *rule)
{
    RT_SCOPED(rt_map_free) struct rt_map seen = {0};
    RT_SCOPED_VECTOR RT_VECTOR(struct path) untried = {0};
    RT_TRY(rt_vector_push(&untried, path_from(address, is_caller)));
    while (untried.count) {
        struct path path = untried.items[--untried.count];
        enum outcome outcome = GOES_ON;
        while (outcome <= FORKS && seen.count < INSTRUCTION_LIMIT &&
               !rt_map_get(&seen, path.pc, 0)) {
            uint64_t other = 0;
            RT_TRY(rt_map_put(&seen, path.pc, 0, 1));
            outcome = execute(object, &path, &other);
            if (outcome != FORKS)
                continue;
            RT_TRY(rt_vector_push(&untried, path));
            untried.items[untried.count - 1].pc = other;
        }
        if (outcome == RETURNS && make_rule(&path, rule))
            break;
    }
    return 0;
}
