#include "symbol/file_names.h"

#include "base/error.h"
#include "base/macros.h"
#include "object/mini_debug.h"
#include "symbol/elf_symbols.h"

static bool has_symbols(struct rt_object *object)
{
    return object && rt_object_section_of_type(object, SHT_SYMTAB);
}

static int read_symbols(struct rt_file_names *names, struct rt_object *object,
                        rt_symbol_table *table)
{
    if (has_symbols(names->debug_file))
        RT_TRY(rt_elf_symbols_read(names->debug_file, table));
    else if (!has_symbols(object))
        names->mini_debug_failed = rt_mini_debug_open(object, &names->mini_debug) < 0;
    if (names->mini_debug)
        RT_TRY(rt_elf_symbols_read(names->mini_debug, table));
    return rt_elf_symbols_read(object, table);
}

int rt_file_names_read(struct rt_file_names *names, const struct rt_module *module,
                       rt_symbol_table *table)
{
    struct rt_object *object = module->object;
    const struct rt_debug_origin origin = rt_module_origin(module);
    if (!has_symbols(object) || !rt_object_has_dwarf(object))
        names->debug_file = rt_debug_file_find(object, origin);
    RT_TRY(read_symbols(names, object, table));
    if (names->debug_file && rt_object_has_dwarf(names->debug_file))
        object = names->debug_file;
    if (rt_object_has_dwarf(object) && !(names->debug_info = rt_debug_info_new(object, origin)))
        return -ENOMEM;
    return 0;
}

int rt_file_names_refine(struct rt_file_names *names, const rt_symbol_table *table,
                         struct rt_code_address code, struct rt_naming *naming)
{
    RT_TRY(rt_plt_find(&names->plt, code.module->object, table, code.address, naming));
    /* No unit describes a stub, and to find that out would take reading them all. */
    if (names->debug_info && !rt_plt_holds(&names->plt, code.address))
        rt_debug_info_add(names->debug_info, code.address, naming);
    return 0;
}

const char *rt_file_names_trouble(const struct rt_file_names *names)
{
    if (names->debug_file && names->debug_file->stale)
        return "its debug file changed while it was in use";
    if (names->debug_file && names->debug_file->failure)
        return rt_object_trouble(names->debug_file);
    if (names->mini_debug_failed)
        return "its MiniDebugInfo could not be unpacked";
    return names->debug_info ? rt_debug_info_trouble(names->debug_info) : NULL;
}

void rt_file_names_free(struct rt_file_names *names)
{
    rt_plt_free(&names->plt);
    rt_debug_info_free(RT_TAKE(names->debug_info));
    rt_object_free(RT_TAKE(names->debug_file));
    rt_object_free(RT_TAKE(names->mini_debug));
}
