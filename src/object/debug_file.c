#include "object/debug_file.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/macros.h"

#define SYSTEM_FOLDER "/usr/lib/debug"
/* A sparse file costs its maker nothing, and would keep us reading for hours. */
#define CHECKSUM_LIMIT (UINT64_C(4) << 30)

enum quarry {
    DEBUG_FILE,
    SHARED_FILE,
    BINARY
};

enum worth {
    USELESS,
    PARTIAL,
    COMPLETE
};

struct hunt {
    enum quarry quarry;
    struct rt_debug_origin origin;
    struct rt_build_id build_id;
    /* The name that the object gives for the file, or NULL, and a debug link's checksum. */
    const char *link;
    uint32_t checksum;
    struct rt_object *best;
    enum worth worth;
};

bool rt_object_has_dwarf(struct rt_object *object)
{
    return rt_object_section_named(object, ".debug_info") ||
           rt_object_section_named(object, ".zdebug_info");
}

static bool has_checksum(const struct rt_object *object, uint32_t expected)
{
    if (object->image.size > CHECKSUM_LIMIT)
        return false;
    uint8_t block[16384];
    uLong checksum = crc32(0, NULL, 0);
    for (size_t at = 0; at < object->image.size; at += sizeof block) {
        size_t size = RT_MIN(sizeof block, object->image.size - at);
        if (rt_image_read(&object->image, at, block, size) < 0)
            return false;
        checksum = crc32(checksum, block, (uInt)size);
    }
    return checksum == expected;
}

static enum worth worth_of(struct rt_object *object, enum quarry quarry)
{
    if (quarry == BINARY)
        return rt_object_section_named(object, ".text") ? COMPLETE : USELESS;
    if (quarry == SHARED_FILE || rt_object_has_dwarf(object))
        return COMPLETE;
    return rt_object_section_of_type(object, SHT_SYMTAB) ? PARTIAL : USELESS;
}

/* The checksum is used only where there is no build id, as it takes reading the whole file. */
static bool belongs(const struct hunt *hunt, const struct rt_object *found)
{
    return hunt->build_id.size ? rt_build_id_equal(&hunt->build_id, &found->build_id)
                               : has_checksum(found, hunt->checksum);
}

__attribute__((format(printf, 2, 3))) static void try_path(struct hunt *hunt, const char *format,
                                                           ...)
{
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (hunt->worth == COMPLETE || length >= (int)sizeof path)
        return;
    RT_SCOPED(rt_object_guard)
    struct rt_object *found = rt_debug_search_try(hunt->origin.search, path);
    const enum worth worth = found ? worth_of(found, hunt->quarry) : USELESS;
    if (worth <= hunt->worth || !belongs(hunt, found))
        return;
    rt_object_free(hunt->best);
    hunt->best = RT_TAKE(found);
    hunt->worth = worth;
}

/* Of the object's folder, with its last slash. */
static int folder_length(const struct hunt *hunt)
{
    return (int)(basename(hunt->origin.path) - hunt->origin.path);
}

/* A folder that is laid out as /usr/lib/debug is, or that simply holds the files. */
static void try_folder(struct hunt *hunt, const char *root, const char *folder)
{
    const char *path = hunt->origin.path;
    char id[2 * RT_BUILD_ID_LIMIT + 1];
    rt_build_id_format(&hunt->build_id, id);
    if (hunt->build_id.size >= 2)
        try_path(hunt, "%s%s/.build-id/%.2s/%s%s", root, folder, id, id + 2,
                 hunt->quarry == BINARY ? "" : ".debug");
    if (hunt->link) {
        try_path(hunt, "%s%s/%.*s%s", root, folder, folder_length(hunt), path, hunt->link);
        try_path(hunt, "%s%s/%s", root, folder, basename(hunt->link));
    }
    if (hunt->build_id.size)
        try_path(hunt, "%s%s/%s", root, folder, basename(path));
}

static void try_root(struct hunt *hunt, const char *root)
{
    const char *path = hunt->origin.path;
    try_folder(hunt, root, SYSTEM_FOLDER);
    if (hunt->link && hunt->link[0] == '/') {
        try_path(hunt, "%s%s", root, hunt->link);
    } else if (hunt->link && path[0] == '/') {
        try_path(hunt, "%s%.*s%s", root, folder_length(hunt), path, hunt->link);
        try_path(hunt, "%s%.*s.debug/%s", root, folder_length(hunt), path, hunt->link);
    }
}

static void try_by_content(struct hunt *hunt, struct rt_debug_search *search)
{
    rt_debug_search_list(search);
    rt_vector_each(file, &search->files)
        if (rt_build_id_equal(&file->build_id, &hunt->build_id))
            try_path(hunt, "%s", file->path);
    /* A server that is down would cost its whole timeout again for every file. */
    if (hunt->worth == COMPLETE || !search->servers || search->download_failure)
        return;
    RT_SCOPED_FREE char *path = NULL;
    int result =
        rt_debuginfod_fetch(search->servers, &hunt->build_id, hunt->quarry == BINARY, &path);
    if (result == 0)
        try_path(hunt, "%s", path);
    else if (result != -ENOENT)
        search->download_failure = result;
}

static struct rt_object *run(struct hunt *hunt)
{
    struct rt_debug_search *search = hunt->origin.search;
    if (!hunt->build_id.size && !hunt->link)
        return NULL;
    for (size_t i = 0; search && i < search->folders.count; i++)
        try_folder(hunt, "", search->folders.items[i]);
    try_root(hunt, "");
    if (hunt->origin.pid > 0) {
        char root[32];
        snprintf(root, sizeof root, "/proc/%d/root", hunt->origin.pid);
        try_root(hunt, root);
    }
    if (search && hunt->build_id.size && hunt->worth != COMPLETE)
        try_by_content(hunt, search);
    return hunt->best;
}

static struct rt_cursor section_bytes(struct rt_object *object, const char *name)
{
    const Elf_Data *data = rt_object_load(object, rt_object_section_named(object, name));
    return rt_cursor_over(data ? data->d_buf : NULL, data ? data->d_size : 0);
}

struct rt_object *rt_debug_file_find(struct rt_object *object, struct rt_debug_origin origin)
{
    struct hunt hunt = {DEBUG_FILE, origin, object->build_id};
    struct rt_cursor cursor = section_bytes(object, ".gnu_debuglink");
    struct rt_cursor tail = rt_cursor_split_tail(&cursor, sizeof(uint32_t));
    hunt.checksum = rt_cursor_u32(&tail);
    const char *name = rt_cursor_string(&cursor);
    if (*name && !strchr(name, '/'))
        hunt.link = name;
    return run(&hunt);
}

struct rt_object *rt_debug_file_by_id(const struct rt_build_id *id, struct rt_debug_origin origin)
{
    return run(&(struct hunt){DEBUG_FILE, origin, *id});
}

struct rt_object *rt_binary_by_id(const struct rt_build_id *id, struct rt_debug_origin origin)
{
    struct hunt hunt = {BINARY, origin, *id};
    if (id->size && origin.path[0] == '/')
        try_path(&hunt, "%s", origin.path);
    return run(&hunt);
}

struct rt_object *rt_debug_file_shared(struct rt_object *object, struct rt_debug_origin origin)
{
    struct hunt hunt = {SHARED_FILE, origin};
    if (object->found_at)
        hunt.origin.path = object->found_at;
    struct rt_cursor cursor = section_bytes(object, ".gnu_debugaltlink");
    hunt.link = rt_cursor_string(&cursor);
    hunt.build_id.size = rt_cursor_left(&cursor);
    if (hunt.build_id.size == 0 || hunt.build_id.size > RT_BUILD_ID_LIMIT)
        return NULL;
    rt_cursor_copy(&cursor, hunt.build_id.bytes, hunt.build_id.size);
    return run(&hunt);
}
