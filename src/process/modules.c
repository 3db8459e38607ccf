#include "process/modules.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

#define DELETED " (deleted)"

/* One mapping that is being resolved. */
struct request {
    const struct ringtail_mapping *mapping;
    int pid;
    uint64_t wall_time;
    char path[PATH_MAX];
    struct rt_build_id build_id;
};

/* What kind of identity a key was made from. */
enum key_kind {
    BY_BUILD_ID,
    BY_STATUS,
    BY_NAME,
    UNREADABLE
};

static XXH128_hash_t key_of(const char *path, enum key_kind kind, const void *identity, size_t size)
{
    return XXH3_128bits_withSeed(path, strlen(path), XXH3_64bits_withSeed(identity, size, kind));
}

static XXH128_hash_t key_of_build_id(const char *path, const struct rt_build_id *id)
{
    return key_of(path, BY_BUILD_ID, id->bytes, id->size);
}

static struct rt_module *find(const struct rt_modules *modules, XXH128_hash_t key)
{
    return rt_map_get_pointer(&modules->known, key.low64, key.high64);
}

static int remember(struct rt_modules *modules, XXH128_hash_t key, struct rt_module *module)
{
    return module ? rt_map_put(&modules->known, key.low64, key.high64, (uintptr_t)module) : -ENOMEM;
}

/* Takes `*object`, if it succeeds. */
static struct rt_module *add(struct rt_modules *modules, enum rt_module_kind kind, const char *path,
                             struct rt_object **object)
{
    RT_SCOPED_FREE struct rt_module *module = calloc(1, sizeof *module);
    RT_SCOPED_FREE char *copy = strdup(path);
    if (!module || !copy || rt_vector_push(&modules->all, module) < 0)
        return NULL;
    module->index = (uint32_t)modules->all.count - 1;
    module->kind = kind;
    module->debug_search = &modules->debug_search;
    module->path = RT_TAKE(copy);
    module->object = object ? RT_TAKE(*object) : NULL;
    if (module->object)
        module->build_id = module->object->build_id;
    return RT_TAKE(module);
}

int rt_modules_init(struct rt_modules *modules)
{
    *modules = (struct rt_modules){0};
    modules->kernel = add(modules, RT_MODULE_KERNEL, "[kernel]", NULL);
    modules->anonymous = add(modules, RT_MODULE_ANONYMOUS, "[anon]", NULL);
    modules->unknown = add(modules, RT_MODULE_ANONYMOUS, "[unknown]", NULL);
    return modules->kernel && modules->anonymous && modules->unknown ? 0 : -ENOMEM;
}

static void module_free(struct rt_module *module)
{
    rt_object_free(module->object);
    free(module->path);
    free(module);
}

int rt_modules_keep(struct rt_modules *modules, const bool *needed)
{
    RT_SCOPED(rt_map_free) struct rt_map old = modules->known;
    modules->known = (struct rt_map){0};
    int result = 0;
    rt_map_each(entry, &old)
        if (result == 0 && needed[((struct rt_module *)(uintptr_t)entry->value)->index])
            result = rt_map_put(&modules->known, entry->a, entry->b, entry->value);
    uint32_t count = 0;
    rt_vector_each(module, &modules->all) {
        if (!needed[(*module)->index]) {
            module_free(*module);
            continue;
        }
        (*module)->index = count;
        modules->all.items[count++] = *module;
    }
    modules->all.count = count;
    return result;
}

void rt_modules_free(struct rt_modules *modules)
{
    rt_vector_each(module, &modules->all)
        module_free(*module);
    rt_vector_free(&modules->all);
    rt_map_free(&modules->known);
    rt_debug_search_free(&modules->debug_search);
}

struct rt_module *rt_modules_named(struct rt_modules *modules, enum rt_module_kind kind,
                                   const char *name)
{
    XXH128_hash_t key = key_of(name, BY_NAME, &kind, sizeof kind);
    struct rt_module *module = find(modules, key);
    if (module)
        return module;
    module = add(modules, kind, name, NULL);
    return remember(modules, key, module) == 0 ? module : NULL;
}

static uint64_t nanoseconds_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * RT_SECOND + (uint64_t)time.tv_nsec;
}

/*
 * Without a build id, all we have is the inode, which a new file can reuse or a rewrite keep. So
 * the file must also be older than the mapping. Devices are not compared: overlayfs and btrfs give
 * stat another one. Deleting a file changes its ctime, and a time in the future proves nothing.
 */
static bool may_be_the_mapped_file(const struct request *request, const struct stat *status)
{
    if (request->build_id.size)
        return true;
    uint64_t changed = nanoseconds_of(status->st_nlink ? status->st_ctim : status->st_mtim);
    return status->st_ino == request->mapping->inode &&
           (changed <= request->wall_time || changed > rt_system_now(CLOCK_REALTIME));
}

static int try_path(struct rt_modules *modules, const struct request *request, const char *path,
                    struct rt_module **module)
{
    struct stat status;
    RT_SCOPED_CLOSE int fd = rt_object_open_file(path, &status);
    RT_TRY(fd);
    if (!may_be_the_mapped_file(request, &status))
        return -ESTALE;
    const uint64_t version[] = {status.st_dev, status.st_ino, (uint64_t)status.st_size,
                                nanoseconds_of(status.st_mtim), nanoseconds_of(status.st_ctim)};
    XXH128_hash_t by_status = key_of(request->path, BY_STATUS, version, sizeof version);
    if (!request->build_id.size && (*module = find(modules, by_status)))
        return 0;

    RT_SCOPED(rt_object_guard) struct rt_object *object = NULL;
    RT_TRY(rt_object_from_file(fd, (size_t)status.st_size, &object));
    if (request->build_id.size && !rt_build_id_equal(&request->build_id, &object->build_id))
        return -ESTALE;
    XXH128_hash_t key =
        object->build_id.size ? key_of_build_id(request->path, &object->build_id) : by_status;
    *module = find(modules, key);
    if (!*module || (*module)->object->stale)
        *module = add(modules, RT_MODULE_FILE, request->path, &object);
    RT_TRY(remember(modules, key, *module));
    if (!(*module)->pid)
        (*module)->pid = request->pid;
    return remember(modules, by_status, *module);
}

static int open_mapped_file(struct rt_modules *modules, const struct request *request,
                            struct rt_module **module)
{
    /* In the process's own namespace; in ours, once it has exited; and by /proc, once deleted. */
    char paths[4][PATH_MAX + 64];
    const struct ringtail_mapping *mapping = request->mapping;
    snprintf(paths[0], sizeof paths[0], "/proc/%d/root%s", request->pid, request->path);
    snprintf(paths[1], sizeof paths[1], "%s", request->path);
    snprintf(paths[2], sizeof paths[2], "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, request->pid,
             mapping->address, mapping->address + mapping->length);
    snprintf(paths[3], sizeof paths[3], "/proc/%d/exe", request->pid);
    int failure = 0;
    for (size_t i = 0; i < RT_COUNT(paths); i++) {
        int result = try_path(modules, request, paths[i], module);
        if (result == 0)
            return 0;
        if (i == 1)
            failure = result;
    }
    return failure;
}

static int open_vdso(struct rt_modules *modules, const struct request *request,
                     struct rt_module **module)
{
    /* A 32-bit process has another vdso than ours, and nothing above 4 GiB. */
    const struct ringtail_mapping *mapping = request->mapping;
    const bool narrow = mapping->address <= UINT32_MAX;
    XXH128_hash_t key = key_of(request->path, BY_STATUS, &narrow, sizeof narrow);
    if ((*module = find(modules, key)))
        return 0;
    RT_SCOPED(rt_object_guard) struct rt_object *object = NULL;
    RT_TRY(narrow ? rt_object_from_process(request->pid, mapping->address, mapping->length, &object)
                  : rt_object_from_vdso(&object));
    *module = add(modules, RT_MODULE_FILE, request->path, &object);
    return remember(modules, key, *module);
}

/* The next mapping of it tries again, in case that process can reach the file. */
static int add_unreadable(struct rt_modules *modules, const struct request *request, int failure,
                          struct rt_module **module)
{
    XXH128_hash_t key =
        request->build_id.size
            ? key_of(request->path, UNREADABLE, request->build_id.bytes, request->build_id.size)
            : key_of(request->path, UNREADABLE, &request->mapping->inode, sizeof(uint64_t));
    if ((*module = find(modules, key)))
        return 0;
    *module = add(modules, RT_MODULE_FILE, request->path, NULL);
    RT_TRY(remember(modules, key, *module));
    (*module)->build_id = request->build_id;
    (*module)->failure = failure;
    return 0;
}

/* A JIT compiler that may not make memory executable maps a memfd twice instead. */
static bool is_double_mapped(const struct request *request)
{
    return rt_after(request->path, "/memfd:") && !request->build_id.size;
}

static int resolve_recorded(struct rt_modules *modules, struct request *request,
                            struct rt_module **module)
{
    const struct ringtail_mapping *mapping = request->mapping;
    const struct rt_build_ids *listed = modules->recorded->build_ids;
    /* On a 64-bit kernel, a 32-bit process has another vdso under the same name. */
    const bool narrow = request->path[0] != '/' && mapping->address <= UINT32_MAX;
    if (!request->build_id.size && (!narrow || modules->recorded->narrow))
        request->build_id = rt_build_ids_find(listed, request->path);
    else if (!request->build_id.size)
        request->build_id = rt_build_ids_find(listed, "[vdso32]");
    const uint64_t identity[] = {mapping->device_major, mapping->device_minor, mapping->inode,
                                 mapping->inode_generation, narrow};
    const XXH128_hash_t key = request->build_id.size
                                  ? key_of_build_id(request->path, &request->build_id)
                                  : key_of(request->path, BY_STATUS, identity, sizeof identity);
    if ((*module = find(modules, key)))
        return 0;
    const struct rt_recorded_file file = {mapping, request->path, &request->build_id,
                                          request->wall_time};
    RT_SCOPED(rt_object_guard) struct rt_object *object = NULL;
    const int result = rt_recorded_open(modules->recorded, &file, &modules->debug_search, &object);
    if (result == RT_RECORDED_TOO_NEW) {
        /* A listed id is then that of the newer file. */
        request->build_id.size = 0;
        return add_unreadable(modules, request, result, module);
    }
    if (result < 0 && is_double_mapped(request))
        *module = modules->anonymous;
    else if (result < 0)
        RT_TRY(add_unreadable(modules, request, result, module));
    else
        *module = add(modules, RT_MODULE_FILE, request->path, &object);
    return remember(modules, key, *module);
}

static bool is_anonymous(const char *path)
{
    return path[0] != '/' || path[1] == '/' || rt_after(path, "/dev/zero") ||
           rt_after(path, "/anon_hugepage") || rt_after(path, "/SYSV");
}

int rt_modules_resolve(struct rt_modules *modules, int pid, const struct ringtail_mapping *mapping,
                       uint64_t wall_time, struct rt_module **module)
{
    bool vdso = rt_equal(mapping->path, "[vdso]");
    *module = modules->anonymous;
    if (!vdso && is_anonymous(mapping->path))
        return 0;

    struct request request = {.mapping = mapping, .pid = pid, .wall_time = wall_time};
    size_t length = strlen(mapping->path);
    if (length > strlen(DELETED) && rt_equal(mapping->path + length - strlen(DELETED), DELETED))
        length -= strlen(DELETED);
    snprintf(request.path, sizeof request.path, "%.*s", (int)length, mapping->path);
    if (mapping->build_id_size) {
        request.build_id.size = mapping->build_id_size;
        memcpy(request.build_id.bytes, mapping->build_id, mapping->build_id_size);
    }
    if (modules->recorded)
        return resolve_recorded(modules, &request, module);
    if (request.build_id.size) {
        *module = find(modules, key_of_build_id(request.path, &request.build_id));
        if (*module && !(*module)->object->stale)
            return 0;
    }
    int result =
        vdso ? open_vdso(modules, &request, module) : open_mapped_file(modules, &request, module);
    if (result < 0 && is_double_mapped(&request)) {
        *module = modules->anonymous;
        return 0;
    }
    return result < 0 ? add_unreadable(modules, &request, result, module) : 0;
}
