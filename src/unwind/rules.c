#include "unwind/rules.h"

#include <dwarf.h>

#include "base/error.h"
#include "base/macros.h"
#include "object/functions.h"

/* The most code that a program's entry point runs before its first real function. */
#define ENTRY_CODE_LIMIT 128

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

static int compile(struct rt_rules *rules, Dwarf_Frame *frame, struct rt_rule *rule)
{
    const struct rt_architecture *architecture = rules->architecture;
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

/* The dynamic loader's entry point has no table entry, but nothing calls an entry point. */
static bool is_entry_code(struct rt_object *object, uint64_t address)
{
    uint64_t entry = object->header.e_entry;
    if (entry == 0 || address - entry >= ENTRY_CODE_LIMIT)
        return false;
    const struct rt_range *function = rt_function_before(object, address);
    return function && function->end <= entry;
}

static bool is_native(const struct rt_rules *rules, const struct rt_object *object)
{
    return object->header.e_machine == rules->architecture->elf_machine;
}

static int open_tables(struct rt_rules *rules, const struct rt_module *module, Dwarf_CFI **cfi)
{
    while (rules->tables.count <= module->index)
        RT_TRY(rt_vector_push(&rules->tables, (struct rt_module_tables){0}));
    struct rt_module_tables *tables = &rules->tables.items[module->index];
    if (!tables->opened && is_native(rules, module->object) &&
        rt_object_load_unwind_tables(module->object))
        tables->cfi = dwarf_getcfi_elf(module->object->elf);
    tables->opened = true;
    *cfi = tables->cfi;
    return 0;
}

static int rule_from_table(struct rt_rules *rules, struct rt_code_address code,
                           struct rt_rule *rule)
{
    Dwarf_CFI *cfi;
    RT_TRY(open_tables(rules, code.module, &cfi));
    RT_SCOPED_FREE Dwarf_Frame *frame = NULL;
    if (!cfi || dwarf_cfi_addrframe(cfi, code.address, &frame) < 0) {
        frame = NULL;
        rule->kind = RT_RULE_MISSING;
        return 0;
    }
    int result = compile(rules, frame, rule);
    if (result == -EINVAL)
        rule->kind = RT_RULE_BROKEN;
    return result == -EINVAL ? 0 : result;
}

static int make_rule(struct rt_rules *rules, struct rt_code_address code, struct rt_rule *rule)
{
    const struct rt_architecture *architecture = rules->architecture;
    struct rt_object *object = code.module->object;
    RT_TRY(rule_from_table(rules, code, rule));
    if (rule->kind == RT_RULE_MISSING && is_entry_code(object, code.address))
        rule->kind = RT_RULE_ROOT;
    if (!is_native(rules, object))
        return 0;
    if (architecture->mend_rule)
        architecture->mend_rule(object, code.address, rule);
    if (rule->kind == RT_RULE_MISSING && architecture->rule_from_code)
        return architecture->rule_from_code(object, code.address, rule);
    return 0;
}

static uint64_t add_rule(struct rt_rules *rules, struct rt_code_address code)
{
    union rt_rule_space made = {0};
    uint64_t place = rules->storage.count + 1;
    if (make_rule(rules, code, &made.rule) < 0 ||
        rt_bytes_append(&rules->storage, &made,
                        sizeof made.rule + made.rule.count * sizeof(struct rt_value_source)) < 0 ||
        rt_map_put(&rules->index, code.address, (uintptr_t)code.module, place) < 0)
        return 0;
    return place;
}

const struct rt_rule *rt_rules_find(struct rt_rules *rules, struct rt_code_address code)
{
    uint64_t place = rt_map_get(&rules->index, code.address, (uintptr_t)code.module);
    if (!place)
        place = add_rule(rules, code);
    return place ? (const void *)(rules->storage.items + place - 1) : NULL;
}

void rt_rules_free(struct rt_rules *rules)
{
    rt_vector_each(tables, &rules->tables)
        if (tables->cfi)
            dwarf_cfi_end(tables->cfi);
    rt_vector_free(&rules->tables);
    rt_vector_free(&rules->operations);
    rt_vector_free(&rules->storage);
    rt_map_free(&rules->index);
}
