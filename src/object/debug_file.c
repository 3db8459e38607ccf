#include "object/debug_file.h"

#include <limits.h>
#include <stdio.h>
#include <zlib.h>

#include "base/cursor.h"
#include "base/macros.h"

#define DEBUG_ROOT "/usr/lib/debug"

static bool has_checksum(const struct rt_object *object, uint32_t expected)
{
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

/* The checksum is used only where there is no build id, as it takes reading the whole file. */
static struct rt_object *try_path(const struct rt_object *object, const char *path,
                                  uint32_t checksum)
{
    struct stat status;
    RT_SCOPED_CLOSE int fd = rt_object_open_file(path, &status);
    RT_SCOPED(rt_object_guard) struct rt_object *found = NULL;
    if (fd < 0 || rt_object_from_file(fd, (size_t)status.st_size, &found) < 0 ||
        !rt_object_section_of_type(found, SHT_SYMTAB))
        return NULL;
    bool belongs = object->build_id.size ? rt_build_id_equal(&object->build_id, &found->build_id)
                                         : has_checksum(found, checksum);
    return belongs ? RT_TAKE(found) : NULL;
}

static struct rt_object *by_build_id(const struct rt_object *object)
{
    char id[2 * RT_BUILD_ID_LIMIT + 1];
    char path[PATH_MAX];
    if (object->build_id.size < 2)
        return NULL;
    rt_build_id_format(&object->build_id, id);
    snprintf(path, sizeof path, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
    return try_path(object, path, 0);
}

static struct rt_object *by_link(struct rt_object *object, const char *path)
{
    const Elf_Data *data =
        rt_object_load(object, rt_object_section_named(object, ".gnu_debuglink"));
    const char *slash = strrchr(path, '/');
    if (!data || !slash)
        return NULL;
    struct rt_cursor cursor = rt_cursor_over(data->d_buf, data->d_size);
    struct rt_cursor tail = rt_cursor_split_tail(&cursor, sizeof(uint32_t));
    uint32_t checksum = rt_cursor_u32(&tail);
    const char *name = rt_cursor_string(&cursor);
    if (cursor.failed || strchr(name, '/'))
        return NULL;

    /* The places that gdb looks in: before and after the file's own folder. */
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_ROOT, ""}};
    struct rt_object *found = NULL;
    for (size_t i = 0; !found && i < RT_COUNT(places); i++) {
        char candidate[PATH_MAX];
        if (snprintf(candidate, sizeof candidate, "%s%.*s%s/%s", places[i][0], (int)(slash - path),
                     path, places[i][1], name) < (int)sizeof candidate)
            found = try_path(object, candidate, checksum);
    }
    return found;
}

struct rt_object *rt_debug_file_find(struct rt_object *object, const char *path)
{
    struct rt_object *found = by_build_id(object);
    return found ? found : by_link(object, path);
}
