/* The text of kallsyms, as perf's cache can hold it from another machine. */
#include "symbol/kallsyms.h"
#include "fuzz.h"

static void parse(struct rt_cursor input)
{
    RT_SCOPED_FREE char *text = strndup((const char *)input.at, rt_cursor_left(&input));
    RT_SCOPED(rt_kallsyms_free) struct rt_kallsyms symbols = {0};
    fuzz_require(text && rt_kallsyms_parse(&symbols, text) == 0);
    const struct rt_kernel_text *core = &symbols.core;
    rt_vector_each(mark, &core->marks) {
        fuzz_require(mark == core->marks.items || mark[-1].offset <= mark->offset);
        const uint64_t address = core->start + mark->offset;
        const struct rt_symbol symbol = rt_kernel_text_find(core, address);
        fuzz_require(!symbol.name || address - symbol.start < symbol.end - symbol.start);
        fuzz_touch_text(symbol.name);
    }
    rt_vector_each(symbol, &symbols.loaded) {
        fuzz_require(rt_kallsyms_find_loaded(&symbols, symbol->end - 1) == symbol);
        fuzz_touch_text(symbol->name);
        fuzz_touch_text(symbol->owner);
    }
}

FUZZ_TARGET(parse, "kallsyms")
