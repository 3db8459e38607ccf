/* Go's function table. */
#include "fuzz.h"
#include "object/go_table.h"

#define FUNCTION_LIMIT 8

static void look_up(const struct rt_go_table *table, uint64_t address)
{
    struct rt_go_frame frames[4];
    uint64_t start;
    size_t count = rt_go_table_find(table, address, &start, frames, RT_COUNT(frames));
    fuzz_require(count <= RT_COUNT(frames));
    while (count--) {
        fuzz_require(frames[count].name);
        fuzz_touch_text(frames[count].name);
        fuzz_touch_text(frames[count].file);
    }
}

static void read_table(struct rt_cursor input)
{
    struct rt_go_table table;
    if (!rt_go_table_parse(&table, input))
        return;
    /* The inlined calls are the last bytes, as in tests/profile/test_go.c, or the whole input. */
    struct rt_cursor rest = input;
    const struct rt_cursor places[] = {rt_cursor_split_tail(&rest, 24), input};
    for (size_t i = 0; i < RT_COUNT(places); i++) {
        table.function_data = places[i];
        rt_go_table_check_inlines(&table);
        struct rt_cursor index = table.functions;
        for (size_t j = 0; j <= RT_MIN(table.function_count, FUNCTION_LIMIT); j++) {
            const uint32_t start = (uint32_t)rt_cursor_u64(&index);
            for (uint64_t offset = 0; offset < 32; offset += 9)
                look_up(&table, table.text_start + start + offset);
        }
    }
}

FUZZ_TARGET(read_table, "go-tables")
