#include "symbol/jit_name.h"

#include <ctype.h>
#include <stdio.h>

#include "base/macros.h"

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* "py::Cart.total:/srv/shop.py" */
static bool parse_python(const char *symbol, struct rt_jit_name *out)
{
    const char *name = rt_after(symbol, "py::");
    const char *colon = name ? strchr(name, ':') : NULL;
    if (!colon || colon == name)
        return false;
    snprintf(out->file, sizeof out->file, "%s", colon + 1);
    /* Every file has a "<module>". */
    if (name[0] == '<')
        snprintf(out->name, sizeof out->name, "%.*s (%s)", (int)(colon - name), name,
                 base_name(colon + 1));
    else
        snprintf(out->name, sizeof out->name, "%.*s", (int)(colon - name), name);
    return true;
}

/* Cuts ":NUMBER" off the end, and gives the number, or 0. */
static uint32_t cut_number(char *text)
{
    char *colon = strrchr(text, ':');
    if (!colon || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")])
        return 0;
    *colon = '\0';
    return (uint32_t)strtoul(colon + 1, NULL, 10);
}

/* Both may have blanks, as in "get size /my app/a.js:1:2". */
static const char *blank_before_script(const char *text)
{
    const char *blank = strstr(text, " /");
    return blank ? blank : strrchr(text, ' ');
}

/* "JS:*total /srv/shop.js:12:3", where the sign tells the tier. */
static bool parse_v8(const char *symbol, struct rt_jit_name *out)
{
    static const char *const kinds[] = {
        "JS:", "LazyCompile:", "Function:", "InterpretedFunction:", "Script:", "Eval:"};
    const char *name = NULL;
    for (size_t i = 0; !name && i < RT_COUNT(kinds); i++)
        name = rt_after(symbol, kinds[i]);
    if (!name || name[0] == ':')
        return false;
    name += strspn(name, "~^+*'");
    const char *blank = blank_before_script(name);
    if (!blank)
        return snprintf(out->name, sizeof out->name, "%s", name) > 0;
    snprintf(out->file, sizeof out->file, "%s", rt_after(blank + 1, "file://") ?: blank + 1);
    const uint32_t column = cut_number(out->file);
    const uint32_t line = cut_number(out->file) ?: column;
    if (blank > name)
        snprintf(out->name, sizeof out->name, "%.*s", (int)(blank - name), name);
    else
        snprintf(out->name, sizeof out->name, "<anonymous> (%.255s:%u)", base_name(out->file),
                 line);
    return true;
}

/* "int shop.Cart.total(java.lang.String, long)" */
static bool parse_java(const char *symbol, struct rt_jit_name *out)
{
    const char *blank = strchr(symbol, ' ');
    if (!blank || !isalpha((unsigned char)symbol[0]) || symbol[strlen(symbol) - 1] != ')' ||
        memchr(symbol, ':', (size_t)(blank - symbol)))
        return false;
    const char *name = blank + 1;
    const size_t length = strcspn(name, " (:");
    if (name[length] != '(' || !memchr(name, '.', length))
        return false;
    /* A hidden class, as of a lambda, has its address in its name: "A$$Lambda/0x7f12.run". */
    const char *address = memmem(name, length, "/0x", 3);
    const char *cut = address ? address : name + length;
    const char *rest = address ? address + 3 + strspn(address + 3, "0123456789abcdef") : cut;
    snprintf(out->name, sizeof out->name, "%.*s%.*s", (int)(cut - name), name,
             (int)(name + length - rest), rest);
    return true;
}

struct rt_source_frame rt_jit_name_parse(const char *symbol, struct rt_jit_name *storage)
{
    struct rt_source_frame frame = {.symbol = symbol, .symbol_length = strlen(symbol)};
    storage->file[0] = '\0';
    if (parse_python(symbol, storage) || parse_v8(symbol, storage) || parse_java(symbol, storage))
        frame.name = storage->name;
    if (storage->file[0])
        frame.file = storage->file;
    return frame;
}
