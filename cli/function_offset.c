#include "function_offset.h"

#include <inttypes.h>

#include "cli.h"
#include "object/debug_file.h"
#include "symbol/demangle.h"
#include "symbol/elf_symbols.h"

#define OLD_VERSION 0x8000
#define NAME_LIMIT 256

/* How well a symbol answers to a name. Only those of the best rank count. */
enum rank {
    RANK_NONE,
    /* Without its scopes or its template arguments, or a copy such as "name.constprop.0". */
    RANK_PART,
    RANK_DEMANGLED,
    /* Kept for programs linked against an older version of a library. */
    RANK_OLD_SYMBOL,
    RANK_SYMBOL,
};

struct match {
    const char *symbol;
    uint64_t address;
    uint64_t size;
    bool indirect;
};

struct search {
    const char *name;
    enum rank rank;
    RT_VECTOR(struct match) matches;
    bool has_full_table;
    /* The closest name so far, for when there is no match. */
    char closest[NAME_LIMIT];
    size_t distance;
};

static void search_free(struct search *search)
{
    rt_vector_free(&search->matches);
}

static void consider_spelling(struct search *search, const char *candidate)
{
    const size_t length = strlen(candidate);
    const size_t wanted = strlen(search->name);
    if (search->rank != RANK_NONE || length > wanted + 3 || wanted > length + 3)
        return;
    struct suggestion suggestion = {0};
    suggestion_consider(&suggestion, search->name, candidate);
    if (suggestion.best && (!search->closest[0] || suggestion.distance < search->distance)) {
        snprintf(search->closest, sizeof search->closest, "%s", candidate);
        search->distance = suggestion.distance;
    }
}

/* Makes "shop::Cart::add" of "shop::Cart<int>::add[abi:cxx11]", in place. */
static void drop_arguments(char *name)
{
    char *to = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        if (depth == 0 && rt_after(at, "operator")) {
            memmove(to, at, strlen(at) + 1);
            return;
        }
        depth += *at == '<' || *at == '[';
        if (depth == 0)
            *to++ = *at;
        depth -= depth && (*at == '>' || *at == ']');
    }
    *to = '\0';
}

static bool answers_to(struct search *search, const char *scoped)
{
    for (const char *at = scoped; at; at = strstr(at, "::"), at = at ? at + 2 : NULL) {
        if (rt_equal(at, search->name))
            return true;
        consider_spelling(search, at);
    }
    return false;
}

/* `symbol` has no version, and is cut up. */
static enum rank rank_of(struct search *search, char *symbol, bool old)
{
    if (rt_equal(symbol, search->name))
        return old ? RANK_OLD_SYMBOL : RANK_SYMBOL;
    /* These are pieces that the compiler has split off, and no call begins there. */
    if (search->rank > RANK_DEMANGLED || strstr(symbol, ".cold") || strstr(symbol, ".part."))
        return RANK_NONE;
    RT_SCOPED_FREE char *demangled = rt_demangle(symbol);
    if (!demangled) {
        symbol[strcspn(symbol, ".")] = '\0';
        return answers_to(search, symbol) ? RANK_PART : RANK_NONE;
    }
    if (rt_equal(demangled, search->name))
        return RANK_DEMANGLED;
    if (answers_to(search, demangled))
        return RANK_PART;
    drop_arguments(demangled);
    return answers_to(search, demangled) ? RANK_PART : RANK_NONE;
}

static int consider(struct search *search, const char *name, const GElf_Sym *symbol, bool old)
{
    const size_t length = strcspn(name, "@");
    RT_SCOPED_FREE char *bare = strndup(name, length);
    if (!bare)
        return -ENOMEM;
    const enum rank rank = rank_of(search, bare, old || (name[length] && name[length + 1] != '@'));
    if (rank == RANK_NONE || rank < search->rank)
        return 0;
    if (rank > search->rank)
        search->matches.count = 0;
    search->rank = rank;
    rt_vector_each(match, &search->matches)
        if (match->address == symbol->st_value)
            return 0;
    return rt_vector_push(&search->matches,
                          (struct match){name, symbol->st_value, symbol->st_size,
                                         GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC});
}

static int search_table(struct search *search, struct rt_object *object, uint32_t type)
{
    struct rt_elf_symbols symbols;
    if (!rt_elf_symbols_open(&symbols, object, type))
        return 0;
    search->has_full_table |= type == SHT_SYMTAB;
    Elf_Data *versions =
        type == SHT_DYNSYM
            ? rt_object_load(object, rt_object_section_of_type(object, SHT_GNU_versym))
            : NULL;
    while (rt_elf_symbols_next(&symbols)) {
        GElf_Versym version = 0;
        if (versions)
            gelf_getversym(versions, symbols.index, &version);
        RT_TRY(consider(search, symbols.name, &symbols.symbol, version & OLD_VERSION));
    }
    return 0;
}

/* Only in a PIE from GNU ld do the two happen to be equal. */
static bool offset_of(const struct rt_object *object, uint64_t address, uint64_t *offset)
{
    rt_vector_each(segment, &object->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & PF_X) &&
            address - segment->p_vaddr < segment->p_filesz) {
            *offset = address - segment->p_vaddr + segment->p_offset;
            return true;
        }
    }
    return false;
}

static int fail_unknown(const struct search *search, const char *path, struct ringtail_error *error)
{
    rt_error_set(error, -ENOENT, "%s has no function called '%s'", path, search->name);
    if (search->closest[0])
        rt_error_remedy(error, "Did you mean '%s'?", search->closest);
    else if (!search->has_full_table)
        rt_error_remedy(error, "It is stripped: install its debug file, or give an offset.");
    else
        rt_error_remedy(error, "It may have been inlined, or be in a library.");
    return -ENOENT;
}

static int fail_ambiguous(const struct search *search, const struct rt_object *object,
                          const char *path, struct ringtail_error *error)
{
    char choices[sizeof error->remedy - 64] = "";
    size_t used = 0;
    for (size_t i = 0; i < search->matches.count && used < sizeof choices; i++) {
        uint64_t offset = 0;
        offset_of(object, search->matches.items[i].address, &offset);
        used += (size_t)snprintf(choices + used, sizeof choices - used, "%s%s (%#" PRIx64 ")",
                                 i ? ", " : "", search->matches.items[i].symbol, offset);
    }
    rt_error_set(error, -EINVAL, "%s has %zu functions called '%s'", path, search->matches.count,
                 search->name);
    rt_error_remedy(error, "Give the symbol or the offset of one: %s%s", choices,
                    used < sizeof choices ? "" : "...");
    return -EINVAL;
}

static int choose(const struct search *search, const struct rt_object *object, const char *path,
                  uint64_t inside, uint64_t *offset, struct ringtail_error *error)
{
    if (search->matches.count == 0)
        return fail_unknown(search, path, error);
    if (search->matches.count > 1)
        return fail_ambiguous(search, object, path, error);
    const struct match *match = search->matches.items;
    if (match->indirect) {
        rt_error_set(error, -EINVAL, "'%s' in %s only picks an implementation when it is loaded",
                     search->name, path);
        rt_error_remedy(error, "Probe the one for this CPU, which a profile shows by name.");
        return -EINVAL;
    }
    if (match->size && inside >= match->size)
        return rt_fail(error, -EINVAL, "'%s' in %s is only %" PRIu64 " bytes long", search->name,
                       path, match->size);
    if (!offset_of(object, match->address + inside, offset))
        return rt_fail(error, -ENOEXEC, "%s names '%s', but does not hold its code", path,
                       search->name);
    return 0;
}

int function_offset_find(const char *path, const char *name, uint64_t inside, uint64_t *offset,
                         struct ringtail_error *error)
{
    struct stat status;
    RT_SCOPED_CLOSE int fd = rt_object_open_file(path, &status);
    RT_SCOPED(rt_object_guard) struct rt_object *object = NULL;
    int result = fd < 0 ? fd : rt_object_from_file(fd, (size_t)status.st_size, &object);
    if (result < 0)
        return rt_fail(error, result, "cannot probe %s: %s", path,
                       result == -ENOEXEC ? "it is not an ELF program or library"
                                          : rt_strerror(result));
    RT_SCOPED(search_free) struct search search = {.name = name};
    RT_SCOPED(rt_object_guard) struct rt_object *debug_file = NULL;
    RT_TRY_MEMORY(error, search_table(&search, object, SHT_DYNSYM));
    /* What a library exports wins over a static function of the same name. */
    if (search.rank != RANK_SYMBOL)
        RT_TRY_MEMORY(error, search_table(&search, object, SHT_SYMTAB));
    if (search.rank != RANK_SYMBOL && !search.has_full_table)
        debug_file = rt_debug_file_find(object, (struct rt_debug_origin){.path = path});
    if (debug_file)
        RT_TRY_MEMORY(error, search_table(&search, debug_file, SHT_SYMTAB));
    return choose(&search, object, path, inside, offset, error);
}
