#include "symbol/recorded_kernel.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/utsname.h>

#include "base/cursor.h"
#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "symbol/elf_symbols.h"

#define NAME_LIMIT 64

/* From "/lib/modules/.../snd-hda.ko.xz" or "[snd_hda]" to "[snd_hda]". */
static void name_module(const char *path, char *name, size_t size)
{
    const char *base = basename(path) + (path[0] == '[');
    snprintf(name, size, "[%.*s]", (int)RT_MIN(strcspn(base, ".]"), size - 3), base);
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
}

int rt_recorded_kernel_map(struct rt_recorded_kernel *kernel, struct rt_modules *modules,
                           const struct ringtail_mapping *mapping)
{
    struct rt_build_id id = {.size = mapping->build_id_size};
    if (id.size)
        memcpy(id.bytes, mapping->build_id, id.size);
    const uint64_t end = mapping->address + RT_MIN(mapping->length, ~mapping->address);
    const char *anchor = rt_after(mapping->path, RT_RECORDED_KERNEL);
    if (anchor) {
        snprintf(kernel->anchor, sizeof kernel->anchor, "%s", anchor);
        kernel->start = mapping->offset;
        kernel->end = end;
        kernel->build_id = id;
        modules->kernel->build_id = rt_recorded_kernel_build_id(kernel);
        /* Where perf could not read kallsyms, it gives the kernel no place. */
        const struct rt_region region = {mapping->address,
                                         end > mapping->address ? end : UINT64_MAX, kernel->start,
                                         modules->kernel};
        return rt_address_space_map(&kernel->parts, region);
    }
    /* Others are copies of parts of the kernel proper, such as the entry trampoline. */
    if (mapping->path[0] != '/' && mapping->path[0] != '[')
        return 0;
    char name[NAME_LIMIT];
    name_module(mapping->path, name, sizeof name);
    struct rt_module *module = rt_modules_named(modules, RT_MODULE_KERNEL, name);
    if (!module)
        return -ENOMEM;
    module->build_id = id.size ? id : rt_build_ids_find(kernel->recorded->build_ids, mapping->path);
    return rt_address_space_map(
        &kernel->parts, (struct rt_region){mapping->address, end, mapping->address, module});
}

struct rt_build_id rt_recorded_kernel_build_id(const struct rt_recorded_kernel *kernel)
{
    return kernel->build_id.size
               ? kernel->build_id
               : rt_build_ids_find(kernel->recorded->build_ids, RT_RECORDED_KERNEL);
}

static bool has_our_release(const struct rt_recorded *recorded)
{
    struct utsname system = {0};
    return recorded->release && uname(&system) == 0 && rt_equal(recorded->release, system.release);
}

bool rt_recorded_on_this_boot(const struct rt_recorded *recorded)
{
    const uint64_t boot = rt_system_now(CLOCK_REALTIME) - rt_system_now(CLOCK_BOOTTIME);
    return recorded->host == RT_SAME && has_our_release(recorded) &&
           (!recorded->written || recorded->written >= boot);
}

/* Takes the result of opening or reading a source of names. */
static bool has_failed(struct rt_recorded_kernel *kernel, int result)
{
    if (rt_is_shortage(result))
        kernel->shortage = result;
    return result < 0;
}

/* `path` is a file of ELF notes in /sys. */
static bool notes_have(struct rt_recorded_kernel *kernel, const char *path,
                       const struct rt_build_id *recorded)
{
    uint8_t notes[4096];
    RT_SCOPED_CLOSE int fd = rt_system_open(AT_FDCWD, path, O_RDONLY);
    const ssize_t size = has_failed(kernel, fd) ? 0 : read(fd, notes, sizeof notes);
    for (struct rt_cursor all = rt_cursor_over(notes, size > 0 ? (size_t)size : 0);
         rt_cursor_left(&all);) {
        Elf64_Nhdr note;
        rt_cursor_copy(&all, &note, sizeof note);
        const char *name = rt_cursor_bytes(&all, rt_round_up(note.n_namesz, 4));
        const void *bytes = rt_cursor_bytes(&all, rt_round_up(note.n_descsz, 4));
        if (all.failed || note.n_type != NT_GNU_BUILD_ID || note.n_namesz != 4 ||
            memcmp(name, "GNU", 4) != 0)
            continue;
        struct rt_build_id id = {.size = RT_MIN(note.n_descsz, RT_BUILD_ID_LIMIT)};
        memcpy(id.bytes, bytes, id.size);
        return rt_build_id_is_recorded(&id, recorded);
    }
    return false;
}

/* In the text of kallsyms. 0 if it is absent or hidden. */
static uint64_t address_of(const char *text, const char *symbol)
{
    char ending[NAME_LIMIT];
    snprintf(ending, sizeof ending, " %s\n", symbol);
    const char *at = strstr(text, ending);
    while (at && at > text && at[-1] != '\n')
        at--;
    return at ? strtoull(at, NULL, 16) : 0;
}

/* Without a build id: it lies where ours does, and ends at the very same byte if that is told. */
static bool looks_like_ours(const struct rt_recorded_kernel *kernel, const char *text)
{
    if (address_of(text, kernel->anchor) != kernel->start)
        return false;
    return kernel->end == UINT64_MAX ? rt_recorded_on_this_boot(kernel->recorded)
                                     : kernel->end == address_of(text, "_etext") ||
                                           kernel->end == address_of(text, "_edata");
}

static bool is_still_loaded(struct rt_recorded_kernel *kernel, const struct rt_region *region,
                            const struct rt_loaded_symbol *first)
{
    char text[PATH_MAX];
    snprintf(text, sizeof text, "[%s]", first->owner);
    if (first->start != region->start || !rt_equal(text, region->module->path))
        return false;
    snprintf(text, sizeof text, "/sys/module/%s/notes/.note.gnu.build-id", first->owner);
    return region->module->build_id.size ? notes_have(kernel, text, &region->module->build_id)
                                         : rt_recorded_on_this_boot(kernel->recorded);
}

static void keep_recorded_modules(struct rt_recorded_kernel *kernel, struct rt_kallsyms *listed)
{
    const char *owner = "";
    const struct rt_region *region = NULL;
    size_t kept = 0;
    rt_vector_each(symbol, &listed->loaded) {
        if (!rt_equal(symbol->owner, owner)) {
            owner = symbol->owner;
            region = rt_address_space_find(kernel->parts, symbol->start);
            region = region && is_still_loaded(kernel, region, symbol) ? region : NULL;
        }
        if (region && symbol->start < region->end)
            listed->loaded.items[kept++] = *symbol;
    }
    listed->loaded.count = kept;
}

/* Each boot may put the kernel somewhere else. `anchor` is where the list has it. */
static void relocate(const struct rt_recorded_kernel *kernel, uint64_t anchor,
                     struct rt_kallsyms *listed)
{
    listed->core.start += kernel->start - anchor;
}

/* These four give 1 if there are names now, and 0 if not. This one may spoil `text`. */
static int use_kallsyms(struct rt_recorded_kernel *kernel, char *text, bool running,
                        struct rt_kallsyms *listed)
{
    const uint64_t anchor = address_of(text, kernel->anchor);
    if (!anchor)
        return 0;
    RT_TRY(rt_kallsyms_parse(listed, text));
    relocate(kernel, anchor, listed);
    if (running && anchor == kernel->start)
        keep_recorded_modules(kernel, listed);
    else
        listed->loaded.count = 0;
    return 1;
}

static int try_running(struct rt_recorded_kernel *kernel, const struct rt_build_id *id,
                       struct rt_kallsyms *listed)
{
    struct rt_recorded *recorded = kernel->recorded;
    if (id->size ? !notes_have(kernel, "/sys/kernel/notes", id)
                 : recorded->release && !has_our_release(recorded))
        return 0;
    RT_SCOPED_FREE char *text = NULL;
    if (has_failed(kernel, rt_file_read(&text, RT_KALLSYMS)) || !address_of(text, kernel->anchor)) {
        kernel->failure = "/proc/kallsyms hides its addresses. Run as root, or set "
                          "kernel.kptr_restrict to 0";
        return 0;
    }
    recorded->of_this_kernel = id->size || looks_like_ours(kernel, text);
    return recorded->of_this_kernel ? use_kallsyms(kernel, text, true, listed) : 0;
}

static int try_cache(struct rt_recorded_kernel *kernel, size_t cache, const struct rt_build_id *id,
                     struct rt_kallsyms *listed)
{
    char path[PATH_MAX];
    struct stat status;
    RT_SCOPED_FREE char *text = NULL;
    if (!rt_recorded_cache_path(kernel->recorded, cache, id, "/kallsyms", path) ||
        stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        has_failed(kernel, rt_file_read(&text, "%s", path)))
        return 0;
    return use_kallsyms(kernel, text, false, listed);
}

/* In assembly one function can lie inside another, which goes on after it. */
static int resume_outer(const rt_symbol_table *table, size_t inner, struct rt_kernel_text *text)
{
    const uint64_t next = inner + 1 < table->count ? table->items[inner + 1].start : UINT64_MAX;
    const struct rt_symbol *outer;
    for (uint64_t at = table->items[inner].end;
         at < next && (outer = rt_symbol_table_find(table, at)); at = outer->end) {
        struct rt_symbol rest = *outer;
        rest.start = at;
        RT_TRY(rt_kernel_text_add(text, &rest));
    }
    return 0;
}

static int read_vmlinux(struct rt_object *object, struct rt_kallsyms *listed)
{
    RT_SCOPED_VECTOR rt_symbol_table table = {0};
    RT_TRY(rt_elf_symbols_read(object, &table));
    rt_symbol_table_finish(&table);
    for (size_t i = 0; i < table.count; i++) {
        RT_TRY(rt_kernel_text_add(&listed->core, &table.items[i]));
        RT_TRY(resume_outer(&table, i, &listed->core));
    }
    return 0;
}

static int try_vmlinux(struct rt_recorded_kernel *kernel, const char *path,
                       const struct rt_build_id *id, struct rt_kallsyms *listed)
{
    struct rt_debug_search search = {0};
    RT_SCOPED(rt_object_guard) struct rt_object *object = rt_debug_search_try(&search, path);
    kernel->shortage = search.shortage ?: kernel->shortage;
    struct rt_elf_symbols symbols;
    if (!object || !rt_build_id_is_recorded(&object->build_id, id) ||
        !rt_elf_symbols_open(&symbols, object, SHT_SYMTAB))
        return 0;
    while (rt_elf_symbols_next(&symbols)) {
        if (!rt_equal(symbols.name, kernel->anchor))
            continue;
        RT_TRY(read_vmlinux(object, listed));
        relocate(kernel, symbols.symbol.st_value, listed);
        return 1;
    }
    return 0;
}

static int try_vmlinuxes(struct rt_recorded_kernel *kernel, const struct rt_build_id *id,
                         struct rt_kallsyms *listed)
{
    const struct rt_recorded *recorded = kernel->recorded;
    const char *release = recorded->release ?: "";
    const char *const roots[] = {recorded->symfs ?: "", ""};
    const char *const places[][3] = {
        {"/vmlinux", "", ""},
        {"/boot/vmlinux-", release, ""},
        {"/usr/lib/debug/boot/vmlinux-", release, ""},
        {"/usr/lib/debug/lib/modules/", release, "/vmlinux"},
    };
    int result = 0;
    for (size_t root = !recorded->symfs; root < RT_COUNT(roots); root++) {
        for (size_t i = 0; i < RT_COUNT(places) && result == 0; i++) {
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s%s%s%s", roots[root], places[i][0], places[i][1],
                     places[i][2]);
            result = try_vmlinux(kernel, path, id, listed);
        }
    }
    return result;
}

int rt_recorded_kernel_search(struct rt_recorded_kernel *kernel, struct rt_kernel_names *names)
{
    if (kernel->searched)
        return 0;
    kernel->searched = true;
    kernel->failure = "perf did not record where the kernel lay, which takes /proc/kallsyms";
    if (!kernel->start || !kernel->anchor[0])
        return 0;
    const struct rt_build_id id = rt_recorded_kernel_build_id(kernel);
    kernel->failure = id.size ? "the kernel that runs here is another, and neither perf's build-id "
                                "cache nor a vmlinux has the recorded one"
                              : "the file has no build id for the kernel, and the one that runs "
                                "here is another or lies elsewhere";
    int result = try_running(kernel, &id, &names->listed);
    for (size_t cache = 0; cache < RT_RECORDED_CACHES && result == 0; cache++)
        result = try_cache(kernel, cache, &id, &names->listed);
    if (result == 0 && id.size)
        result = try_vmlinuxes(kernel, &id, &names->listed);
    if (result > 0)
        kernel->failure = NULL;
    return RT_MIN(result, 0);
}

void rt_recorded_kernel_free(struct rt_recorded_kernel *kernel)
{
    rt_address_space_release(RT_TAKE(kernel->parts));
}
