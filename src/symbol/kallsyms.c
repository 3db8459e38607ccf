#include "symbol/kallsyms.h"

#include "base/error.h"
#include "base/macros.h"

/* kallsyms has no sizes. This keeps the last function of a module from claiming all that follows.
 */
#define FUNCTION_LIMIT 65536

static bool ends_a_section(const char *name)
{
    return rt_equal(name, "_etext") || rt_equal(name, "_einittext");
}

int rt_kallsyms_parse(char *text, rt_symbol_table *table)
{
    /* Each line is "ADDRESS TYPE NAME", and for a module's symbol, a tab and "[MODULE]". */
    for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
        char *at;
        uint64_t address = strtoull(line, &at, 16);
        if (address == 0 || at[0] != ' ' || !at[1] || at[2] != ' ' || !strchr("tTwW", at[1]))
            continue;
        char *name = at + 3;
        name[strcspn(name, "\t")] = '\0';
        RT_TRY(rt_vector_push(table,
                              (struct rt_symbol){
                                  .start = address,
                                  .end = ends_a_section(name) ? address : address + FUNCTION_LIMIT,
                                  .name = name,
                                  .global = at[1] == 'T',
                                  .unsized = true,
                              }));
    }
    return 0;
}
