#include "symbol/kallsyms.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

/* kallsyms has no sizes. This keeps a function from claiming all that follows. */
#define FUNCTION_LIMIT 65536
#define SMALLEST_PAGE 4096
#define READ_SIZE 16384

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

/* A line is "ADDRESS TYPE NAME". Gives the name, or NULL. Data has no length. */
static char *parse_line(char *at, struct rt_symbol *symbol)
{
    const uint64_t address = parse_address(&at);
    if (address == 0 || at[0] != ' ' || !at[1] || at[2] != ' ')
        return NULL;
    char *name = at + 3;
    const bool is_code = (at[1] | ' ') == 't' || (at[1] | ' ') == 'w';
    *symbol = (struct rt_symbol){address, is_code ? address + FUNCTION_LIMIT : address, name,
                                 .global = at[1] == 'T', .unsized = true};
    return name;
}

/* A loaded symbol's line goes on with a tab and "[OWNER]". Those are kept for later. */
static int take_line(struct rt_kallsyms *symbols, char *line)
{
    struct rt_symbol symbol;
    const char *name = parse_line(line, &symbol);
    if (name && strchr(name, '\t'))
        return rt_bytes_append(&symbols->lines, line, strlen(line) + 1);
    if (!name || symbol.end == symbol.start)
        return 0;
    if (ends_a_section(name))
        symbol.end = symbol.start;
    return rt_kernel_text_add(&symbols->core, &symbol);
}

/* Moves `*text` on to its last line, which has no newline. */
static int take_whole_lines(struct rt_kallsyms *symbols, char **text)
{
    for (char *end; (end = strchr(*text, '\n')); *text = end + 1) {
        *end = '\0';
        RT_TRY(take_line(symbols, *text));
    }
    return 0;
}

static int add_loaded(struct rt_kallsyms *symbols, char *line)
{
    struct rt_symbol symbol;
    char *owner = parse_line(line, &symbol);
    const char *name = strsep(&owner, "\t");
    /* "$x" and "$d" mark code and data on ARM. Data stays for now, to end what is before. */
    if (!name || !owner || *owner++ != '[' || name[0] == '$')
        return 0;
    owner[strcspn(owner, "]")] = '\0';
    return rt_vector_push(&symbols->loaded,
                          (struct rt_loaded_symbol){symbol.start, symbol.end, name, owner});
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

static int finish(struct rt_kallsyms *symbols, char *last_line)
{
    RT_TRY(take_line(symbols, last_line));
    for (size_t at = 0; at < symbols->lines.count;) {
        char *line = (char *)symbols->lines.items + at;
        at += strlen(line) + 1;
        RT_TRY(add_loaded(symbols, line));
    }
    finish_loaded(symbols);
    return 0;
}

int rt_kallsyms_parse(struct rt_kallsyms *symbols, char *text)
{
    *symbols = (struct rt_kallsyms){0};
    RT_TRY(take_whole_lines(symbols, &text));
    return finish(symbols, text);
}

int rt_kallsyms_read(struct rt_kallsyms *symbols, const char *path)
{
    *symbols = (struct rt_kallsyms){0};
    RT_SCOPED_CLOSE int fd = rt_system_open(AT_FDCWD, path, O_RDONLY);
    RT_TRY(fd);
    /* The kernel's longest line has about 600 bytes. */
    char text[READ_SIZE + 1] = "";
    for (size_t kept = 0; kept < READ_SIZE;) {
        const ssize_t got = TEMP_FAILURE_RETRY(read(fd, text + kept, READ_SIZE - kept));
        if (got <= 0)
            return got < 0 ? rt_errno() : finish(symbols, text);
        text[kept + (size_t)got] = '\0';
        char *rest = text;
        RT_TRY(take_whole_lines(symbols, &rest));
        kept = strlen(rest);
        memmove(text, rest, kept + 1);
    }
    return -EBADMSG;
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
    rt_kernel_text_free(&symbols->core);
    rt_vector_free(&symbols->loaded);
    rt_vector_free(&symbols->lines);
}
