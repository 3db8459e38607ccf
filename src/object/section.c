#include "object/section.h"

#include <endian.h>
#include <stdio.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/pages.h"

#define BLOCK 16384
/* Each read checks the file again, so reads grow with what has been unpacked. */
#define LARGEST_PACKED_READ 131072
/* Of unpacked to packed bytes. A wrong guess costs only time. */
#define USUAL_RATIO 3
/* Real sections unpack to under ten times their size, and 32-bit DWARF cannot address more. */
#define RATIO_LIMIT 64
#define SMALL_SIZE (UINT64_C(16) << 20)
#define SIZE_LIMIT (UINT64_C(4) << 30)
/* ELFCOMPRESS_ZSTD, which older headers lack. */
#define COMPRESSED_BY_ZSTD 2

static int copy(struct rt_object *object, uint64_t offset, void *to, size_t size)
{
    int result = rt_image_read(&object->image, offset, to, size);
    /* Loading nothing still checks that the file is unchanged. */
    if (result == 0)
        result = rt_image_load(&object->image, 0, 0);
    /* Otherwise the file's pages would count as our memory a second time. */
    if (object->image.owns_source)
        madvise((void *)object->image.source, object->image.size, MADV_DONTNEED);
    object->stale |= result == -ESTALE;
    return result == -ERANGE ? -EBADMSG : result;
}

static int take(struct rt_section *section, void *to, size_t size)
{
    if (size > section->stored.end - section->stored.start)
        return -EBADMSG;
    section->stored.start += size;
    return copy(section->object, section->stored.start - size, to, size);
}

static int read_header(struct rt_section *section)
{
    const bool is_wide = section->object->header.e_ident[EI_CLASS] == ELFCLASS64;
    union {
        Elf32_Chdr narrow;
        Elf64_Chdr wide;
    } header;
    RT_TRY(take(section, &header, is_wide ? sizeof header.wide : sizeof header.narrow));
    const uint32_t type = header.narrow.ch_type;
    section->size = is_wide ? header.wide.ch_size : header.narrow.ch_size;
    section->coding = type == ELFCOMPRESS_ZLIB ? RT_SECTION_ZLIB : RT_SECTION_ZSTD;
    return type == ELFCOMPRESS_ZLIB || type == COMPRESSED_BY_ZSTD ? 0 : -EBADMSG;
}

/* From before ELF had a flag for compression: a magic, then the size with its high byte first. */
static int read_old_header(struct rt_section *section)
{
    uint8_t header[12];
    RT_TRY(take(section, header, sizeof header));
    memcpy(&section->size, header + 4, sizeof section->size);
    section->size = be64toh(section->size);
    section->coding = RT_SECTION_ZLIB;
    return memcmp(header, "ZLIB", 4) == 0 ? 0 : -EBADMSG;
}

static bool find_header(struct rt_object *object, const char *prefix, const char *name,
                        GElf_Shdr *header)
{
    char whole[64];
    snprintf(whole, sizeof whole, "%s%s", prefix, name);
    Elf_Scn *found = rt_object_section_named(object, whole);
    return found && gelf_getshdr(found, header);
}

int rt_section_find(struct rt_section *section, struct rt_object *object, const char *name)
{
    *section = (struct rt_section){.object = object};
    GElf_Shdr header;
    const bool usual = find_header(object, ".debug_", name, &header);
    if (!usual && !find_header(object, ".zdebug_", name, &header))
        return 0;
    if (header.sh_size > rt_subtract_or_zero(object->image.size, header.sh_offset))
        return -EBADMSG;
    section->stored = (struct rt_range){header.sh_offset, header.sh_offset + header.sh_size};
    section->size = header.sh_size;
    if (header.sh_flags & SHF_COMPRESSED)
        RT_TRY(read_header(section));
    else if (!usual)
        RT_TRY(read_old_header(section));
    return section->size > RT_MIN(SMALL_SIZE + RATIO_LIMIT * header.sh_size, SIZE_LIMIT) ? -EFBIG
                                                                                         : 0;
}

void rt_section_free(struct rt_section *section)
{
    free(RT_TAKE(section->present));
    rt_inflater_free(RT_TAKE(section->zlib));
    ZSTD_freeDStream(RT_TAKE(section->zstd));
}

static int read_blocks(struct rt_section *section, uint64_t start, uint64_t end)
{
    if (!section->present && !(section->present = calloc(section->size / BLOCK + 1, sizeof(bool))))
        return -ENOMEM;
    for (uint64_t block = start / BLOCK; block * BLOCK < end; block++) {
        const uint64_t from = block * BLOCK;
        if (section->present[block])
            continue;
        while ((block + 1) * BLOCK < end && !section->present[block + 1])
            section->present[block++] = true;
        section->present[block] = true;
        RT_TRY(copy(section->object, section->stored.start + from, section->bytes + from,
                    RT_MIN((block + 1) * BLOCK, section->size) - from));
    }
    return 0;
}

static int unpack_zlib(struct rt_section *section, uint8_t *packed, size_t size)
{
    if (!section->zlib && !(section->zlib = rt_inflater_new(false)))
        return -ENOMEM;
    uint8_t *out = section->bytes + section->unpacked;
    const int result =
        rt_inflate(section->zlib, packed, (uint32_t)size, &out, section->bytes + section->size);
    section->unpacked = (uint64_t)(out - section->bytes);
    return result;
}

static int unpack_zstd(struct rt_section *section, const uint8_t *packed, size_t size)
{
    if (!section->zstd && !(section->zstd = ZSTD_createDStream()))
        return -ENOMEM;
    ZSTD_inBuffer in = {packed, size, 0};
    ZSTD_outBuffer out = {section->bytes, section->size, section->unpacked};
    while (in.pos < in.size && out.pos < out.size)
        if (ZSTD_isError(ZSTD_decompressStream(section->zstd, &out, &in)))
            return -EBADMSG;
    section->unpacked = out.pos;
    return 0;
}

static int unpack_up_to(struct rt_section *section, uint64_t end)
{
    RT_SCOPED_FREE uint8_t *packed = NULL;
    while (section->unpacked < end) {
        if (!packed && !(packed = malloc(LARGEST_PACKED_READ)))
            return -ENOMEM;
        const size_t size = RT_MIN(RT_MIN(BLOCK + section->unpacked / 16, LARGEST_PACKED_READ),
                                   section->stored.end - section->stored.start);
        RT_TRY(size ? take(section, packed, size) : -EBADMSG);
        rt_pages_prepare(section->bytes + section->unpacked,
                         RT_MIN(USUAL_RATIO * size, section->size - section->unpacked));
        RT_TRY(section->coding == RT_SECTION_ZLIB ? unpack_zlib(section, packed, size)
                                                  : unpack_zstd(section, packed, size));
    }
    return 0;
}

int rt_section_need(struct rt_section *section, uint64_t offset, uint64_t size)
{
    if (section->failure || offset >= section->size)
        return section->failure;
    const uint64_t end = offset + RT_MIN(size, section->size - offset);
    section->failure = section->coding == RT_SECTION_PLAIN ? read_blocks(section, offset, end)
                                                           : unpack_up_to(section, end);
    return section->failure;
}

struct rt_cursor rt_section_at(struct rt_section *section, uint64_t offset, uint64_t size)
{
    if (offset < section->size && rt_section_need(section, offset, size) == 0)
        return rt_cursor_over(section->bytes + offset, RT_MIN(size, section->size - offset));
    struct rt_cursor nothing = rt_cursor_over(NULL, 0);
    rt_cursor_fail(&nothing);
    return nothing;
}
