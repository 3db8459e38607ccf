/*
 * Usage: compare-rules FILE STRIDE
 * At every STRIDE-th instruction of an aarch64 library, compares the rule that following the code
 * gives with the one that the compiler put into the unwind table.
 */
#include <inttypes.h>
#include <stdio.h>

#include "base/macros.h"
#include "object/functions.h"
#include "unwind/aarch64.h"

enum verdict {
    NOT_COMPARED,
    NOT_FOUND,
    AGREES,
    AGREES_ON_THE_FRAME,
    DIFFERS,
    VERDICT_COUNT
};

/* 0 if the return address is still in the link register. */
static int32_t return_slot(const struct rt_rule *rule)
{
    for (size_t i = 0; i < rule->count; i++)
        if (rule->registers[i].target == RT_AARCH64_LR &&
            rule->registers[i].kind == RT_SAVED_AT_OFFSET)
            return rule->registers[i].value;
    return 0;
}

static enum verdict compare_at(struct rt_rules *rules, struct rt_code_address code)
{
    union rt_rule_space followed = {.rule.kind = RT_RULE_MISSING};
    const struct rt_rule *table = rt_rules_find(rules, code, RT_AT_INSTRUCTION);
    if (!table ||
        rt_aarch64_follow_code(code.module->object, code.address, false, &followed.rule) < 0)
        abort();
    if (table->kind != RT_RULE_STEP || table->return_register != RT_AARCH64_LR)
        return NOT_COMPARED;
    if (followed.rule.kind != RT_RULE_STEP)
        return NOT_FOUND;
    /* One rule may go by the frame pointer and the other by the stack pointer, both rightly. */
    if (table->cfa.detail != followed.rule.cfa.detail)
        return NOT_COMPARED;
    const bool same_cfa = table->cfa.value == followed.rule.cfa.value;
    if (same_cfa && return_slot(table) == return_slot(&followed.rule))
        return AGREES;
    /* Just after it is saved or restored, the return address is in both places. */
    if (same_cfa && (!return_slot(table) || !return_slot(&followed.rule)))
        return AGREES_ON_THE_FRAME;
    fprintf(stderr, "%" PRIx64 ": the table has %+d and %+d, the code %+d and %+d\n", code.address,
            table->cfa.value, return_slot(table), followed.rule.cfa.value,
            return_slot(&followed.rule));
    return DIFFERS;
}

int main(int argc, char **argv)
{
    struct stat status;
    struct rt_module module = {0};
    RT_SCOPED_CLOSE int fd = argc == 3 ? rt_object_open_file(argv[1], &status) : -1;
    if (fd < 0 || rt_object_from_file(fd, (size_t)status.st_size, &module.object) < 0) {
        fputs("Usage: compare-rules FILE STRIDE\n", stderr);
        return 2;
    }
    const uint64_t stride = 4 * RT_MAX(strtoull(argv[2], NULL, 10), 1);
    const struct rt_range *last = rt_function_before(module.object, UINT64_MAX);
    struct rt_rules rules = {.architecture = &rt_aarch64};
    unsigned counts[VERDICT_COUNT] = {0};
    for (uint64_t address = 0; last && address < last->end; address += stride)
        if (rt_function_at(module.object, address))
            counts[compare_at(&rules, (struct rt_code_address){&module, address})]++;
    printf("agrees %u\nagrees-on-the-frame %u\ndiffers %u\nnot-found %u\n", counts[AGREES],
           counts[AGREES_ON_THE_FRAME], counts[DIFFERS], counts[NOT_FOUND]);
    rt_rules_free(&rules);
    rt_object_free(module.object);
    return 0;
}
