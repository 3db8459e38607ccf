#include "unwind/plain_row.h"

#include <dwarf.h>

#include "base/macros.h"
#include "object/functions.h"

/* Compilers nest DW_CFA_remember_state only one deep. */
#define REMEMBERED_LIMIT 4
/* Three instructions have their first operand in the low bits of their opcode. */
#define OPERAND_BITS 0x3f

struct state {
    uint64_t cfa_register;
    int32_t cfa_offset;
    /* A bit for each register that has an offset. */
    uint64_t saved;
    int32_t offsets[RT_REGISTER_LIMIT];
};

struct replay {
    struct rt_unwind_program program;
    const struct rt_architecture *architecture;
    uint64_t address;
    struct rt_range row;
    struct state now;
    /* After the shared instructions. */
    struct state initial;
    struct state remembered[REMEMBERED_LIMIT];
    size_t depth;
};

static bool scale(int64_t value, int64_t factor, int32_t *offset)
{
    return !__builtin_mul_overflow(value, factor, offset);
}

/* Registers past the architecture's own, such as vectors, play no part in unwinding. */
static bool save(struct replay *replay, uint64_t number, int64_t factored)
{
    if (number >= replay->architecture->register_count)
        return true;
    replay->now.saved |= UINT64_C(1) << number;
    return scale(factored, replay->program.data_factor, &replay->now.offsets[number]);
}

static bool restore(struct replay *replay, uint64_t number)
{
    if (number >= replay->architecture->register_count)
        return true;
    const uint64_t bit = UINT64_C(1) << number;
    replay->now.saved = (replay->now.saved & ~bit) | (replay->initial.saved & bit);
    replay->now.offsets[number] = replay->initial.offsets[number];
    return true;
}

/* Starts the next row, or else ends this one, and with it the instructions that matter. */
static bool advance(struct replay *replay, struct rt_cursor *cursor, uint64_t factored)
{
    const uint64_t next = replay->row.start + factored * replay->program.code_factor;
    if (next < replay->row.start || cursor != &replay->program.own)
        return false;
    if (next <= replay->address) {
        replay->row.start = next;
    } else {
        replay->row.end = RT_MIN(replay->row.end, next);
        cursor->at = cursor->end;
    }
    return true;
}

static bool run_extended(struct replay *replay, struct rt_cursor *cursor, uint8_t opcode)
{
    struct state *now = &replay->now;
    uint64_t number;
    switch (opcode) {
    case DW_CFA_nop:
        return true;
    case DW_CFA_advance_loc1:
        return advance(replay, cursor, rt_cursor_u8(cursor));
    case DW_CFA_advance_loc2:
        return advance(replay, cursor, rt_cursor_u16(cursor));
    case DW_CFA_advance_loc4:
        return advance(replay, cursor, rt_cursor_u32(cursor));
    case DW_CFA_def_cfa:
        now->cfa_register = rt_cursor_varint(cursor);
        return scale((int64_t)rt_cursor_varint(cursor), 1, &now->cfa_offset);
    case DW_CFA_def_cfa_offset:
        return scale((int64_t)rt_cursor_varint(cursor), 1, &now->cfa_offset);
    case DW_CFA_def_cfa_register:
        now->cfa_register = rt_cursor_varint(cursor);
        return true;
    case DW_CFA_offset_extended:
        number = rt_cursor_varint(cursor);
        return save(replay, number, (int64_t)rt_cursor_varint(cursor));
    case DW_CFA_restore_extended:
        return restore(replay, rt_cursor_varint(cursor));
    case DW_CFA_remember_state:
        if (replay->depth == REMEMBERED_LIMIT)
            return false;
        replay->remembered[replay->depth++] = *now;
        return true;
    case DW_CFA_restore_state:
        if (replay->depth == 0)
            return false;
        *now = replay->remembered[--replay->depth];
        return true;
    case DW_CFA_GNU_args_size:
        rt_cursor_varint(cursor);
        return true;
    case DW_CFA_AARCH64_negate_ra_state:
        /* Every return address has its signature masked off, whether or not it has one. */
        return replay->architecture->signs_return_addresses;
    default:
        return false;
    }
}

static bool run_one(struct replay *replay, struct rt_cursor *cursor)
{
    const uint8_t opcode = rt_cursor_u8(cursor);
    switch (opcode & ~OPERAND_BITS) {
    case DW_CFA_advance_loc:
        return advance(replay, cursor, opcode & OPERAND_BITS);
    case DW_CFA_offset:
        return save(replay, opcode & OPERAND_BITS, (int64_t)rt_cursor_varint(cursor));
    case DW_CFA_restore:
        return restore(replay, opcode & OPERAND_BITS);
    default:
        return run_extended(replay, cursor, opcode);
    }
}

static bool run(struct replay *replay, struct rt_cursor *cursor)
{
    while (rt_cursor_left(cursor))
        if (!run_one(replay, cursor))
            return false;
    return !cursor->failed;
}

static bool is_usable(const struct state *state, const struct rt_architecture *architecture)
{
    return state->cfa_register < architecture->register_count &&
           (architecture->link_register || state->saved >> architecture->return_register & 1);
}

bool rt_plain_row_find(struct rt_object *object, const struct rt_architecture *architecture,
                       uint64_t address, struct rt_rule *rule, struct rt_range *row)
{
    struct replay replay = {
        .architecture = architecture, .address = address, .now.cfa_register = RT_REGISTER_LIMIT};
    if (!rt_function_program(object, address, &replay.program) ||
        replay.program.return_register != architecture->return_register ||
        !run(&replay, &replay.program.shared))
        return false;
    replay.initial = replay.now;
    replay.row = replay.program.range;
    if (!run(&replay, &replay.program.own) || !is_usable(&replay.now, architecture))
        return false;

    *row = replay.row;
    *rule = (struct rt_rule){
        .kind = RT_RULE_STEP,
        .return_register = (uint8_t)architecture->return_register,
        .cfa = {.kind = RT_REGISTER_PLUS_VALUE,
                .detail = (uint16_t)replay.now.cfa_register,
                .value = replay.now.cfa_offset},
    };
    for (uint64_t left = replay.now.saved; left; left &= left - 1) {
        const uint8_t number = (uint8_t)__builtin_ctzll(left);
        rule->registers[rule->count++] = (struct rt_value_source){
            .target = number, .kind = RT_SAVED_AT_OFFSET, .value = replay.now.offsets[number]};
    }
    return true;
}
