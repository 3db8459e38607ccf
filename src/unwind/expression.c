#include "unwind/expression.h"

#include <dwarf.h>

#include "base/macros.h"

/* Real expressions have a handful of operations. These stop a loop in a broken one. */
#define STEP_LIMIT 1024
#define DEPTH_LIMIT 64

/* As with a cursor, a failure is remembered, and later operations work on zeros. */
struct evaluation {
    uint64_t values[DEPTH_LIMIT];
    size_t depth;
    bool failed;
};

static void push(struct evaluation *state, uint64_t value)
{
    if (state->depth == DEPTH_LIMIT)
        state->failed = true;
    else
        state->values[state->depth++] = value;
}

static uint64_t peek(struct evaluation *state, uint64_t below_top)
{
    state->failed |= below_top >= state->depth;
    return state->failed ? 0 : state->values[state->depth - 1 - below_top];
}

static uint64_t pop(struct evaluation *state)
{
    uint64_t value = peek(state, 0);
    state->depth -= !state->failed;
    return value;
}

static uint64_t divide(struct evaluation *state, uint8_t atom, uint64_t a, uint64_t b)
{
    if (b == 0) {
        state->failed = true;
        return 0;
    }
    if (atom == DW_OP_mod)
        return a % b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t apply_binary(struct evaluation *state, uint8_t atom)
{
    uint64_t b = pop(state);
    uint64_t a = pop(state);
    switch (atom) {
    case DW_OP_plus:
        return a + b;
    case DW_OP_minus:
        return a - b;
    case DW_OP_mul:
        return a * b;
    case DW_OP_div:
    case DW_OP_mod:
        return divide(state, atom, a, b);
    case DW_OP_and:
        return a & b;
    case DW_OP_or:
        return a | b;
    case DW_OP_xor:
        return a ^ b;
    case DW_OP_shl:
        return b < 64 ? a << b : 0;
    case DW_OP_shr:
        return b < 64 ? a >> b : 0;
    case DW_OP_shra:
        return (uint64_t)((int64_t)a >> RT_MIN(b, 63));
    case DW_OP_eq:
        return a == b;
    case DW_OP_ne:
        return a != b;
    case DW_OP_lt:
        return (int64_t)a < (int64_t)b;
    case DW_OP_le:
        return (int64_t)a <= (int64_t)b;
    case DW_OP_gt:
        return (int64_t)a > (int64_t)b;
    case DW_OP_ge:
        return (int64_t)a >= (int64_t)b;
    default:
        state->failed = true;
        return 0;
    }
}

static uint64_t read_register(struct evaluation *state, const struct rt_machine *machine,
                              uint64_t number)
{
    uint64_t value = 0;
    state->failed |= !rt_machine_register(machine, number, &value);
    return value;
}

static uint64_t dereference(struct evaluation *state, struct rt_machine *machine, uint64_t size)
{
    uint64_t address = pop(state);
    uint64_t value = 0;
    state->failed = state->failed || size > 8 || !rt_machine_load(machine, address, size, &value);
    return value;
}

/* The value that an operation leaves on the stack, once it has taken its operands. */
static uint64_t compute(struct evaluation *state, const Dwarf_Op *operation,
                        struct rt_machine *machine, struct rt_expression_frame frame)
{
    const uint8_t atom = operation->atom;
    uint64_t top;
    switch (atom) {
    case DW_OP_lit0 ... DW_OP_lit31:
        return atom - DW_OP_lit0;
    case DW_OP_const1u ... DW_OP_consts:
        return operation->number;
    case DW_OP_addr:
        return operation->number + frame.bias;
    case DW_OP_call_frame_cfa:
        return frame.cfa;
    case DW_OP_breg0 ... DW_OP_breg31:
        return read_register(state, machine, atom - DW_OP_breg0) + operation->number;
    case DW_OP_bregx:
        return read_register(state, machine, operation->number) + operation->number2;
    case DW_OP_deref:
        return dereference(state, machine, machine->word_size);
    case DW_OP_deref_size:
        return dereference(state, machine, operation->number);
    case DW_OP_dup:
        return peek(state, 0);
    case DW_OP_over:
        return peek(state, 1);
    case DW_OP_pick:
        return peek(state, operation->number);
    case DW_OP_plus_uconst:
        return pop(state) + operation->number;
    case DW_OP_neg:
        return -pop(state);
    case DW_OP_not:
        return ~pop(state);
    case DW_OP_abs:
        top = pop(state);
        return (int64_t)top < 0 ? -top : top;
    default:
        return apply_binary(state, atom);
    }
}

/* Moves the top value down past `count` others. */
static void sink(struct evaluation *state, size_t count)
{
    uint64_t top = peek(state, 0);
    peek(state, count);
    if (state->failed)
        return;
    uint64_t *lowest = &state->values[state->depth - 1 - count];
    memmove(lowest + 1, lowest, count * sizeof *lowest);
    *lowest = top;
}

/* A branch counts bytes from its own end. Gives the index of its target; `count` for the end. */
static size_t branch(struct evaluation *state, const Dwarf_Op *operations, size_t count,
                     const Dwarf_Op *from)
{
    uint64_t target = from->offset + 3 + (uint64_t)(int16_t)from->number;
    for (size_t i = 0; i < count; i++)
        if (operations[i].offset == target)
            return i;
    state->failed |= (int64_t)target <= (int64_t)operations[count - 1].offset;
    return count;
}

bool rt_expression_evaluate(const Dwarf_Op *operations, size_t count, struct rt_machine *machine,
                            struct rt_expression_frame frame, uint64_t *result)
{
    struct evaluation state;
    state.depth = 0;
    state.failed = false;
    for (size_t next = 0, steps = 0; next < count && !state.failed; steps++) {
        const Dwarf_Op *operation = &operations[next++];
        switch (operation->atom) {
        case DW_OP_nop:
            break;
        case DW_OP_drop:
            pop(&state);
            break;
        case DW_OP_swap:
        case DW_OP_rot:
            sink(&state, operation->atom == DW_OP_swap ? 1 : 2);
            break;
        case DW_OP_skip:
        case DW_OP_bra:
            if (operation->atom == DW_OP_skip || pop(&state))
                next = branch(&state, operations, count, operation);
            break;
        default:
            push(&state, compute(&state, operation, machine, frame));
        }
        state.failed |= steps == STEP_LIMIT;
    }
    *result = pop(&state);
    return !state.failed;
}
