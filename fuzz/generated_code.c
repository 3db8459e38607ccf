/* Perf maps and jitdumps, read in pieces as they grow, and the names in them. */
#include "fuzz.h"
#include "symbol/jit_formats.h"
#include "symbol/jit_name.h"

/* Just after the times in tests/profile/test_jit.c. */
#define NOW (1001 * RT_SECOND)
/* The look-ups of one input. Each may have to search every piece. */
#define PIECE_LIMIT 32

union state {
    struct rt_perf_map map;
    struct rt_jitdump dump;
};

static void look_up(const struct rt_jit_code *code, struct rt_jit_match match, uint64_t address)
{
    if (!match.piece)
        return;
    fuzz_require(!match.in_doubt && address - match.piece->start < match.piece->size);
    struct rt_jit_name storage;
    const struct rt_source_frame frame =
        rt_jit_name_parse(rt_jit_code_text(code, match.piece->symbol), &storage);
    fuzz_touch(frame.symbol, frame.symbol_length);
    fuzz_touch_text(frame.name);
    fuzz_touch_text(frame.file);
    const struct rt_jit_line *line = rt_jit_code_line(code, match.piece, address);
    if (line)
        fuzz_touch_text(rt_jit_code_text(code, line->file));
}

/* The file grows by `step` bytes between reads, and one read gives at most four times that. */
static void read_in_steps(struct rt_cursor file, size_t step, bool is_map)
{
    RT_SCOPED(rt_jit_code_free) struct rt_jit_code code = {0};
    union state state;
    memset(&state, 0, sizeof state);
    size_t offset = 0;
    int64_t done = 0;
    for (size_t size = 0; size < rt_cursor_left(&file) && done == 0;) {
        size = RT_MIN(size + step, rt_cursor_left(&file));
        for (done = 1; done > 0 && offset < size; offset += (size_t)RT_MAX(done, 0)) {
            const struct rt_jit_input input = {file.at + offset, RT_MIN(size - offset, 4 * step),
                                               size - offset, NOW + size - step, NOW + size};
            done = is_map ? rt_perf_map_parse(&state.map, &input, &code)
                          : rt_jitdump_parse(&state.dump, &input, &code);
            fuzz_require(done == -EBADMSG || (uint64_t)done <= input.available);
        }
        done = RT_MIN(done, 0);
    }
    for (size_t i = 0; i < RT_MIN(code.pieces.count, PIECE_LIMIT); i++) {
        const struct rt_jit_piece *piece = &code.pieces.items[i];
        const uint64_t last = piece->start + piece->size - 1;
        const struct rt_jit_match match = rt_jit_code_at(&code, last, piece->latest);
        fuzz_require(match.piece || match.in_doubt);
        look_up(&code, match, last);
        look_up(&code, rt_jit_code_first_at(&code, piece->start), piece->start);
    }
}

static void read_map(struct rt_cursor input)
{
    read_in_steps(input, rt_cursor_left(&input), true);
    read_in_steps(input, 23, true);
}

static void read_dump(struct rt_cursor input)
{
    read_in_steps(input, rt_cursor_left(&input), false);
    read_in_steps(input, 23, false);
}

FUZZ_TARGET(read_map, "perf-maps")
FUZZ_TARGET(read_dump, "jitdumps")
