#include "object/go_table.h"

#include "base/macros.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1
/* Which of a function's tables tells the inlined call at an address, and which lists the calls. */
#define INLINE_INDEX_TABLE 2
#define INLINE_TREE_DATA 3
#define NO_DATA UINT32_MAX
#define FUNCTIONS_TO_CHECK 32

/* All but `entry` are offsets. */
struct function {
    uint64_t entry;
    uint32_t size;
    uint32_t name;
    uint32_t files;
    uint32_t lines;
    uint32_t unit;
    uint32_t inline_indexes;
    uint32_t inline_tree;
};

struct inlined_call {
    const char *name;
    /* From the function's entry, of an instruction that has the call's own file and line. */
    uint32_t parent;
};

static struct rt_cursor from(struct rt_cursor cursor, uint64_t offset)
{
    rt_cursor_bytes(&cursor, offset);
    return cursor;
}

static uint32_t word_at(struct rt_cursor cursor, uint64_t index)
{
    rt_cursor_array(&cursor, index, sizeof(uint32_t));
    const uint32_t word = rt_cursor_u32(&cursor);
    return cursor.failed ? NO_DATA : word;
}

static const char *string_at(struct rt_cursor cursor, uint32_t offset)
{
    cursor = from(cursor, offset);
    const char *text = rt_cursor_string(&cursor);
    return *text ? text : NULL;
}

bool rt_go_table_parse(struct rt_go_table *table, struct rt_cursor bytes)
{
    struct rt_cursor header = bytes;
    const uint32_t magic = rt_cursor_u32(&header);
    const uint16_t zero = rt_cursor_u16(&header);
    const uint8_t quantum = rt_cursor_u8(&header);
    const uint8_t word_size = rt_cursor_u8(&header);
    if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || zero || quantum == 0 || quantum > 4 ||
        (word_size != 4 && word_size != 8))
        return false;
    uint64_t words[8];
    for (size_t i = 0; i < RT_COUNT(words); i++)
        words[i] = word_size == 4 ? rt_cursor_u32(&header) : rt_cursor_u64(&header);
    const struct rt_go_table parsed = {
        .function_count = words[0],
        .text_start = words[2],
        .quantum = quantum,
        .since_1_20 = magic == MAGIC_1_20,
        .names = from(bytes, words[3]),
        .units = from(bytes, words[4]),
        .files = from(bytes, words[5]),
        .values = from(bytes, words[6]),
        .functions = from(bytes, words[7]),
        .function_data = rt_cursor_over(NULL, 0),
    };
    for (size_t i = 4; i < RT_COUNT(words); i++)
        if (words[i] < words[i - 1])
            return false;
    /* The index has a start and an offset for each function, and then the end of the last. */
    if (header.failed || words[0] == 0 || words[0] >= rt_cursor_left(&parsed.functions) / 8)
        return false;
    *table = parsed;
    return true;
}

static bool read_function(const struct rt_go_table *table, uint64_t index,
                          struct function *function)
{
    const uint32_t start = word_at(table->functions, 2 * index);
    function->entry = table->text_start + start;
    function->size = word_at(table->functions, 2 * index + 2) - start;
    struct rt_cursor record = from(table->functions, word_at(table->functions, 2 * index + 1));
    const bool agrees = rt_cursor_u32(&record) == start;
    function->name = rt_cursor_u32(&record);
    rt_cursor_bytes(&record, 12); /* arguments, deferred calls, frame sizes */
    function->files = rt_cursor_u32(&record);
    function->lines = rt_cursor_u32(&record);
    const uint32_t table_count = rt_cursor_u32(&record);
    function->unit = rt_cursor_u32(&record);
    rt_cursor_bytes(&record, table->since_1_20 ? 7 : 3); /* first line, kind, flags */
    const uint8_t data_count = rt_cursor_u8(&record);
    const bool has_inlines = table_count > INLINE_INDEX_TABLE && data_count > INLINE_TREE_DATA;
    function->inline_indexes = has_inlines ? word_at(record, INLINE_INDEX_TABLE) : 0;
    function->inline_tree =
        has_inlines ? word_at(record, (uint64_t)table_count + INLINE_TREE_DATA) : NO_DATA;
    return agrees && !record.failed;
}

/* A table is pairs of a change in the value and the length that it holds for. -1 past its end. */
static int32_t value_at(const struct rt_go_table *table, uint32_t values, uint64_t offset)
{
    struct rt_cursor cursor = from(table->values, values);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = 0; values;) {
        const uint32_t change = (uint32_t)rt_cursor_varint(&cursor);
        if (change == 0 && end)
            break;
        value += (change >> 1) ^ -(change & 1);
        end += rt_cursor_varint(&cursor) * table->quantum;
        if (cursor.failed)
            break;
        if (offset < end)
            return (int32_t)value;
    }
    return -1;
}

static struct rt_go_frame frame_at(const struct rt_go_table *table, const struct function *function,
                                   const char *name, uint64_t offset)
{
    const int32_t file = value_at(table, function->files, offset);
    const int32_t line = value_at(table, function->lines, offset);
    if (file < 0 || line < 0)
        return (struct rt_go_frame){name};
    const uint32_t path = word_at(table->units, (uint64_t)function->unit + (uint32_t)file);
    return (struct rt_go_frame){name, string_at(table->files, path), (uint32_t)line};
}

static bool read_call(const struct rt_go_table *table, const struct function *function,
                      int32_t index, struct inlined_call *call)
{
    const uint64_t words = table->since_1_20 ? 4 : 5;
    const uint64_t at = (uint64_t)index * words + (table->since_1_20 ? 1 : 3);
    const struct rt_cursor tree = from(table->function_data, function->inline_tree);
    const uint32_t name = word_at(tree, at);
    call->name = string_at(table->names, name);
    call->parent = word_at(tree, at + 1);
    /* A name starts where another ends, and a call comes after the one that it is inlined in. */
    return call->name && (name == 0 || table->names.at[name - 1] == '\0') &&
           call->parent < function->size &&
           value_at(table, function->inline_indexes, call->parent) < index;
}

bool rt_go_table_check_inlines(const struct rt_go_table *table)
{
    size_t checked = 0;
    size_t named_apart = 0;
    for (uint64_t i = 0; i < table->function_count && checked < FUNCTIONS_TO_CHECK; i++) {
        struct function function;
        struct inlined_call call;
        if (!read_function(table, i, &function) || function.inline_tree == NO_DATA)
            continue;
        if (!read_call(table, &function, 0, &call))
            return false;
        checked++;
        /* Zeros would pass for calls of the first function. */
        named_apart += call.name != (const char *)table->names.at;
    }
    return named_apart > 0;
}

static bool find_function(const struct rt_go_table *table, uint64_t address,
                          struct function *function)
{
    uint64_t low = 0;
    for (uint64_t high = table->function_count; low < high;) {
        const uint64_t middle = low + (high - low) / 2;
        if (table->text_start + word_at(table->functions, 2 * middle) <= address)
            low = middle + 1;
        else
            high = middle;
    }
    /* The padding after a function has no line, and neither has C that Go's linker took in. */
    return low && read_function(table, low - 1, function) &&
           address - function->entry < function->size &&
           value_at(table, function->lines, address - function->entry) >= 0;
}

size_t rt_go_table_find(const struct rt_go_table *table, uint64_t address, uint64_t *start,
                        struct rt_go_frame *frames, size_t limit)
{
    struct function function;
    const char *name =
        find_function(table, address, &function) ? string_at(table->names, function.name) : NULL;
    if (!name)
        return 0;
    *start = function.entry;
    uint64_t offset = address - function.entry;
    size_t count = 0;
    for (int32_t index; (index = value_at(table, function.inline_indexes, offset)) >= 0;) {
        struct inlined_call call;
        /* The line there is one of an inlined function, so it cannot go with this name. */
        if (count + 1 == limit || !read_call(table, &function, index, &call)) {
            frames[0] = (struct rt_go_frame){name};
            return 1;
        }
        frames[count++] = frame_at(table, &function, call.name, offset);
        offset = call.parent;
    }
    frames[count] = frame_at(table, &function, name, offset);
    return count + 1;
}
