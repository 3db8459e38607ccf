/* An ELF file: its identity, its segments, and its sections on demand. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/buckets.h"
#include "base/map.h"
#include "base/vector.h"
#include "object/image.h"

#define RT_BUILD_ID_LIMIT 64

struct rt_build_id {
    uint8_t bytes[RT_BUILD_ID_LIMIT];
    size_t size;
};

/* The addresses from `start` up to, and without, `end`. */
struct rt_range {
    uint64_t start;
    uint64_t end;
};

/* What one entry of .eh_frame covers, and its offset there. */
struct rt_unwind_entry {
    struct rt_range range;
    uint64_t offset;
};

struct rt_object {
    struct rt_image image;
    /* Over the image, so only sections that have been loaded may be read through it. */
    Elf *elf;
    GElf_Ehdr header;
    struct rt_build_id build_id;
    RT_VECTOR(GElf_Phdr) segments;
    /* The indexes of the sections that are loaded. */
    rt_ints loaded;
    /* For a debug file, its path with links resolved. Otherwise NULL. */
    char *found_at;
    /* The file changed before all that was needed of it had been read. */
    bool stale;
    /* Why else a part of it was left out, as a negative errno: -EFBIG for a limit, or a shortage.
     */
    int failure;
    /* The Go toolchain had a part in it. */
    bool is_go;
    /* See code.h. */
    struct rt_map code_blocks;

    /* See functions.h. */
    RT_VECTOR(struct rt_unwind_entry) functions;
    struct rt_buckets function_buckets;
    Elf_Data *eh_frame;
    bool functions_read;
};

/* Opens a regular file without blocking on anything else that may be at `path`. */
int rt_object_open_file(const char *path, struct stat *status);

/* -ENOEXEC if it is not ELF of our byte order. The descriptor is not kept. */
int rt_object_from_file(int fd, size_t size, struct rt_object **object);
/* The vdso of this process, which every 64-bit process on this kernel shares. */
int rt_object_from_vdso(struct rt_object **object);
/* A copy of an ELF image in another process's memory, such as a 32-bit vdso. */
int rt_object_from_process(int pid, uint64_t address, size_t size, struct rt_object **object);
/* The same file with nothing loaded. It must be freed before `original`. */
int rt_object_reopen(const struct rt_object *original, struct rt_object **object);

void rt_object_free(struct rt_object *object);
void rt_object_guard(struct rt_object **object);

/* The first section of this name, or of this type. NULL if there is none with contents. */
Elf_Scn *rt_object_section_named(struct rt_object *object, const char *name);
Elf_Scn *rt_object_section_of_type(struct rt_object *object, uint32_t type);

/* Whether a step in reading it succeeded. If not, `stale` or `failure` may say why. */
bool rt_object_check(struct rt_object *object, int result);

/* `failure` as a clause. */
static inline const char *rt_object_trouble(const struct rt_object *object)
{
    return object->failure == -EFBIG ? "its tables are too large"
                                     : "there was too little memory for its tables";
}

/* Loads a section. NULL if `section` is, or if it cannot be read. */
Elf_Data *rt_object_load(struct rt_object *object, Elf_Scn *section);

/* Loads what libdw needs to find unwind rules. False if there is nothing, or it cannot be read. */
bool rt_object_load_unwind_tables(struct rt_object *object);

/* What to add to an offset in an executable mapping of the file to get the file's own address. */
uint64_t rt_object_offset_to_address(const struct rt_object *object, uint64_t offset,
                                     uint64_t length);

bool rt_build_id_equal(const struct rt_build_id *a, const struct rt_build_id *b);
/* `text` has room for 2 * RT_BUILD_ID_LIMIT + 1 bytes. */
void rt_build_id_format(const struct rt_build_id *id, char *text);
