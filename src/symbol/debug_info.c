#include "symbol/debug_info.h"

#include <dwarf.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "symbol/dwarf_coverage.h"
#include "symbol/dwarf_name.h"
#include "symbol/dwarf_split.h"

struct rt_debug_info {
    struct rt_object *object;
    struct rt_debug_origin origin;
    struct rt_dwarf_file *file;
    /* What dwz moved out. */
    struct rt_object *shared_object;
    struct rt_dwarf_file *shared;
    rt_split_files split_files;
    struct rt_map units;
    struct rt_dwarf_coverage coverage;
    struct rt_dwarf_names names;
    /* From a relative path, as libdw keeps it, to the whole one. */
    struct rt_map paths;
    bool given_up;
    char trouble[320];
};

struct query {
    struct rt_debug_info *info;
    uint64_t address;
    struct rt_naming *naming;
    /* It has the line table. For split DWARF it is the skeleton. */
    struct rt_dwarf_unit *unit;
};

struct rt_debug_info *rt_debug_info_new(struct rt_object *object, struct rt_debug_origin origin)
{
    struct rt_debug_info *info = malloc(sizeof *info);
    if (info)
        *info = (struct rt_debug_info){object, origin, .names.units = &info->units};
    return info;
}

static void release(struct rt_debug_info *info)
{
    rt_map_each(entry, &info->paths)
        free((void *)(uintptr_t)entry->value);
    rt_map_free(&info->paths);
    rt_dwarf_names_free(&info->names);
    rt_dwarf_coverage_free(&info->coverage);
    rt_dwarf_units_free(&info->units);
    rt_split_files_free(&info->split_files);
    rt_dwarf_file_free(RT_TAKE(info->file));
    rt_dwarf_file_free(RT_TAKE(info->shared));
    rt_object_free(RT_TAKE(info->shared_object));
}

void rt_debug_info_free(struct rt_debug_info *info)
{
    if (info)
        release(info);
    free(info);
}

static void complain(struct rt_debug_info *info, const char *trouble)
{
    if (!info->trouble[0])
        snprintf(info->trouble, sizeof info->trouble, "%s", trouble);
}

const char *rt_debug_info_trouble(const struct rt_debug_info *info)
{
    return info->trouble[0] ? info->trouble : NULL;
}

static int open_files(struct rt_debug_info *info)
{
    RT_TRY(rt_dwarf_file_open(info->object, false, &info->file));
    if (rt_object_section_named(info->object, ".debug_sup"))
        complain(info, "its DWARF refers to a supplementary file (dwz -5), which is not read");
    if (!rt_object_section_named(info->object, ".gnu_debugaltlink"))
        return 0;
    info->shared_object = rt_debug_file_shared(info->object, info->origin);
    if (!info->shared_object) {
        complain(info, "the file that dwz made for it was not found");
        return 0;
    }
    RT_TRY(rt_dwarf_file_open(info->shared_object, false, &info->shared));
    rt_dwarf_file_share(info->file, info->shared);
    return 0;
}

static const char *folder_of(struct rt_dwarf_unit *unit)
{
    return rt_dwarf_file_string(unit->file, &unit->die, DW_AT_comp_dir);
}

/* libdw puts the unit's folder before some relative paths, and not before others. */
static int set_file(const struct query *query, const char *path, struct rt_source_frame *frame)
{
    const char *folder = path && path[0] != '/' ? folder_of(query->unit) : NULL;
    const char *rest = folder ? rt_after(path, folder) : NULL;
    frame->file = path;
    if (!folder || (rest && *rest == '/'))
        return 0;
    frame->file = rt_map_get_pointer(&query->info->paths, (uintptr_t)path, 0);
    if (frame->file)
        return 0;
    const size_t size = strlen(folder) + strlen(path) + 2;
    RT_SCOPED_FREE char *whole = malloc(size);
    RT_TRY(whole ? rt_map_put(&query->info->paths, (uintptr_t)path, 0, (uintptr_t)whole) : -ENOMEM);
    snprintf(whole, size, "%s/%s", folder, path);
    frame->file = RT_TAKE(whole);
    return 0;
}

/* Gives the frame the line of the address itself. */
static int set_line(const struct query *query, struct rt_source_frame *frame)
{
    struct rt_dwarf_unit *unit = query->unit;
    uint64_t table;
    if (!rt_dwarf_number(unit, &unit->die, DW_AT_stmt_list, &table))
        return 0;
    RT_TRY(rt_dwarf_file_need_table(&unit->file->sections[RT_DWARF_LINE], table));
    /* libdw reads this string along with the table. */
    folder_of(unit);
    Dwarf_Lines *lines;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &lines, &count) != 0) {
        complain(query->info, "a table of lines in its DWARF could not be read");
        return 0;
    }
    Dwarf_Line *line = dwarf_getsrc_die(&unit->die, query->address);
    int number;
    if (!line || dwarf_lineno(line, &number) != 0)
        return 0;
    frame->line = (uint32_t)number;
    return set_file(query, dwarf_linesrc(line, NULL, NULL), frame);
}

/* Gives the frame the line at which `call` was inlined into it. set_line() has read the table. */
static int set_call_line(const struct query *query, struct rt_dwarf_unit *unit, Dwarf_Die *call,
                         struct rt_source_frame *frame)
{
    uint64_t number;
    if (rt_dwarf_number(unit, call, DW_AT_call_line, &number))
        frame->line = (uint32_t)number;
    Dwarf_Files *files;
    size_t count;
    if (!rt_dwarf_number(unit, call, DW_AT_call_file, &number) || (!number && unit->version < 5) ||
        dwarf_getsrcfiles(&query->unit->die, &files, &count) != 0 || number >= count)
        return 0;
    return set_file(query, dwarf_filesrc(files, number, NULL, NULL), frame);
}

static int find_split_unit(struct rt_debug_info *info, struct rt_dwarf_unit *unit)
{
    if (unit->split_sought)
        return 0;
    unit->split_sought = true;
    RT_TRY(rt_dwarf_split_find(&info->split_files, &info->units, unit, info->origin));
    const char *name = rt_dwarf_split_name(unit);
    if (name && !unit->split) {
        char text[sizeof info->trouble];
        snprintf(text, sizeof text, "%.255s was not found, or is from another build", name);
        complain(info, text);
    }
    return 0;
}

/* Appends the frames inlined at a scope, innermost first. `frame` comes and goes with a line. */
static int add_inlined(const struct query *query, struct rt_dwarf_unit *unit,
                       const struct rt_dwarf_scope **scope, struct rt_source_frame *frame)
{
    for (; (*scope)->caller != RT_DWARF_NONE; *scope = &unit->scopes.items[(*scope)->caller]) {
        Dwarf_Die die;
        if (!dwarf_offdie(unit->file->dwarf, (*scope)->entry, &die))
            return -EBADMSG;
        RT_TRY(rt_dwarf_name(&query->info->names, unit, die, frame));
        /* A frame without a name would say nothing, and its time is its caller's. */
        if (frame->symbol)
            RT_TRY(rt_vector_push(&query->naming->frames, *frame));
        *frame = (struct rt_source_frame){0};
        RT_TRY(set_call_line(query, unit, &die, frame));
    }
    return 0;
}

/* For code that no symbol covers. */
static int name_function(const struct query *query, struct rt_dwarf_unit *unit,
                         const struct rt_dwarf_scope *scope)
{
    Dwarf_Die die;
    if (!dwarf_offdie(unit->file->dwarf, scope->entry, &die))
        return -EBADMSG;
    RT_TRY(rt_dwarf_ranges(unit, &die, &unit->ranges));
    rt_vector_each(range, &unit->ranges)
        if (range->start <= query->address && query->address < range->end)
            query->naming->start = range->start;
    return rt_dwarf_name(&query->info->names, unit, die, &query->naming->frames.items[0]);
}

static void reverse(struct rt_source_frame *frames, size_t count)
{
    for (size_t i = 0; i < count / 2; i++) {
        const struct rt_source_frame kept = frames[i];
        frames[i] = frames[count - 1 - i];
        frames[count - 1 - i] = kept;
    }
}

static int describe(const struct query *query)
{
    struct rt_naming *naming = query->naming;
    RT_TRY(find_split_unit(query->info, query->unit));
    struct rt_dwarf_unit *unit = query->unit->split ? query->unit->split : query->unit;
    RT_TRY(rt_dwarf_index(unit));
    struct rt_source_frame frame = {0};
    RT_TRY(set_line(query, &frame));
    const struct rt_dwarf_span *span = rt_dwarf_span_at(unit, query->address);
    if (span) {
        const struct rt_dwarf_scope *scope = &unit->scopes.items[span->scope];
        RT_TRY(add_inlined(query, unit, &scope, &frame));
        reverse(naming->frames.items + 1, naming->frames.count - 1);
        if (!naming->frames.items[0].symbol)
            RT_TRY(name_function(query, unit, scope));
    }
    naming->frames.items[0].file = frame.file;
    naming->frames.items[0].line = frame.line;
    return 0;
}

static int answer(void *context)
{
    struct query *query = context;
    struct rt_debug_info *info = query->info;
    if (!info->file)
        RT_TRY(open_files(info));
    /* The entry point is in every stack, and the C library's start-up code is seldom described. */
    const bool thorough = query->naming->start != info->object->header.e_entry;
    uint64_t offset;
    const int found =
        rt_dwarf_coverage_find(&info->coverage, info->file, query->address, thorough, &offset);
    if (found <= 0)
        return found;
    RT_TRY(rt_dwarf_units_get(&info->units, info->file, offset, &query->unit));
    RT_TRY(describe(query));
    /* A string that could not be read looks like none. */
    RT_TRY(info->shared ? info->shared->sections[RT_DWARF_STR].failure : 0);
    return info->file->sections[RT_DWARF_STR].failure;
}

void rt_debug_info_add(struct rt_debug_info *info, uint64_t address, struct rt_naming *naming)
{
    if (info->given_up)
        return;
    const struct rt_source_frame function = naming->frames.items[0];
    const uint64_t start = naming->start;
    errno = 0;
    int result = rt_dwarf_protect(answer, &(struct query){info, address, naming});
    if (result == 0)
        return;
    /* Some of libdw's calls fail alike for bad data and for lack of memory. */
    if (errno == ENOMEM)
        result = -ENOMEM;
    rt_naming_reset(naming, start, function);
    complain(info, result == -ENOMEM   ? "there was too little memory for its DWARF"
                   : result == -EFBIG  ? "its DWARF is too large"
                   : result == -ESTALE ? "the file with its DWARF changed while it was in use"
                                       : "its DWARF is damaged");
    /* The recording matters more than these names, and may need the memory. */
    info->given_up = result == -ENOMEM || !info->file;
    if (info->given_up)
        release(info);
}
