#include "symbol/go_names.h"

#include "base/error.h"

#define DEPTH_LIMIT 64

int rt_go_names_find(struct rt_go_names *names, struct rt_object *object, uint64_t address,
                     struct rt_naming *naming)
{
    if (!names->read && object)
        rt_go_program_read(object, &names->table);
    names->read = true;
    struct rt_go_frame frames[DEPTH_LIMIT];
    uint64_t start;
    size_t count = rt_go_table_find(&names->table, address, &start, frames, DEPTH_LIMIT);
    if (count == 0)
        return 0;
    naming->start = start;
    naming->frames.count = 0;
    while (count--) {
        const struct rt_go_frame *frame = &frames[count];
        RT_TRY(rt_vector_push(&naming->frames,
                              (struct rt_source_frame){frame->name, strlen(frame->name),
                                                       .file = frame->file, .line = frame->line}));
    }
    return 1;
}
