/* One walk over a unit's entries, after which each address costs a binary search. */
#include <dwarf.h>

#include "base/error.h"
#include "base/macros.h"
#include "symbol/dwarf_unit.h"

/* Stepping over an entry can mean reading all below it, so depth multiplies the walk's cost. */
#define DEPTH_LIMIT 1024

static bool is_container(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_class_type || tag == DW_TAG_structure_type ||
           tag == DW_TAG_union_type || tag == DW_TAG_module || tag == DW_TAG_subprogram;
}

static bool is_block(int tag)
{
    return tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
           tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

/* Makes `level->scope` the entry's own, or none if it has no code. */
static int add_scope(struct rt_dwarf_unit *unit, struct rt_dwarf_level *level, uint32_t caller)
{
    RT_TRY(rt_dwarf_ranges(unit, &level->die, &unit->ranges));
    /* An inlined call without code of its own may still hold calls that have some. */
    if (unit->ranges.count == 0 && caller == RT_DWARF_NONE) {
        level->scope = RT_DWARF_NONE;
        return 0;
    }
    level->scope = (uint32_t)unit->scopes.count;
    rt_vector_each(range, &unit->ranges)
        RT_TRY(rt_vector_push(&unit->spans,
                              (struct rt_dwarf_span){range->start, range->end, level->scope}));
    return rt_vector_push(&unit->scopes,
                          (struct rt_dwarf_scope){dwarf_dieoffset(&level->die), caller});
}

/* `level` comes with its parent's scope and container. Gives 1 if its children matter. */
static int visit(struct rt_dwarf_unit *unit, struct rt_dwarf_level *level)
{
    const int tag = dwarf_tag(&level->die);
    if (tag == DW_TAG_subprogram && dwarf_hasattr(&level->die, DW_AT_declaration) &&
        !dwarf_haschildren(&level->die))
        return 0;
    if (tag == DW_TAG_subprogram)
        RT_TRY(add_scope(unit, level, RT_DWARF_NONE));
    else if (tag == DW_TAG_inlined_subroutine && level->scope != RT_DWARF_NONE)
        RT_TRY(add_scope(unit, level, level->scope));
    if (!is_container(tag) || dwarf_haschildren(&level->die) <= 0)
        return is_block(tag);
    const struct rt_dwarf_container container = {dwarf_dieoffset(&level->die), unit->extent.end,
                                                 level->container};
    level->container = (uint32_t)unit->containers.count;
    RT_TRY(rt_vector_push(&unit->containers, container));
    return 1;
}

/* Ends the containers that `level` is not in, now that the walk has come to its entry. */
static void close_containers(struct rt_dwarf_unit *unit, uint32_t open,
                             struct rt_dwarf_level *level)
{
    for (; open != level->container && open != RT_DWARF_NONE;
         open = unit->containers.items[open].parent)
        unit->containers.items[open].end = dwarf_dieoffset(&level->die);
}

/* Moves to the next entry that is not below `die`. Gives 0 at the unit's end. */
static int step_over(struct rt_dwarf_unit *unit, Dwarf_Die *die)
{
    const void *passed = die->addr;
    for (;;) {
        const int state = dwarf_siblingof(die, die);
        /* A damaged link to a sibling could lead back, and the walk would never end. */
        if (state <= 0)
            return state == 0 && die->addr > passed ? 1 : -EBADMSG;
        if (unit->levels.count == 1)
            return 0;
        *die = unit->levels.items[--unit->levels.count].die;
    }
}

static int walk(struct rt_dwarf_unit *unit)
{
    struct rt_dwarf_level level = {unit->die, RT_DWARF_NONE, RT_DWARF_NONE};
    for (int descend = 1;;) {
        const uint32_t open = level.container;
        Dwarf_Die next;
        if (descend && dwarf_child(&level.die, &next) == 0) {
            RT_TRY(unit->levels.count < DEPTH_LIMIT ? rt_vector_push(&unit->levels, level)
                                                    : -EBADMSG);
        } else {
            next = level.die;
            const int more = unit->levels.count ? step_over(unit, &next) : 0;
            if (more <= 0)
                return more;
        }
        level = unit->levels.items[unit->levels.count - 1];
        level.die = next;
        close_containers(unit, open, &level);
        descend = visit(unit, &level);
        RT_TRY(descend);
    }
}

/* Scopes are numbered from the outside in, so of spans that start together the innermost is last.
 */
static int compare_spans(const void *a, const void *b)
{
    const struct rt_dwarf_span *first = a;
    const struct rt_dwarf_span *second = b;
    return first->start != second->start ? RT_COMPARE(first->start, second->start)
                                         : RT_COMPARE(first->scope, second->scope);
}

/* Of the first `count` spans, the last that reaches past `address`. */
static uint32_t last_open_span(const struct rt_dwarf_unit *unit, size_t count, uint64_t address)
{
    uint32_t index = count ? (uint32_t)count - 1 : RT_DWARF_NONE;
    while (index != RT_DWARF_NONE && unit->spans.items[index].end <= address)
        index = unit->spans.items[index].around;
    return index;
}

int rt_dwarf_index(struct rt_dwarf_unit *unit)
{
    if (unit->indexed)
        return unit->index_failure;
    unit->indexed = true;
    unit->index_failure = walk(unit);
    rt_vector_free(&unit->levels);
    rt_vector_free(&unit->ranges);
    rt_vector_sort(&unit->spans, compare_spans);
    for (size_t i = 0; i < unit->spans.count; i++)
        unit->spans.items[i].around = last_open_span(unit, i, unit->spans.items[i].start);
    return unit->index_failure;
}

const struct rt_dwarf_span *rt_dwarf_span_at(const struct rt_dwarf_unit *unit, uint64_t address)
{
    const uint32_t index =
        last_open_span(unit, rt_vector_count_up_to(&unit->spans, start, address), address);
    return index == RT_DWARF_NONE ? NULL : &unit->spans.items[index];
}

const struct rt_dwarf_container *rt_dwarf_container_of(const struct rt_dwarf_unit *unit,
                                                       uint64_t entry)
{
    const size_t before = rt_vector_count_up_to(&unit->containers, entry, entry - 1);
    uint32_t index = before ? (uint32_t)before - 1 : RT_DWARF_NONE;
    while (index != RT_DWARF_NONE && unit->containers.items[index].end <= entry)
        index = unit->containers.items[index].parent;
    return index == RT_DWARF_NONE ? NULL : &unit->containers.items[index];
}
