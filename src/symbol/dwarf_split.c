#include "symbol/dwarf_split.h"

#include <dwarf.h>
#include <limits.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"

struct hunt {
    rt_split_files *files;
    struct rt_map *units;
    struct rt_dwarf_unit *skeleton;
    const char *name;
    struct rt_debug_search *search;
};

const char *rt_dwarf_split_name(struct rt_dwarf_unit *unit)
{
    const char *name = rt_dwarf_file_string(unit->file, &unit->die, DW_AT_dwo_name);
    return name ? name : rt_dwarf_file_string(unit->file, &unit->die, DW_AT_GNU_dwo_name);
}

static void close_last(rt_split_files *files)
{
    const struct rt_split_file *file = &files->items[--files->count];
    rt_dwarf_file_free(file->dwarf);
    rt_object_free(file->object);
}

/* The id is a hash of the unit, so a file from another build does not have it. */
static int find_unit(const struct hunt *hunt, struct rt_split_file *file, uint64_t *offset)
{
    RT_TRY(rt_dwarf_file_open(file->object, true, &file->dwarf));
    for (*offset = 0; *offset < file->dwarf->sections[RT_DWARF_INFO].size;) {
        struct rt_dwarf_unit unit;
        RT_TRY(rt_dwarf_unit_init(&unit, file->dwarf, *offset));
        if (unit.id && unit.id == hunt->skeleton->id)
            return 0;
        *offset = unit.extent.end;
    }
    return -ENOENT;
}

static int try_path(const struct hunt *hunt, const char *root, const char *folder, const char *name)
{
    char path[PATH_MAX];
    if (hunt->skeleton->split ||
        snprintf(path, sizeof path, "%s%s/%s", root, folder, name) >= (int)sizeof path)
        return 0;
    RT_TRY(rt_vector_reserve(hunt->files, 1));
    struct rt_split_file *file = &hunt->files->items[hunt->files->count];
    *file = (struct rt_split_file){rt_debug_search_try(hunt->search, path)};
    if (!file->object)
        return 0;
    hunt->files->count++;
    uint64_t offset;
    const int result = find_unit(hunt, file, &offset);
    if (result < 0) {
        close_last(hunt->files);
        return result == -ENOMEM ? result : 0;
    }
    struct rt_dwarf_unit *split;
    RT_TRY(rt_dwarf_units_get(hunt->units, file->dwarf, offset, &split));
    rt_dwarf_unit_join(split, hunt->skeleton);
    return 0;
}

static int try_folder(const struct hunt *hunt, const char *root, const char *folder)
{
    RT_TRY(try_path(hunt, root, folder, hunt->name));
    return strchr(hunt->name, '/') ? try_path(hunt, root, folder, basename(hunt->name)) : 0;
}

/* Where the compiler wrote it, then beside the binary. */
static int try_root(const struct hunt *hunt, const char *root, const char *binary)
{
    const char *built_in =
        hunt->name[0] == '/'
            ? ""
            : rt_dwarf_file_string(hunt->skeleton->file, &hunt->skeleton->die, DW_AT_comp_dir);
    if (built_in)
        RT_TRY(try_path(hunt, root, built_in, hunt->name));
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%.*s.", (int)(basename(binary) - binary), binary);
    return try_folder(hunt, root, folder);
}

int rt_dwarf_split_find(rt_split_files *files, struct rt_map *units, struct rt_dwarf_unit *skeleton,
                        struct rt_debug_origin origin)
{
    const struct hunt hunt = {files, units, skeleton, rt_dwarf_split_name(skeleton), origin.search};
    if (!hunt.name)
        return 0;
    RT_TRY(try_root(&hunt, "", origin.path));
    for (size_t i = 0; origin.search && i < origin.search->folders.count; i++)
        RT_TRY(try_folder(&hunt, "", origin.search->folders.items[i]));
    char root[32];
    snprintf(root, sizeof root, "/proc/%d/root", origin.pid);
    return origin.pid > 0 ? try_root(&hunt, root, origin.path) : 0;
}

void rt_split_files_free(rt_split_files *files)
{
    while (files->count)
        close_last(files);
    rt_vector_free(files);
}
