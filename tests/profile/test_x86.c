/* The reading of x86 code, against objdump and against the compiler's own unwind tables. */
#include "support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/wait.h>

#include "base/macros.h"
#include "object/functions.h"
#include "tool.h"
#include "unwind/x86.h"

struct findings {
    size_t instructions;
    size_t wrong_lengths;
    size_t calls;
    size_t missed_calls;
    /* Of the addresses at which the table has the CFA at a fixed distance from the stack pointer.
     */
    size_t compared;
    size_t agreed;
    size_t differed;
};

static bool is_plain(const struct rt_rule *rule, const struct rt_architecture *architecture)
{
    return rule->kind == RT_RULE_STEP && rule->cfa.kind == RT_REGISTER_PLUS_VALUE &&
           rule->cfa.detail == architecture->stack_pointer;
}

static void compare_rules(struct rt_rules *rules, struct rt_code_address code, bool is_caller,
                          struct findings *findings)
{
    const struct rt_architecture *architecture =
        rt_x86_is_wide(code.module->object) ? &rt_x86_64 : &rt_i386;
    const struct rt_rule *table =
        rt_rules_find(rules, code, is_caller ? RT_IN_CALL : RT_AT_INSTRUCTION);
    if (table->guessed || !is_plain(table, architecture))
        return;
    union rt_rule_space followed = {.rule.kind = RT_RULE_MISSING};
    assert_succeeds(
        rt_x86_follow_code(code.module->object, code.address, is_caller, &followed.rule), NULL);
    findings->compared++;
    if (is_plain(&followed.rule, architecture) && !followed.rule.dubious)
        ++*(followed.rule.cfa.value == table->cfa.value ? &findings->agreed : &findings->differed);
}

/* A line of objdump is "ADDRESS:<tab>BYTES<tab>TEXT". */
static void check_line(struct rt_rules *rules, struct rt_module *module, char *line,
                       struct findings *findings)
{
    char *rest;
    const uint64_t address = strtoull(line, &rest, 16);
    const char *text = rest[0] == ':' && rest[1] == '\t' ? strchr(rest + 2, '\t') : NULL;
    /* objdump joins FWAIT to the instruction after it. */
    if (!text || strstr(text, "(bad)") || rt_after(rest + 2, "9b ") ||
        !rt_function_at(module->object, address))
        return;
    size_t length = 0;
    for (const char *at = rest + 2; at < text && *at != ' '; at += 3)
        length++;
    struct rt_x86_instruction instruction;
    findings->instructions++;
    findings->wrong_lengths += !rt_x86_instruction_at(module->object, address, &instruction) ||
                               instruction.length != length;

    const struct rt_code_address in_call = {module, address + length - 1};
    const bool is_call = rt_after(text, "\tcall");
    findings->calls += is_call;
    findings->missed_calls += is_call && rt_rules_call_before(rules, in_call) <= 0;
    if (findings->instructions % 16 == 0 && !strstr(text, "nop") && !strstr(text, "xchg"))
        compare_rules(rules, is_call ? in_call : (struct rt_code_address){module, address}, is_call,
                      findings);
}

/* The limits are in thousandths of the rules compared. */
static void check_library(const char *path, const char *package, size_t least_agreed,
                          size_t most_differed)
{
    if (rt_architecture_native() != &rt_x86_64)
        skip_because("this is not an x86-64 machine");
    struct stat status;
    RT_SCOPED_CLOSE int fd = rt_object_open_file(path, &status);
    if (fd < 0 || !tool_exists("objdump"))
        skip_missing_package(fd < 0 ? package : "binutils");
    struct rt_module module = {.path = (char *)path};
    assert_succeeds(rt_object_from_file(fd, (size_t)status.st_size, &module.object), NULL);
    struct rt_rules rules = {.architecture = &rt_x86_64};

    int ends[2];
    assert_int_equal(pipe2(ends, O_CLOEXEC), 0);
    int pid = tool_start((const char *[]){"objdump", "-d", "--insn-width=15", path, NULL}, ends[1]);
    close(ends[1]);
    FILE *listing = fdopen(ends[0], "r");
    struct findings findings = {0};
    for (char line[1024]; fgets(line, sizeof line, listing);)
        check_line(&rules, &module, line, &findings);
    fclose(listing);
    waitpid(pid, NULL, 0);
    rt_rules_free(&rules);
    rt_object_free(module.object);

    print_message("%s: %zu instructions; of %zu rules, %zu agree and %zu differ\n", path,
                  findings.instructions, findings.compared, findings.agreed, findings.differed);
    assert_true(findings.instructions > 100000 && findings.calls > 1000);
    assert_int_equal(findings.wrong_lengths, 0);
    assert_int_equal(findings.missed_calls, 0);
    assert_true(findings.agreed > findings.compared * least_agreed / 1000);
    assert_true(findings.differed < findings.compared * most_differed / 1000);
}

static void a_64_bit_libc_reads_as_objdump_and_its_tables_say(void **state)
{
    (void)state;
    check_library("/lib/x86_64-linux-gnu/libc.so.6", "libc6", 950, 2);
}

static void a_32_bit_libc_reads_as_objdump_and_its_tables_say(void **state)
{
    (void)state;
    /* Here calls that never return leave arguments on the stack, and some tables are wrong. */
    check_library("/usr/lib32/libc.so.6", "libc6-i386", 900, 30);
}

static void any_bytes_decode_within_their_bounds(void **state)
{
    (void)state;
    uint64_t seed = 11;
    for (int round = 0; round < 300000; round++) {
        const uint64_t words[] = {random_next(&seed), random_next(&seed)};
        const size_t size = random_next(&seed) % (sizeof words + 1);
        const uint8_t *bytes = (const uint8_t *)words + sizeof words - size;
        struct rt_x86_instruction instruction;
        if (rt_x86_decode(bytes, size, round % 2, &instruction))
            assert_in_range(instruction.length, 1, RT_MIN(size, RT_X86_LONGEST));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_64_bit_libc_reads_as_objdump_and_its_tables_say),
        cmocka_unit_test(a_32_bit_libc_reads_as_objdump_and_its_tables_say),
        cmocka_unit_test(any_bytes_decode_within_their_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
