#include "object/mini_debug.h"

#include <lzma.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"

/* For the decoder's memory, and for what comes out. Real ones are a few megabytes. */
#define SIZE_LIMIT (UINT64_C(256) << 20)

static int unpack(const Elf_Data *packed, int fd, size_t *size)
{
    RT_SCOPED(lzma_end) lzma_stream stream = LZMA_STREAM_INIT;
    lzma_ret state = lzma_stream_decoder(&stream, SIZE_LIMIT, 0);
    stream.next_in = packed->d_buf;
    stream.avail_in = packed->d_size;
    while (state == LZMA_OK && stream.total_out < SIZE_LIMIT) {
        uint8_t block[16384];
        stream.next_out = block;
        stream.avail_out = sizeof block;
        state = lzma_code(&stream, LZMA_FINISH);
        RT_TRY(rt_file_write_all(fd, block, sizeof block - stream.avail_out));
    }
    *size = stream.total_out;
    return state == LZMA_STREAM_END ? 0 : state == LZMA_MEM_ERROR ? -ENOMEM : -EBADMSG;
}

int rt_mini_debug_open(struct rt_object *object, struct rt_object **inner)
{
    *inner = NULL;
    const Elf_Data *packed =
        rt_object_load(object, rt_object_section_named(object, ".gnu_debugdata"));
    if (!packed)
        return 0;
    RT_SCOPED_CLOSE int fd = memfd_create("ringtail-symbols", MFD_CLOEXEC);
    if (fd < 0)
        return rt_errno();
    size_t size;
    RT_TRY(unpack(packed, fd, &size));
    return rt_object_from_file(fd, size, inner);
}
