#include "symbol/dwarf_name.h"

#include <dwarf.h>

#include "base/error.h"
#include "base/macros.h"
#include "symbol/demangle.h"

/* Damaged entries could refer to each other in a circle. */
#define REFERENCE_LIMIT 16
#define SCOPE_LIMIT 64

/* An entry, followed back to the one that declares it, and the names met on the way. */
struct declaration {
    struct rt_dwarf_unit *unit;
    Dwarf_Die die;
    const char *name;
    const char *symbol;
};

/* Gives 0 if there is no such reference, or it cannot be followed. */
static int follow(struct rt_map *units, struct declaration *at, unsigned attribute)
{
    Dwarf_Attribute found;
    if (!dwarf_attr(&at->die, attribute, &found))
        return 0;
    if (found.form >= DW_FORM_ref1 && found.form <= DW_FORM_ref_udata)
        return dwarf_formref_die(&found, &at->die) ? 1 : -EBADMSG;
    /* It is in another unit, which must be read before libdw looks there. */
    struct rt_dwarf_file *file = found.form == DW_FORM_ref_addr      ? at->unit->file
                                 : found.form == DW_FORM_GNU_ref_alt ? at->unit->file->shared
                                                                     : NULL;
    uint64_t offset;
    if (!file || !rt_dwarf_number(at->unit, &at->die, attribute, &offset))
        return 0;
    RT_TRY(rt_dwarf_units_get(units, file, offset, &at->unit));
    return dwarf_offdie(file->dwarf, offset, &at->die) ? 1 : -EBADMSG;
}

static int find_declaration(struct rt_map *units, struct declaration *at)
{
    for (int step = 0; step < REFERENCE_LIMIT; step++) {
        struct rt_dwarf_file *file = at->unit->file;
        if (!at->symbol)
            at->symbol = rt_dwarf_file_string(file, &at->die, DW_AT_linkage_name);
        if (!at->symbol)
            at->symbol = rt_dwarf_file_string(file, &at->die, DW_AT_MIPS_linkage_name);
        if (!at->name)
            at->name = rt_dwarf_file_string(file, &at->die, DW_AT_name);
        int moved = follow(units, at, DW_AT_abstract_origin);
        if (moved == 0)
            moved = follow(units, at, DW_AT_specification);
        if (moved <= 0)
            return moved;
    }
    return -EBADMSG;
}

static bool has_scopes(struct rt_dwarf_unit *unit)
{
    uint64_t language = 0;
    rt_dwarf_number(unit, &unit->die, DW_AT_language, &language);
    return language != DW_LANG_C89 && language != DW_LANG_C && language != DW_LANG_C99 &&
           language != DW_LANG_C11;
}

/* Moves to the declaration of what `at` is declared in. Gives 0 at the top. */
static int move_out(struct rt_map *units, struct declaration *at)
{
    RT_TRY(rt_dwarf_index(at->unit));
    const struct rt_dwarf_container *container =
        rt_dwarf_container_of(at->unit, dwarf_dieoffset(&at->die));
    if (!container)
        return 0;
    *at = (struct declaration){.unit = at->unit};
    if (!dwarf_offdie(at->unit->file->dwarf, container->entry, &at->die))
        return -EBADMSG;
    RT_TRY(find_declaration(units, at));
    return 1;
}

static const char *name_of_unnamed(Dwarf_Die *die, const char *member)
{
    if (dwarf_tag(die) == DW_TAG_namespace)
        return "(anonymous namespace)";
    return rt_after(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

/* Fills `parts`. A function around the others that has a mangled name gives that as `outermost`. */
static int collect_parts(struct rt_dwarf_names *names, struct declaration at,
                         const char **outermost)
{
    const char *part = at.name;
    names->parts.count = 0;
    while (names->parts.count < SCOPE_LIMIT) {
        RT_TRY(rt_vector_push(&names->parts, part));
        const int moved = move_out(names->units, &at);
        if (moved <= 0)
            return moved;
        if (at.symbol && rt_is_mangled(at.symbol)) {
            *outermost = at.symbol;
            return 0;
        }
        part = at.name ? at.name : name_of_unnamed(&at.die, part);
    }
    return 0;
}

static int qualify(struct rt_dwarf_names *names, struct declaration at, const char **name)
{
    *name = rt_map_get_pointer(&names->qualified, (uintptr_t)at.die.addr, 0);
    if (*name)
        return 0;
    const char *outermost = NULL;
    RT_TRY(collect_parts(names, at, &outermost));
    RT_SCOPED_FREE char *demangled = outermost ? rt_demangle(outermost) : NULL;
    if (outermost)
        RT_TRY(rt_vector_push(&names->parts, demangled ? demangled : outermost));
    RT_SCOPED_VECTOR rt_bytes text = {0};
    for (size_t left = names->parts.count; left > 0; left--) {
        const char *part = names->parts.items[left - 1];
        RT_TRY(rt_bytes_append(&text, part, strlen(part)));
        RT_TRY(left > 1 ? rt_bytes_append(&text, "::", 2) : rt_bytes_append(&text, "", 1));
    }
    RT_TRY(rt_map_put(&names->qualified, (uintptr_t)at.die.addr, 0, (uintptr_t)text.items));
    *name = (const char *)RT_TAKE(text.items);
    return 0;
}

int rt_dwarf_name(struct rt_dwarf_names *names, struct rt_dwarf_unit *unit, Dwarf_Die die,
                  struct rt_source_frame *frame)
{
    struct declaration at = {unit, die};
    RT_TRY(find_declaration(names->units, &at));
    const char *symbol = at.symbol ? at.symbol : at.name;
    if (!symbol)
        return 0;
    frame->symbol = symbol;
    frame->symbol_length = strlen(symbol);
    if (!at.name || (at.symbol && rt_is_mangled(at.symbol)))
        return 0;
    /* In C, a linkage name is an alias such as glibc's "__GI_strlen", which nobody wrote. */
    frame->name = at.name;
    return has_scopes(at.unit) ? qualify(names, at, &frame->name) : 0;
}

void rt_dwarf_names_free(struct rt_dwarf_names *names)
{
    rt_map_each(entry, &names->qualified)
        free((void *)(uintptr_t)entry->value);
    rt_map_free(&names->qualified);
    rt_vector_free(&names->parts);
}
