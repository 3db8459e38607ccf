#include "object/debug_frame.h"

#include "base/macros.h"
#include "object/section.h"

#define SECTION ".debug_frame"

void rt_debug_frame_open(struct rt_debug_frame *table, struct rt_object *object,
                         struct rt_debug_origin origin)
{
    /* libdw decompresses every debug section that it finds, so it gets an image with just this one.
     */
    RT_SCOPED(rt_object_guard) struct rt_object *source = NULL;
    if (rt_object_section_named(object, SECTION))
        rt_object_check(object, rt_object_reopen(object, &source));
    else
        source = rt_debug_file_find(object, origin);
    struct rt_section section;
    if (!source || !rt_object_check(object, rt_section_find(&section, source, "frame")) ||
        !rt_object_load(source, rt_object_section_named(source, SECTION)))
        return;
    table->source = RT_TAKE(source);
    table->dwarf = dwarf_begin_elf(table->source->elf, DWARF_C_READ, NULL);
    table->cfi = table->dwarf ? dwarf_getcfi(table->dwarf) : NULL;
}

void rt_debug_frame_close(struct rt_debug_frame *table)
{
    dwarf_end(table->dwarf);
    rt_object_free(table->source);
    *table = (struct rt_debug_frame){0};
}
