#include "object/object.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/uio.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"

/* Real note segments are tiny, except in core files. */
#define NOTES_LIMIT 65536
/* libelf sets up some hundred bytes for each, and finding one by name visits them all. */
#define SECTION_LIMIT (1u << 20)
#define PROCESS_IMAGE_LIMIT (1u << 20)

int rt_object_open_file(const char *path, struct stat *status)
{
    /* Opening a device or a FIFO can block or have effects, so look before opening too. */
    if (stat(path, status) < 0)
        return rt_errno();
    if (!S_ISREG(status->st_mode))
        return -ENOEXEC;
    RT_SCOPED_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0 || fstat(fd, status) < 0)
        return rt_errno();
    return S_ISREG(status->st_mode) ? rt_take_fd(&fd) : -ENOEXEC;
}

static int load_table(struct rt_image *image, uint64_t offset, uint64_t count, uint64_t each)
{
    if (offset == 0 || offset >= image->size)
        return 0;
    return rt_image_load(image, offset, RT_MIN(count * each, image->size - offset));
}

/* A count of 0 means that the real one, too large for the header, is the first entry's size. */
static int load_sections(struct rt_image *image, uint64_t offset, uint64_t count, uint64_t each)
{
    union {
        Elf32_Shdr narrow;
        Elf64_Shdr wide;
    } first;
    if (offset && count == 0 && rt_image_read(image, offset, &first, each) == 0)
        count = each == sizeof first.wide ? first.wide.sh_size : first.narrow.sh_size;
    return count > SECTION_LIMIT ? -ENOEXEC : load_table(image, offset, RT_MAX(count, 1), each);
}

/* libelf looks at the program and section headers as soon as it is given the image. */
static int load_headers(struct rt_image *image)
{
    if (image->size < sizeof(Elf64_Ehdr))
        return -ENOEXEC;
    RT_TRY(rt_image_load(image, 0, sizeof(Elf64_Ehdr)));
    const Elf32_Ehdr *narrow = (const void *)image->bytes;
    const Elf64_Ehdr *wide = (const void *)image->bytes;
    if (memcmp(wide->e_ident, ELFMAG, SELFMAG) != 0 || wide->e_ident[EI_DATA] != ELFDATA2LSB)
        return -ENOEXEC;
    if (wide->e_ident[EI_CLASS] == ELFCLASS32) {
        RT_TRY(load_table(image, narrow->e_phoff, narrow->e_phnum, sizeof(Elf32_Phdr)));
        return load_sections(image, narrow->e_shoff, narrow->e_shnum, sizeof(Elf32_Shdr));
    }
    RT_TRY(load_table(image, wide->e_phoff, wide->e_phnum, sizeof(Elf64_Phdr)));
    return load_sections(image, wide->e_shoff, wide->e_shnum, sizeof(Elf64_Shdr));
}

static void find_build_id(struct rt_object *object, uint64_t offset, uint64_t size, uint64_t align)
{
    if (object->build_id.size || size > NOTES_LIMIT ||
        rt_image_load(&object->image, offset, size) < 0)
        return;
    const uint8_t *start = object->image.bytes + offset;
    struct rt_cursor cursor = rt_cursor_over(start, size);
    align = align == 8 ? 8 : 4;
    while (rt_cursor_left(&cursor)) {
        uint32_t name_size = rt_cursor_u32(&cursor);
        uint32_t id_size = rt_cursor_u32(&cursor);
        uint32_t type = rt_cursor_u32(&cursor);
        const char *name = rt_cursor_bytes(&cursor, name_size);
        rt_cursor_bytes(&cursor, (uint64_t)(start - cursor.at) & (align - 1));
        const void *id = rt_cursor_bytes(&cursor, id_size);
        if (!cursor.failed && type == NT_GNU_BUILD_ID && name_size == 4 &&
            memcmp(name, "GNU", 4) == 0 && id_size <= RT_BUILD_ID_LIMIT) {
            memcpy(object->build_id.bytes, id, id_size);
            object->build_id.size = id_size;
            return;
        }
        rt_cursor_bytes(&cursor, (uint64_t)(start - cursor.at) & (align - 1));
    }
}

static int read_segments(struct rt_object *object)
{
    /* In a debug file the segments are the original's, and only the sections are right. */
    GElf_Shdr section;
    for (Elf_Scn *at = NULL; (at = elf_nextscn(object->elf, at));)
        if (gelf_getshdr(at, &section) && section.sh_type == SHT_NOTE)
            find_build_id(object, section.sh_offset, section.sh_size, section.sh_addralign);
    GElf_Phdr segment;
    for (int i = 0; i < object->header.e_phnum && gelf_getphdr(object->elf, i, &segment); i++) {
        if (segment.p_type == PT_NOTE)
            find_build_id(object, segment.p_offset, segment.p_filesz, segment.p_align);
        RT_TRY(rt_vector_push(&object->segments, segment));
    }
    return 0;
}

static int parse(struct rt_object *object)
{
    RT_TRY(load_headers(&object->image));
    elf_version(EV_CURRENT);
    object->elf = elf_memory((char *)object->image.bytes, object->image.size);
    if (!object->elf || !gelf_getehdr(object->elf, &object->header))
        return -ENOEXEC;
    size_t names;
    if (elf_getshdrstrndx(object->elf, &names) == 0)
        rt_object_load(object, elf_getscn(object->elf, names));
    object->is_go = rt_object_section_named(object, ".go.buildinfo");
    return read_segments(object);
}

int rt_object_from_file(int fd, size_t size, struct rt_object **object)
{
    *object = NULL;
    RT_SCOPED(rt_object_guard) struct rt_object *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    RT_TRY(size ? rt_image_from_file(&made->image, fd, size) : -ENOEXEC);
    RT_TRY(parse(made));
    *object = RT_TAKE(made);
    return 0;
}

static int from_memory(const void *memory, size_t size, struct rt_object **object)
{
    RT_SCOPED(rt_object_guard) struct rt_object *made = calloc(1, sizeof *made);
    if (!made)
        return -ENOMEM;
    RT_TRY(rt_image_from_memory(&made->image, memory, size));
    RT_TRY(parse(made));
    *object = RT_TAKE(made);
    return 0;
}

int rt_object_from_vdso(struct rt_object **object)
{
    *object = NULL;
    const Elf64_Ehdr *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return -ENOENT;
    return from_memory(header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize,
                       object);
}

int rt_object_from_process(int pid, uint64_t address, size_t size, struct rt_object **object)
{
    *object = NULL;
    RT_SCOPED_FREE void *bytes = size <= PROCESS_IMAGE_LIMIT ? malloc(size) : NULL;
    if (!bytes)
        return -ENOMEM;
    const struct iovec remote = {(void *)(uintptr_t)address, size};
    if (process_vm_readv(pid, &(struct iovec){bytes, size}, 1, &remote, 1, 0) != (ssize_t)size)
        return rt_errno();
    RT_SCOPED_CLOSE int fd = memfd_create("image", MFD_CLOEXEC);
    RT_TRY(fd < 0 ? rt_errno() : rt_file_write_all(fd, bytes, size));
    return rt_object_from_file(fd, size, object);
}

int rt_object_reopen(const struct rt_object *original, struct rt_object **object)
{
    *object = NULL;
    RT_TRY(from_memory(original->image.source, original->image.size, object));
    if ((*object)->image.fingerprint == original->image.fingerprint)
        return 0;
    rt_object_free(RT_TAKE(*object));
    return -ESTALE;
}

void rt_object_free(struct rt_object *object)
{
    if (!object)
        return;
    elf_end(object->elf);
    rt_image_free(&object->image);
    rt_vector_free(&object->segments);
    rt_vector_free(&object->loaded);
    rt_vector_free(&object->functions);
    rt_buckets_free(&object->function_buckets);
    rt_map_free(&object->code_blocks);
    free(object->found_at);
    free(object);
}

void rt_object_guard(struct rt_object **object)
{
    rt_object_free(*object);
}

Elf_Scn *rt_object_section_named(struct rt_object *object, const char *name)
{
    size_t names;
    if (elf_getshdrstrndx(object->elf, &names) < 0)
        return NULL;
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
        const char *its =
            gelf_getshdr(section, &header) ? elf_strptr(object->elf, names, header.sh_name) : NULL;
        if (its && rt_equal(its, name) && header.sh_type != SHT_NOBITS)
            return section;
    }
    return NULL;
}

Elf_Scn *rt_object_section_of_type(struct rt_object *object, uint32_t type)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));)
        if (gelf_getshdr(section, &header) && header.sh_type == type)
            return section;
    return NULL;
}

bool rt_object_check(struct rt_object *object, int result)
{
    object->stale |= result == -ESTALE;
    if (result == -EFBIG || rt_is_shortage(result))
        object->failure = result;
    return result == 0;
}

static bool load_range(struct rt_object *object, uint64_t offset, uint64_t size)
{
    return rt_object_check(object, rt_image_load(&object->image, offset, size));
}

Elf_Data *rt_object_load(struct rt_object *object, Elf_Scn *section)
{
    GElf_Shdr header;
    if (!section || !gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
        return NULL;
    int index = (int)elf_ndxscn(section);
    if (rt_ints_find(&object->loaded, index) < 0 &&
        (!load_range(object, header.sh_offset, header.sh_size) ||
         !rt_object_check(object, rt_vector_push(&object->loaded, index))))
        return NULL;
    Elf_Data *data = elf_getdata(section, NULL);
    return data && data->d_buf ? data : NULL;
}

/* Without section headers, libdw goes by the index's segment, and the tables lie beside that. */
static bool load_unwind_segment(struct rt_object *object)
{
    rt_vector_each(index, &object->segments) {
        if (index->p_type != PT_GNU_EH_FRAME)
            continue;
        rt_vector_each(segment, &object->segments)
            if (segment->p_type == PT_LOAD &&
                index->p_offset - segment->p_offset < segment->p_filesz)
                return load_range(object, segment->p_offset, segment->p_filesz);
    }
    return false;
}

bool rt_object_load_unwind_tables(struct rt_object *object)
{
    Elf_Scn *tables = rt_object_section_named(object, ".eh_frame");
    Elf_Scn *index = rt_object_section_named(object, ".eh_frame_hdr");
    if (!tables)
        return load_unwind_segment(object);
    return rt_object_load(object, tables) && (!index || rt_object_load(object, index));
}

/*
 * lld and mold pack segments so that several share a page of the file, each with its own distance
 * between offset and address. Only an executable one can be what an executable mapping shows.
 */
uint64_t rt_object_offset_to_address(const struct rt_object *object, uint64_t offset,
                                     uint64_t length)
{
    const GElf_Phdr *best = NULL;
    uint64_t best_score = 0;
    rt_vector_each(segment, &object->segments) {
        uint64_t start = RT_MAX(offset, segment->p_offset);
        uint64_t end = RT_MIN(offset + length, segment->p_offset + segment->p_filesz);
        if (segment->p_type != PT_LOAD || start >= end)
            continue;
        uint64_t score = (end - start) >> 1 | (uint64_t) !!(segment->p_flags & PF_X) << 63;
        if (!best || score > best_score) {
            best = segment;
            best_score = score;
        }
    }
    return best ? best->p_vaddr - best->p_offset : 0;
}

bool rt_build_id_equal(const struct rt_build_id *a, const struct rt_build_id *b)
{
    return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

void rt_build_id_format(const struct rt_build_id *id, char *text)
{
    *text = '\0';
    for (size_t i = 0; i < id->size; i++)
        snprintf(text + 2 * i, 3, "%02x", id->bytes[i]);
}
