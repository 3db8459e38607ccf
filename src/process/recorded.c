#include "process/recorded.h"

#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

#define BUILD_ID_COUNT_LIMIT ((size_t)1 << 18)
/* The times of files come from a clock that moves in ticks. */
#define TICK (10 * RT_MILLISECOND)

int rt_build_ids_add(struct rt_build_ids *ids, const char *path, const struct rt_build_id *id)
{
    const XXH128_hash_t key = XXH3_128bits(path, strlen(path));
    const uint64_t known = rt_map_get(&ids->by_path, key.low64, key.high64);
    if (known && !rt_build_id_equal(id, &ids->all.items[known - 1]))
        ids->all.items[known - 1].size = 0;
    if (known)
        return 0;
    RT_TRY(ids->all.count < BUILD_ID_COUNT_LIMIT ? rt_vector_push(&ids->all, *id) : -EBADMSG);
    return rt_map_put(&ids->by_path, key.low64, key.high64, ids->all.count);
}

struct rt_build_id rt_build_ids_find(const struct rt_build_ids *ids, const char *path)
{
    const XXH128_hash_t key = XXH3_128bits(path, strlen(path));
    const uint64_t known = rt_map_get(&ids->by_path, key.low64, key.high64);
    return known ? ids->all.items[known - 1] : (struct rt_build_id){0};
}

void rt_build_ids_free(struct rt_build_ids *ids)
{
    rt_vector_free(&ids->all);
    rt_map_free(&ids->by_path);
}

bool rt_build_id_is_recorded(const struct rt_build_id *id, const struct rt_build_id *recorded)
{
    for (size_t i = 0; i < recorded->size; i++)
        if (recorded->bytes[i] != (i < id->size ? id->bytes[i] : 0))
            return false;
    return id->size && recorded->size;
}

bool rt_recorded_cache_path(const struct rt_recorded *recorded, size_t cache,
                            const struct rt_build_id *id, const char *name, char *path)
{
    const char *chosen = cache == 0 ? NULL : secure_getenv("PERF_BUILDID_DIR");
    const char *folder = cache == 0 ? recorded->symfs : chosen ?: secure_getenv("HOME");
    char text[2 * RT_BUILD_ID_LIMIT + 1];
    rt_build_id_format(id, text);
    return folder && id->size >= 2 &&
           snprintf(path, PATH_MAX, "%s%s/.build-id/%.2s/%s%s", folder, chosen ? "" : "/.debug",
                    text, text + 2, name) < PATH_MAX;
}

static uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * RT_SECOND + (uint64_t)time.tv_nsec;
}

/* The latest time on the wall clock at which the mapping can have been made. */
static uint64_t mapped_by(const struct rt_recorded *recorded, const struct rt_recorded_file *file)
{
    const uint64_t written = recorded->written ?: rt_system_now(CLOCK_REALTIME);
    const uint64_t time = file->time ?: recorded->first_time;
    return time && recorded->wall_offset ? RT_MIN(written, time + recorded->wall_offset + TICK)
                                         : written;
}

static enum rt_likeness compare_generations(int fd, const struct ringtail_mapping *mapping)
{
    long generation = 0;
    if (!mapping->inode_generation || ioctl(fd, FS_IOC_GETVERSION, &generation) < 0)
        return RT_NOT_TOLD;
    return (uint32_t)generation == (uint32_t)mapping->inode_generation ? RT_SAME : RT_OTHER;
}

/*
 * overlayfs and btrfs give stat a made-up device, whose major number is 0. A container has a host
 * name of its own. perf's cache takes hard links, which move a file's ctime.
 */
static int check_inode(const struct rt_recorded *recorded, const struct rt_recorded_file *file,
                       int fd, const struct stat *status)
{
    const struct ringtail_mapping *mapping = file->mapping;
    const enum rt_likeness generation = compare_generations(fd, mapping);
    if (!mapping->inode || (recorded->host == RT_OTHER && generation != RT_SAME))
        return RT_RECORDED_UNPROVEN;
    if (status->st_ino != mapping->inode || generation == RT_OTHER ||
        (major(status->st_dev) &&
         status->st_dev != makedev(mapping->device_major, mapping->device_minor)))
        return RT_RECORDED_DIFFERS;
    const uint64_t changed = RT_MAX(nanoseconds_of(status->st_mtim),
                                    status->st_nlink > 1 ? 0 : nanoseconds_of(status->st_ctim));
    return changed <= mapped_by(recorded, file) ? 0 : RT_RECORDED_TOO_NEW;
}

/* perf lists the id of what is at a path when it ends, which a build may have replaced by then. */
static bool replaced_while_recording(const struct rt_recorded *recorded,
                                     const struct rt_recorded_file *file)
{
    struct stat status;
    return recorded->host == RT_SAME && !file->mapping->build_id_size &&
           stat(file->path, &status) == 0 &&
           nanoseconds_of(status.st_mtim) > mapped_by(recorded, file) &&
           nanoseconds_of(status.st_mtim) <= recorded->written;
}

static int try_path(const struct rt_recorded *recorded, const struct rt_recorded_file *file,
                    const char *path, struct rt_object **object)
{
    struct stat status;
    RT_SCOPED_CLOSE int fd = rt_object_open_file(path, &status);
    RT_TRY(fd);
    if (!file->build_id->size)
        RT_TRY(check_inode(recorded, file, fd, &status));
    RT_SCOPED(rt_object_guard) struct rt_object *found = NULL;
    RT_TRY(rt_object_from_file(fd, (size_t)status.st_size, &found));
    if (file->build_id->size && !rt_build_id_is_recorded(&found->build_id, file->build_id))
        return RT_RECORDED_DIFFERS;
    *object = RT_TAKE(found);
    return 0;
}

static int try_vdso(const struct rt_recorded *recorded, const struct rt_recorded_file *file,
                    struct rt_object **object)
{
    if (!file->build_id->size &&
        (!recorded->of_this_kernel || file->mapping->address <= UINT32_MAX))
        return RT_RECORDED_UNPROVEN;
    RT_SCOPED(rt_object_guard) struct rt_object *ours = NULL;
    RT_TRY(rt_object_from_vdso(&ours));
    if (file->build_id->size && !rt_build_id_is_recorded(&ours->build_id, file->build_id))
        return RT_RECORDED_DIFFERS;
    *object = RT_TAKE(ours);
    return 0;
}

/* Sets `*object` if there is a copy. An older cache has the file where a newer has a folder. */
static void try_copies(const struct rt_recorded *recorded, const struct rt_recorded_file *file,
                       int *failure, struct rt_object **object)
{
    char path[PATH_MAX];
    const char *const below[] = {file->path, basename(file->path)};
    for (size_t i = 0; recorded->symfs && i < RT_COUNT(below) && !*object; i++) {
        if (snprintf(path, sizeof path, "%s/%s", recorded->symfs, below[i]) >= PATH_MAX)
            continue;
        const int result = try_path(recorded, file, path, object);
        *failure = *failure == -ENOENT ? result : *failure;
    }
    static const char *const names[] = {"/elf", "/vdso", ""};
    for (size_t cache = 0; cache < RT_RECORDED_CACHES; cache++)
        for (size_t i = 0; i < RT_COUNT(names) && !*object; i++)
            if (rt_recorded_cache_path(recorded, cache, file->build_id, names[i], path))
                try_path(recorded, file, path, object);
}

/* The search checks the id of each before it uses it. */
static int offer_debug_file(struct rt_debug_search *search, const struct rt_build_id *id,
                            const char *path)
{
    if (access(path, R_OK) < 0)
        return 0;
    RT_TRY(rt_vector_reserve(&search->files, 1));
    char *copy = strdup(path);
    return copy ? rt_vector_push(&search->files, (struct rt_listed_file){*id, copy}) : -ENOMEM;
}

static int offer_debug_files(const struct rt_recorded *recorded, const char *binary,
                             const struct rt_build_id *id, struct rt_debug_search *search)
{
    char path[PATH_MAX];
    for (size_t cache = 0; cache < RT_RECORDED_CACHES; cache++)
        if (rt_recorded_cache_path(recorded, cache, id, "/debug", path))
            RT_TRY(offer_debug_file(search, id, path));
    if (!recorded->symfs || id->size < 2)
        return 0;
    char text[2 * RT_BUILD_ID_LIMIT + 1];
    rt_build_id_format(id, text);
    snprintf(path, sizeof path, "%s/usr/lib/debug/.build-id/%.2s/%s.debug", recorded->symfs, text,
             text + 2);
    RT_TRY(offer_debug_file(search, id, path));
    /* The binary below it may be one that was not stripped, while that in place was. */
    static const char *const shapes[][2] = {{"/usr/lib/debug", ".debug"}, {"", ".debug"}, {"", ""}};
    for (size_t i = 0; i < RT_COUNT(shapes); i++)
        if (snprintf(path, sizeof path, "%s%s/%s%s", recorded->symfs, shapes[i][0], binary,
                     shapes[i][1]) < PATH_MAX)
            RT_TRY(offer_debug_file(search, id, path));
    snprintf(path, sizeof path, "%s/%s", recorded->symfs, basename(binary));
    return offer_debug_file(search, id, path);
}

int rt_recorded_open(const struct rt_recorded *recorded, const struct rt_recorded_file *file,
                     struct rt_debug_search *search, struct rt_object **object)
{
    *object = NULL;
    const bool is_vdso = file->path[0] != '/';
    if (!is_vdso && file->build_id->size && replaced_while_recording(recorded, file))
        return RT_RECORDED_TOO_NEW;
    int failure =
        is_vdso ? try_vdso(recorded, file, object) : try_path(recorded, file, file->path, object);
    try_copies(recorded, file, &failure, object);
    return *object ? offer_debug_files(recorded, file->path, &(*object)->build_id, search)
                   : failure;
}
