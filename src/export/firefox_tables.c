#include "export/firefox_tables.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/facts.h"

#define COLUMN RT_FIREFOX_COLUMN
#define RESOURCE_LIBRARY "1"
/* The reader keeps addresses in 32 bits, with -1 for none. */
#define ADDRESS_LIMIT INT32_MAX

/* Below 0, each of these is absent. */
struct frame {
    int64_t address;
    int64_t line;
    int64_t symbol;
    uint32_t function;
    uint32_t depth;
    uint32_t category;
};

struct function {
    uint32_t name;
    rt_string source;
    int64_t file;
    int64_t resource;
};

/* A function as its file has it, with all that is inlined into it. */
struct symbol {
    uint32_t module;
    uint32_t name;
    uint64_t address;
};

struct tables {
    const struct rt_calls *calls;
    struct rt_strings *strings;
    RT_VECTOR(struct frame) frames;
    RT_VECTOR(struct function) functions;
    RT_VECTOR(struct symbol) symbols;
    /* Modules. */
    RT_VECTOR(uint32_t) resources;
    struct rt_numbering function_numbers;
    struct rt_numbering symbol_numbers;
    struct rt_numbering resource_numbers;
};

static void tables_free(struct tables *tables)
{
    rt_vector_free(&tables->frames);
    rt_vector_free(&tables->functions);
    rt_vector_free(&tables->symbols);
    rt_vector_free(&tables->resources);
    rt_numbering_free(&tables->function_numbers);
    rt_numbering_free(&tables->symbol_numbers);
    rt_numbering_free(&tables->resource_numbers);
}

static int find_function(struct tables *tables, const struct rt_call_frame *frame, uint32_t *number)
{
    const struct rt_profile *profile = tables->calls->profile;
    if (!rt_calls_number_function(tables->calls, frame, &tables->function_numbers, number))
        return 0;
    struct function function = {
        .name = rt_strings_add(tables->strings, rt_calls_name(tables->calls, frame)),
        .file = -1,
        .resource = -1,
    };
    if (!frame->label) {
        const struct rt_location_row *location = &profile->locations.items[frame->location];
        const uint32_t module = profile->functions.items[location->function].module;
        uint32_t resource;
        if (rt_numbering_add(&tables->resource_numbers, module, 0, &resource))
            RT_TRY(rt_vector_push(&tables->resources, module));
        function.resource = resource;
        function.source = location->file;
        if (location->file)
            function.file =
                rt_strings_add(tables->strings, rt_profile_text(profile, location->file));
    }
    return rt_vector_push(&tables->functions, function);
}

static int describe_code(struct tables *tables, uint32_t location, struct frame *frame)
{
    const struct rt_profile *profile = tables->calls->profile;
    const struct rt_location_row *row = &profile->locations.items[location];
    const uint32_t outermost = rt_profile_outermost(profile, location);
    const uint32_t holder = profile->locations.items[outermost].function;
    const uint64_t address = rt_location_address(profile, location);
    frame->depth = location - outermost;
    frame->address = address <= ADDRESS_LIMIT ? (int64_t)address : -1;
    /* The format has a file for each function, not for each line. */
    if (row->line && row->file == tables->functions.items[frame->function].source)
        frame->line = row->line;
    frame->category = rt_location_module(profile, location)->flags & RT_MODULE_IS_KERNEL
                          ? RT_FIREFOX_KERNEL
                          : RT_FIREFOX_USER;
    uint32_t number;
    if (rt_numbering_add(&tables->symbol_numbers, holder, 0, &number)) {
        const struct rt_function_row *function = &profile->functions.items[holder];
        const struct symbol symbol = {
            .module = function->module,
            .name = rt_strings_add(tables->strings, rt_profile_label(profile, holder)),
            .address = function->address <= ADDRESS_LIMIT ? function->address : 0,
        };
        RT_TRY(rt_vector_push(&tables->symbols, symbol));
    }
    frame->symbol = number;
    return 0;
}

static int fill(struct tables *tables)
{
    RT_TRY(rt_vector_reserve(&tables->frames, tables->calls->frames.count));
    rt_vector_each(given, &tables->calls->frames) {
        struct frame frame = {.address = -1, .line = -1, .symbol = -1};
        RT_TRY(find_function(tables, given, &frame.function));
        if (!given->label)
            RT_TRY(describe_code(tables, given->location, &frame));
        if (given->tag)
            frame.category = given->tag;
        RT_TRY(rt_vector_push(&tables->frames, frame));
        if (tables->function_numbers.failed || tables->symbol_numbers.failed ||
            tables->resource_numbers.failed)
            return -ENOMEM;
    }
    return 0;
}

void rt_firefox_put_same(struct rt_json *json, const char *key, size_t count, const char *literal)
{
    COLUMN(json, key, count, rt_json_literal(json, NULL, literal));
}

void rt_firefox_open_table(struct rt_json *json, const char *key, size_t count)
{
    rt_json_open(json, key, '{');
    rt_json_unsigned(json, "length", count);
}

static void put_number(struct rt_json *json, int64_t value)
{
    rt_json_signed(json, NULL, value);
}

static void put_or_null(struct rt_json *json, int64_t value)
{
    if (value < 0)
        rt_json_string(json, NULL, NULL);
    else
        put_number(json, value);
}

static void put_stacks(struct rt_json *json, const struct tables *tables)
{
    const struct rt_call *calls = tables->calls->calls.items;
    const size_t count = tables->calls->calls.count;
    const struct frame *frames = tables->frames.items;
    rt_firefox_open_table(json, "stackTable", count);
    COLUMN(json, "frame", count, put_number(json, calls[row].frame));
    COLUMN(json, "prefix", count, put_or_null(json, (int64_t)calls[row].caller - 1));
    COLUMN(json, "category", count, put_number(json, frames[calls[row].frame].category));
    rt_firefox_put_same(json, "subcategory", count, "0");
    rt_json_close(json, '}');
}

static void put_frames(struct rt_json *json, const struct frame *frames, size_t count)
{
    rt_firefox_open_table(json, "frameTable", count);
    COLUMN(json, "address", count, put_number(json, frames[row].address));
    COLUMN(json, "inlineDepth", count, put_number(json, frames[row].depth));
    COLUMN(json, "category", count, put_number(json, frames[row].category));
    COLUMN(json, "func", count, put_number(json, frames[row].function));
    COLUMN(json, "nativeSymbol", count, put_or_null(json, frames[row].symbol));
    COLUMN(json, "line", count, put_or_null(json, frames[row].line));
    rt_firefox_put_same(json, "subcategory", count, "0");
    rt_firefox_put_same(json, "innerWindowID", count, "0");
    rt_firefox_put_same(json, "implementation", count, "null");
    rt_firefox_put_same(json, "column", count, "null");
    rt_json_close(json, '}');
}

static void put_functions(struct rt_json *json, const struct function *functions, size_t count)
{
    rt_firefox_open_table(json, "funcTable", count);
    COLUMN(json, "name", count, put_number(json, functions[row].name));
    COLUMN(json, "resource", count, put_number(json, functions[row].resource));
    COLUMN(json, "fileName", count, put_or_null(json, functions[row].file));
    rt_firefox_put_same(json, "isJS", count, "false");
    rt_firefox_put_same(json, "relevantForJS", count, "false");
    rt_firefox_put_same(json, "lineNumber", count, "null");
    rt_firefox_put_same(json, "columnNumber", count, "null");
    rt_json_close(json, '}');
}

static void put_symbols(struct rt_json *json, const struct symbol *symbols, size_t count)
{
    rt_firefox_open_table(json, "nativeSymbols", count);
    COLUMN(json, "libIndex", count, put_number(json, symbols[row].module));
    COLUMN(json, "address", count, put_number(json, (int64_t)symbols[row].address));
    COLUMN(json, "name", count, put_number(json, symbols[row].name));
    rt_firefox_put_same(json, "functionSize", count, "null");
    rt_json_close(json, '}');
}

static void put_resources(struct rt_json *json, const struct tables *tables)
{
    const struct rt_profile *profile = tables->calls->profile;
    const uint32_t *modules = tables->resources.items;
    const size_t count = tables->resources.count;
    rt_firefox_open_table(json, "resourceTable", count);
    COLUMN(json, "lib", count, put_number(json, modules[row]));
    COLUMN(json, "name", count,
           put_number(json, rt_strings_add(tables->strings,
                                           rt_profile_module_name(profile, modules[row]))));
    rt_firefox_put_same(json, "host", count, "null");
    rt_firefox_put_same(json, "type", count, RESOURCE_LIBRARY);
    rt_json_close(json, '}');
}

int rt_firefox_put_tables(struct rt_json *json, const struct rt_calls *calls,
                          struct rt_strings *strings)
{
    RT_SCOPED(tables_free) struct tables tables = {.calls = calls, .strings = strings};
    RT_TRY(fill(&tables));
    put_stacks(json, &tables);
    put_frames(json, tables.frames.items, tables.frames.count);
    put_functions(json, tables.functions.items, tables.functions.count);
    put_symbols(json, tables.symbols.items, tables.symbols.count);
    put_resources(json, &tables);
    rt_json_open(json, "stringArray", '[');
    for (const char *text = NULL; (text = rt_strings_next(strings, text));)
        rt_json_string(json, NULL, text);
    rt_json_close(json, ']');
    return strings->numbering.failed ? -ENOMEM : 0;
}
