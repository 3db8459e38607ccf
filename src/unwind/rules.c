#include "unwind/rules.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "object/functions.h"
#include "unwind/libdw_row.h"
#include "unwind/plain_row.h"

/* The most code that a program's entry point runs before its first real function. */
#define ENTRY_CODE_LIMIT 128
/* The same where no table shows the next function to begin. */
#define BARE_ENTRY_CODE_LIMIT 32
/* Of rules and their operations. */
#define KEPT_RULES_LIMIT 16384

/* The dynamic loader's entry point has no table entry, but nothing calls an entry point. */
static bool is_entry_code(struct rt_object *object, uint64_t address)
{
    uint64_t entry = object->header.e_entry;
    if (entry == 0 || address - entry >= ENTRY_CODE_LIMIT)
        return false;
    const struct rt_range *function = rt_function_before(object, address);
    return function ? function->end <= entry : address - entry < BARE_ENTRY_CODE_LIMIT;
}

/* NULL for a foreign one. */
static const struct rt_architecture *architecture_of(const struct rt_rules *rules,
                                                     const struct rt_object *object)
{
    const struct rt_architecture *architecture = rules->architecture;
    while (architecture && architecture->elf_machine != object->header.e_machine)
        architecture = architecture->narrow;
    return architecture;
}

static Dwarf_Frame *frame_in(Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;
    return cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? frame : NULL;
}

/* The caller frees it. */
static Dwarf_Frame *find_frame(struct rt_rules *rules, struct rt_code_address code)
{
    struct rt_object *object = code.module->object;
    struct rt_module_tables *tables = &rules->tables.items[code.module->index];
    if (!tables->opened && rt_object_load_unwind_tables(object))
        tables->cfi = dwarf_getcfi_elf(object->elf);
    tables->opened = true;
    Dwarf_Frame *frame = frame_in(tables->cfi, code.address);
    /* Go's .debug_frame does not say where the frame pointer is saved, and marks no root. */
    if (frame || object->is_go)
        return frame;
    if (!tables->debug_frame_opened)
        rt_debug_frame_open(&tables->debug_frame, object, rt_module_origin(code.module));
    tables->debug_frame_opened = true;
    return frame_in(tables->debug_frame.cfi, code.address);
}

/* `*row` is the run of addresses for which the table has the same. */
static int rule_from_table(struct rt_rules *rules, const struct rt_architecture *architecture,
                           struct rt_code_address code, struct rt_rule *rule, struct rt_range *row)
{
    if (rt_plain_row_find(code.module->object, architecture, code.address, rule, row))
        return 0;
    RT_SCOPED_FREE Dwarf_Frame *frame = find_frame(rules, code);
    if (!frame)
        return 0;
    /* The start that libdw gives is too early after a DW_CFA_restore_state. */
    dwarf_frame_info(frame, NULL, &row->end, NULL);
    rule->kind = RT_RULE_STEP;
    int result = rt_libdw_row_compile(rules, architecture, frame, rule);
    if (result == -EINVAL)
        rule->kind = RT_RULE_BROKEN;
    return result == -EINVAL ? 0 : result;
}

/* What lies before such a return address is another function, whose rule would lead into junk. */
static bool starts_coroutine(const struct rt_architecture *architecture, struct rt_object *object,
                             uint64_t return_address)
{
    if (object->is_go || architecture->call_before(object, return_address) || object->stale)
        return false;
    const struct rt_range *function = rt_function_at(object, return_address);
    return function && function->start == return_address;
}

static int make_rule(struct rt_rules *rules, struct rt_code_address code, enum rt_lookup lookup,
                     struct rt_rule *rule, struct rt_range *row)
{
    struct rt_object *object = code.module->object;
    const struct rt_architecture *architecture = architecture_of(rules, object);
    const bool is_caller = lookup == RT_IN_CALL;
    *row = (struct rt_range){code.address, code.address + 1};
    rule->kind = RT_RULE_MISSING;
    if (!architecture)
        return 0;
    if (lookup != RT_WITHOUT_TABLE)
        RT_TRY(rule_from_table(rules, architecture, code, rule, row));
    if (rule->kind == RT_RULE_MISSING && is_entry_code(object, code.address))
        rule->kind = RT_RULE_ROOT;
    architecture->mend_rule(object, code.address, rule);
    if (is_caller && row->end == code.address + 1 && !rule->signal_frame &&
        starts_coroutine(architecture, object, code.address + 1))
        *rule = (struct rt_rule){.kind = RT_RULE_ROOT, .starts_coroutine = true};
    /* Go's callers all have a frame pointer. */
    if (rule->kind != RT_RULE_MISSING || (object->is_go && is_caller))
        return 0;
    RT_TRY(architecture->rule_from_code(object, code.address, is_caller, rule));
    rule->guessed = true;
    return 0;
}

/* Gives its place, or 0. A large program has only hundreds that differ. */
static uint64_t store(struct rt_rules *rules, const struct rt_rule *rule)
{
    const size_t size = sizeof *rule + rule->count * sizeof *rule->registers;
    const XXH128_hash_t key = XXH3_128bits(rule, size);
    uint64_t place = rt_map_get(&rules->distinct, key.low64, key.high64);
    if (place)
        return place;
    place = rules->all.count + 1;
    RT_SCOPED_FREE struct rt_rule *copy = malloc(size);
    if (!copy || rt_vector_reserve(&rules->all, 1) < 0 ||
        rt_map_put(&rules->distinct, key.low64, key.high64, place) < 0)
        return 0;
    memcpy(copy, rule, size);
    rules->all.items[rules->all.count++] = RT_TAKE(copy);
    return place;
}

/* See `saved_words` in struct rt_rule. */
static uint8_t count_saved_words(const struct rt_rule *rule)
{
    int32_t lowest = 0;
    for (size_t i = 0; i < rule->count; i++) {
        const struct rt_value_source source = rule->registers[i];
        if (source.kind != RT_SAVED_AT_OFFSET || source.value > -8 || source.value < -8 * UINT8_MAX)
            return 0;
        lowest = RT_MIN(lowest, source.value);
    }
    return (uint8_t)((7 - lowest) / 8);
}

/* Gives 1 if the rule's span now answers for `code`, and 0 if not. */
static int add_span(struct rt_rules *rules, struct rt_code_address code, struct rt_range row,
                    const struct rt_rule *rule, uint64_t place)
{
    if (rule->kind != RT_RULE_STEP || rule->guessed || rule->signal_frame || place > UINT16_MAX)
        return 0;
    struct rt_spans *spans = &rules->tables.items[code.module->index].spans;
    /* A row's last address is left out: for a caller, it can be the start of a coroutine. */
    row.end--;
    RT_TRY(rt_spans_add(spans, code.module->object, code.address, row, (uint16_t)place));
    return rt_spans_find(spans, code.address) != 0;
}

__attribute__((noinline)) static uint64_t
add_rule(struct rt_rules *rules, struct rt_code_address code, enum rt_lookup lookup)
{
    while (rules->tables.count <= code.module->index)
        if (rt_vector_push(&rules->tables, (struct rt_module_tables){0}) < 0)
            return 0;
    union rt_rule_space made = {0};
    struct rt_range row;
    if (make_rule(rules, code, lookup, &made.rule, &row) < 0)
        return 0;
    made.rule.saved_words = count_saved_words(&made.rule);
    const uint64_t place = store(rules, &made.rule);
    int result = place ? add_span(rules, code, row, &made.rule, place) : -ENOMEM;
    if (result == 0)
        result = rt_map_put(&rules->index, code.address, (uintptr_t)code.module + lookup, place);
    return result < 0 ? 0 : place;
}

const struct rt_rule *rt_rules_find_single(struct rt_rules *rules, struct rt_module *module,
                                           uint64_t address, enum rt_lookup lookup)
{
    uint64_t place = rt_map_get(&rules->index, address, (uintptr_t)module + lookup);
    if (!place)
        place = add_rule(rules, (struct rt_code_address){module, address}, lookup);
    return place ? rules->all.items[place - 1] : NULL;
}

int rt_rules_call_before(struct rt_rules *rules, struct rt_code_address code)
{
    uint64_t known = rt_map_get(&rules->calls, code.address, (uintptr_t)code.module);
    if (!known) {
        const struct rt_architecture *architecture = architecture_of(rules, code.module->object);
        known = 1 + (architecture ? architecture->call_before(code.module->object, code.address + 1)
                                  : 0);
        RT_TRY(rt_map_put(&rules->calls, code.address, (uintptr_t)code.module, known));
    }
    return (int)known - 1;
}

static bool saved_offset(const struct rt_rule *rule, unsigned number, int64_t *offset)
{
    for (size_t i = 0; i < rule->count; i++) {
        *offset = rule->registers[i].value;
        if (rule->registers[i].target == number)
            return rule->registers[i].kind == RT_SAVED_AT_OFFSET;
    }
    return false;
}

bool rt_rule_keeps_frame_pointer(const struct rt_rule *rule,
                                 const struct rt_architecture *architecture)
{
    int64_t frame;
    int64_t address;
    if (rule->kind != RT_RULE_STEP || rule->signal_frame ||
        !saved_offset(rule, architecture->frame_pointer, &frame) ||
        !saved_offset(rule, rule->return_register, &address) ||
        address != frame + architecture->bits / 8)
        return false;
    /* On aarch64 the pair is saved together only as a frame record, which tables seldom build on.
     */
    return architecture->link_register ||
           (rule->cfa.kind == RT_REGISTER_PLUS_VALUE &&
            rule->cfa.detail == architecture->frame_pointer && rule->cfa.value == -frame);
}

void rt_rules_keep(struct rt_rules *rules, const bool *needed)
{
    /* Spans grow only with the code that is kept, but the rules of other code stay with them. */
    const bool keeps_rules =
        needed && rules->all.count + rules->operations.count <= KEPT_RULES_LIMIT;
    size_t count = 0;
    for (size_t i = 0; i < rules->tables.count; i++) {
        struct rt_module_tables *tables = &rules->tables.items[i];
        if (!keeps_rules || !needed[i])
            rt_spans_free(&tables->spans);
        if (needed && needed[i]) {
            rules->tables.items[count++] = *tables;
            continue;
        }
        if (tables->cfi)
            dwarf_cfi_end(tables->cfi);
        rt_debug_frame_close(&tables->debug_frame);
    }
    rules->tables.count = count;
    rt_map_free(&rules->calls);
    rt_map_free(&rules->depths);
    rt_map_free(&rules->index);
    if (keeps_rules)
        return;
    rt_map_free(&rules->distinct);
    rt_vector_free(&rules->operations);
    rt_vector_each(rule, &rules->all)
        free(*rule);
    rt_vector_free(&rules->all);
}

void rt_rules_free(struct rt_rules *rules)
{
    rt_rules_keep(rules, NULL);
    rt_vector_free(&rules->tables);
}
