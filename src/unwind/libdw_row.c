#include "unwind/libdw_row.h"

#include <dwarf.h>

#include "base/error.h"
#include "base/macros.h"

static bool fits(Dwarf_Word value)
{
    return (int64_t)value == (int32_t)value;
}

static int keep_expression(struct rt_rules *rules, const Dwarf_Op *operations, size_t count,
                           enum rt_source_kind kind, struct rt_value_source *source)
{
    if (count > UINT16_MAX || rules->operations.count > INT32_MAX)
        return -EINVAL;
    source->kind = kind;
    source->detail = (uint16_t)count;
    source->value = (int32_t)rules->operations.count;
    for (size_t i = 0; i < count; i++)
        RT_TRY(rt_vector_push(&rules->operations, operations[i]));
    return 0;
}

static int compile_cfa(struct rt_rules *rules, Dwarf_Frame *frame, struct rt_value_source *source)
{
    Dwarf_Op *operations;
    size_t count;
    if (dwarf_frame_cfa(frame, &operations, &count) < 0 || count == 0)
        return -EINVAL;
    if (count > 1 || operations->atom != DW_OP_bregx || !fits(operations->number2) ||
        operations->number >= RT_REGISTER_LIMIT)
        return keep_expression(rules, operations, count, RT_EXPRESSION_VALUE, source);
    source->kind = RT_REGISTER_PLUS_VALUE;
    source->detail = (uint16_t)operations->number;
    source->value = (int32_t)operations->number2;
    return 0;
}

/* libdw gives every rule as a location expression. The common ones are turned back. */
static int compile_register(struct rt_rules *rules, const Dwarf_Op *operations, size_t count,
                            struct rt_value_source *source)
{
    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    count -= is_value;
    if (count == 1 && operations[0].atom == DW_OP_regx) {
        source->kind = RT_REGISTER_PLUS_VALUE;
        source->detail = (uint16_t)RT_MIN(operations[0].number, RT_REGISTER_LIMIT);
        return 0;
    }
    bool has_offset =
        count == 2 && operations[1].atom == DW_OP_plus_uconst && fits(operations[1].number);
    if (operations[0].atom == DW_OP_call_frame_cfa && (count == 1 || has_offset)) {
        source->kind = is_value ? RT_CFA_PLUS_OFFSET : RT_SAVED_AT_OFFSET;
        source->value = has_offset ? (int32_t)operations[1].number : 0;
        return 0;
    }
    return keep_expression(rules, operations, count,
                           is_value ? RT_EXPRESSION_VALUE : RT_SAVED_AT_EXPRESSION, source);
}

int rt_libdw_row_compile(struct rt_rules *rules, const struct rt_architecture *architecture,
                         Dwarf_Frame *frame, struct rt_rule *rule)
{
    int return_register = dwarf_frame_info(frame, NULL, NULL, &rule->signal_frame);
    if (return_register < 0 || (unsigned)return_register >= architecture->register_count)
        return -EINVAL;
    rule->return_register = (uint8_t)return_register;
    /* Code that parks the link register in another has a caller, and need not mention that one. */
    const bool parked =
        architecture->link_register && rule->return_register != architecture->link_register;
    for (unsigned number = 0; number < architecture->register_count; number++) {
        Dwarf_Op space[3];
        Dwarf_Op *operations;
        size_t count;
        if (dwarf_frame_register(frame, (int)number, space, &operations, &count) < 0)
            return -EINVAL;
        /*
         * No operations: "same value" if NULL, else "undefined". libdw also says the latter of
         * registers that the table does not mention, so it counts only for the return address.
         */
        if (count == 0 && operations && number == rule->return_register && !parked)
            rule->kind = RT_RULE_ROOT;
        if (count == 0)
            continue;
        struct rt_value_source source = {.target = (uint8_t)number};
        RT_TRY(compile_register(rules, operations, count, &source));
        bool implied = number == architecture->stack_pointer && source.kind == RT_CFA_PLUS_OFFSET &&
                       source.value == 0;
        if (!implied)
            rule->registers[rule->count++] = source;
    }
    return rule->kind == RT_RULE_ROOT ? 0 : compile_cfa(rules, frame, &rule->cfa);
}
