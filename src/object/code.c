#include "object/code.h"

#include "base/error.h"
#include "base/macros.h"

#define BLOCK UINT64_C(16384)

static bool load_block(struct rt_object *object, uint64_t block)
{
    if (rt_map_get(&object->code_blocks, block, 0))
        return true;
    const uint64_t start = block * BLOCK;
    int result = rt_image_load(&object->image, start, RT_MIN(BLOCK, object->image.size - start));
    return rt_object_check(object, result) &&
           rt_object_check(object, rt_map_put(&object->code_blocks, block, 0, 1));
}

size_t rt_code_read(struct rt_object *object, uint64_t address, void *bytes, size_t size)
{
    rt_vector_each(segment, &object->segments) {
        const uint64_t into = address - segment->p_vaddr;
        const uint64_t offset = segment->p_offset + into;
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || into >= segment->p_filesz ||
            offset >= object->image.size)
            continue;
        size = RT_MIN(RT_MIN(size, BLOCK),
                      RT_MIN(segment->p_filesz - into, object->image.size - offset));
        if (size == 0 || !load_block(object, offset / BLOCK) ||
            !load_block(object, (offset + size - 1) / BLOCK))
            return 0;
        memcpy(bytes, object->image.bytes + offset, size);
        return size;
    }
    return 0;
}

bool rt_code_matches(struct rt_object *object, uint64_t address, const void *bytes, size_t size)
{
    uint8_t found[16];
    return size <= sizeof found && rt_code_read(object, address, found, size) == size &&
           memcmp(found, bytes, size) == 0;
}
