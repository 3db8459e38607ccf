#include "symbol/namer.h"

#include "base/error.h"
#include "base/macros.h"
#include "object/functions.h"

static int names_of(struct rt_namer *namer, const struct rt_module *module,
                    struct rt_module_names **result)
{
    while (namer->modules.count <= module->index)
        RT_TRY(rt_vector_push(&namer->modules, (struct rt_module_names){0}));
    struct rt_module_names *names = &namer->modules.items[module->index];
    *result = names;
    if (names->read)
        return 0;
    names->read = true;
    if (module->object)
        RT_TRY(rt_file_names_read(&names->file, module, &names->table));
    rt_symbol_table_finish(&names->table);
    return rt_buckets_fill(&names->buckets, &names->table, start);
}

/* A symbol without a size stops where the unwind table shows another function to begin. */
static bool reaches(const struct rt_symbol *symbol, struct rt_code_address code)
{
    if (!symbol->unsized || !code.module->object)
        return true;
    const struct rt_range *function = rt_function_before(code.module->object, code.address);
    return !function || function->start <= symbol->start;
}

static int find_function(const struct rt_module_names *names, struct rt_code_address code,
                         struct rt_naming *naming)
{
    const struct rt_symbol *symbol =
        rt_symbol_table_find_by(&names->table, &names->buckets, code.address);
    if (symbol && reaches(symbol, code))
        return rt_naming_reset(naming, symbol->start,
                               (struct rt_source_frame){symbol->name, rt_symbol_length(symbol)});
    const struct rt_range *function =
        code.module->object ? rt_function_at(code.module->object, code.address) : NULL;
    return rt_naming_reset(naming, function ? function->start : code.address,
                           (struct rt_source_frame){0});
}

int rt_namer_find(struct rt_namer *namer, struct rt_code_address code, struct rt_naming *naming)
{
    struct rt_module_names *names;
    RT_TRY(names_of(namer, code.module, &names));
    const int in_go = rt_go_names_find(&names->go, code.module->object, code.address, naming);
    if (in_go)
        return RT_MIN(in_go, 0);
    RT_TRY(find_function(names, code, naming));
    return code.module->object ? rt_file_names_refine(&names->file, &names->table, code, naming)
                               : 0;
}

const char *rt_namer_trouble(const struct rt_namer *namer, const struct rt_module *module)
{
    if (module->object && module->object->failure)
        return rt_object_trouble(module->object);
    return module->index < namer->modules.count
               ? rt_file_names_trouble(&namer->modules.items[module->index].file)
               : NULL;
}

void rt_namer_keep(struct rt_namer *namer, const bool *needed)
{
    size_t count = 0;
    for (size_t i = 0; i < namer->modules.count; i++) {
        struct rt_module_names *names = &namer->modules.items[i];
        if (needed && needed[i]) {
            namer->modules.items[count++] = *names;
            continue;
        }
        rt_vector_free(&names->table);
        rt_buckets_free(&names->buckets);
        rt_file_names_free(&names->file);
    }
    namer->modules.count = count;
}

void rt_namer_free(struct rt_namer *namer)
{
    rt_namer_keep(namer, NULL);
    rt_vector_free(&namer->modules);
}
