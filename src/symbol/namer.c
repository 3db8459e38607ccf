#include "symbol/namer.h"

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "object/debug_file.h"
#include "object/functions.h"
#include "symbol/elf_symbols.h"
#include "symbol/kallsyms.h"

static int read_kernel_names(struct rt_namer *namer, rt_symbol_table *table)
{
    int result = rt_file_read(&namer->kallsyms, RT_KALLSYMS);
    if (result == 0)
        result = rt_kallsyms_parse(namer->kallsyms, table);
    namer->kernel_names_hidden = table->count == 0;
    return result == -ENOMEM ? result : 0;
}

static int read_file_names(const struct rt_module *module, struct rt_module_names *names)
{
    if (!rt_object_section_of_type(module->object, SHT_SYMTAB))
        names->debug_file = rt_debug_file_find(module->object, module->path);
    if (names->debug_file)
        RT_TRY(rt_elf_symbols_read(names->debug_file, &names->table));
    return rt_elf_symbols_read(module->object, &names->table);
}

static int names_of(struct rt_namer *namer, const struct rt_module *module,
                    const struct rt_module_names **result)
{
    while (namer->modules.count <= module->index)
        RT_TRY(rt_vector_push(&namer->modules, (struct rt_module_names){0}));
    struct rt_module_names *names = &namer->modules.items[module->index];
    *result = names;
    if (names->read)
        return 0;
    names->read = true;
    if (module->kind == RT_MODULE_KERNEL)
        RT_TRY(read_kernel_names(namer, &names->table));
    else if (module->object)
        RT_TRY(read_file_names(module, names));
    rt_symbol_table_finish(&names->table);
    return 0;
}

/* A symbol without a size stops where the unwind table shows another function to begin. */
static bool reaches(const struct rt_symbol *symbol, struct rt_code_address code)
{
    if (!symbol->unsized || !code.module->object)
        return true;
    const struct rt_range *function = rt_function_before(code.module->object, code.address);
    return !function || function->start <= symbol->start;
}

int rt_namer_find(struct rt_namer *namer, struct rt_code_address code, struct rt_naming *naming)
{
    const struct rt_module_names *names;
    RT_TRY(names_of(namer, code.module, &names));
    const struct rt_symbol *symbol = rt_symbol_table_find(&names->table, code.address);
    if (symbol && reaches(symbol, code))
        return rt_naming_reset(naming, symbol->start,
                               (struct rt_source_frame){symbol->name, strcspn(symbol->name, "@")});
    const struct rt_range *function =
        code.module->object ? rt_function_at(code.module->object, code.address) : NULL;
    return rt_naming_reset(naming, function ? function->start : code.address,
                           (struct rt_source_frame){0});
}

void rt_namer_free(struct rt_namer *namer)
{
    rt_vector_each(names, &namer->modules) {
        rt_vector_free(&names->table);
        rt_object_free(names->debug_file);
    }
    rt_vector_free(&namer->modules);
    free(RT_TAKE(namer->kallsyms));
}
