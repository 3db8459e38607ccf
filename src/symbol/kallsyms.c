#include "symbol/kallsyms.h"

#include "base/error.h"
#include "base/macros.h"

/* kallsyms has no sizes. This keeps a function from claiming all that follows. */
#define FUNCTION_LIMIT 65536
#define SMALLEST_PAGE 4096

static bool ends_a_section(const char *name)
{
    return name[0] == '_' && name[1] == 'e' &&
           (rt_equal(name, "_etext") || rt_equal(name, "_einittext"));
}

/* strtoull() would take as long as all the rest of the parsing. */
static uint64_t parse_address(char **at)
{
    /* Each digit's value + 1. */
    static const uint8_t digits[256] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    uint64_t address = 0;
    char *next = *at;
    for (uint8_t digit; (digit = digits[(uint8_t)*next]); next++)
        address = address << 4 | (digit - 1u);
    *at = next;
    return address;
}

/* A line is "ADDRESS TYPE NAME", and for a loaded symbol, a tab and "[OWNER]". */
static int parse_line(struct rt_kallsyms *symbols, char *at)
{
    const uint64_t address = parse_address(&at);
    if (address == 0 || at[0] != ' ' || !at[1] || at[2] != ' ')
        return 0;
    const bool is_code = (at[1] | ' ') == 't' || (at[1] | ' ') == 'w';
    const char *name = at + 3;
    char *owner = strchr(name, '\t');
    if (owner)
        *owner++ = '\0';
    const uint64_t end = is_code && !ends_a_section(name) ? address + FUNCTION_LIMIT : address;
    if (owner && *owner++ == '[') {
        owner[strcspn(owner, "]")] = '\0';
        /* "$x" and "$d" mark code and data on ARM. Data stays for now, to end what is before. */
        return name[0] == '$'
                   ? 0
                   : rt_vector_push(&symbols->loaded,
                                    (struct rt_loaded_symbol){address, end, name, owner});
    }
    if (!is_code)
        return 0;
    return rt_vector_push(
        &symbols->core,
        (struct rt_symbol){address, end, name, .global = at[1] == 'T', .unsized = true});
}

/* Of those at one address, the last is kept: a function before data, then the first listed. */
static int compare_loaded(const void *first, const void *second)
{
    const struct rt_loaded_symbol *a = first;
    const struct rt_loaded_symbol *b = second;
    return RT_COMPARE(a->start, b->start)
               ?: RT_COMPARE(a->end, b->end) ?: RT_COMPARE(b->name, a->name);
}

/*
 * A module's functions follow each other. Nothing tells where the last one ends, nor a BPF program,
 * and others' code may come next, so those get the rest of their page and no more.
 */
static void finish_loaded(struct rt_kallsyms *symbols)
{
    __auto_type loaded = &symbols->loaded;
    rt_vector_sort(loaded, compare_loaded);
    size_t kept = 0;
    for (size_t i = 0; i < loaded->count; i++) {
        struct rt_loaded_symbol symbol = loaded->items[i];
        const struct rt_loaded_symbol *next = i + 1 < loaded->count ? &loaded->items[i + 1] : NULL;
        if (!next || next->start > symbol.end || !rt_equal(next->owner, symbol.owner) ||
            rt_equal(symbol.owner, RT_KERNEL_OWNER_BPF))
            symbol.end = RT_MIN(symbol.end, rt_round_up(symbol.start + 1, SMALLEST_PAGE));
        if (next)
            symbol.end = RT_MIN(symbol.end, next->start);
        if (symbol.end > symbol.start)
            loaded->items[kept++] = symbol;
    }
    loaded->count = kept;
}

int rt_kallsyms_parse(struct rt_kallsyms *symbols, char *text)
{
    *symbols = (struct rt_kallsyms){.text = text};
    for (char *line = text, *next; *line; line = next) {
        char *end = strchrnul(line, '\n');
        next = end + (*end != '\0');
        *end = '\0';
        RT_TRY(parse_line(symbols, line));
    }
    rt_symbol_table_finish(&symbols->core);
    finish_loaded(symbols);
    return 0;
}

struct rt_loaded_symbol *rt_kallsyms_find_loaded(const struct rt_kallsyms *symbols,
                                                 uint64_t address)
{
    const size_t count = rt_vector_count_up_to(&symbols->loaded, start, address);
    struct rt_loaded_symbol *symbol = count ? &symbols->loaded.items[count - 1] : NULL;
    return symbol && address < symbol->end ? symbol : NULL;
}

void rt_kallsyms_set_size(struct rt_kallsyms *symbols, uint64_t start, uint64_t size)
{
    struct rt_loaded_symbol *symbol = rt_kallsyms_find_loaded(symbols, start);
    if (symbol && symbol->start == start)
        symbol->end = start + size;
}

void rt_kallsyms_free(struct rt_kallsyms *symbols)
{
    rt_vector_free(&symbols->core);
    rt_vector_free(&symbols->loaded);
    free(RT_TAKE(symbols->text));
}
