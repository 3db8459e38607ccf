#include "symbol/jit_code.h"

#include "base/error.h"
#include "base/macros.h"

/*
 * Pieces overlap and come in any order, so they are hashed and not sorted. A piece is no larger
 * than its class's unit, so it starts in the unit of any address in it, or in the one before.
 */
#define SIZE_CLASSES 9

static unsigned shift_of(unsigned size_class)
{
    return 7 + 3 * size_class;
}

int rt_jit_code_add_text(struct rt_jit_code *code, const char *text, size_t length,
                         uint32_t *offset)
{
    *offset = (uint32_t)code->text.count;
    RT_TRY(rt_bytes_append(&code->text, text, length));
    return rt_bytes_append(&code->text, "", 1);
}

int rt_jit_code_add(struct rt_jit_code *code, struct rt_jit_piece piece)
{
    unsigned size_class = 0;
    while (size_class < SIZE_CLASSES && piece.size > UINT64_C(1) << shift_of(size_class))
        size_class++;
    if (piece.size == 0 || size_class == SIZE_CLASSES || piece.start + piece.size < piece.start)
        return 0;
    const uint64_t unit = piece.start >> shift_of(size_class);
    piece.older = (uint32_t)rt_map_get(&code->buckets, unit, size_class);
    RT_TRY(rt_vector_push(&code->pieces, piece));
    code->size_classes |= 1U << size_class;
    return rt_map_put(&code->buckets, unit, size_class, code->pieces.count);
}

/* Goes through the pieces that hold an address, each bucket's newest first. */
struct search {
    const struct rt_jit_code *code;
    uint64_t address;
    unsigned bucket;
    uint32_t next;
};

static const struct rt_jit_piece *search_next(struct search *search)
{
    const struct rt_jit_code *code = search->code;
    while (search->next || search->bucket < 2 * SIZE_CLASSES) {
        if (search->next) {
            const struct rt_jit_piece *piece = &code->pieces.items[search->next - 1];
            search->next = piece->older;
            if (search->address - piece->start < piece->size)
                return piece;
            continue;
        }
        const unsigned size_class = search->bucket / 2;
        const uint64_t unit = (search->address >> shift_of(size_class)) - search->bucket++ % 2;
        if (code->size_classes >> size_class & 1)
            search->next = (uint32_t)rt_map_get(&code->buckets, unit, size_class);
    }
    return NULL;
}

static void consider(const struct rt_jit_code *code, const struct rt_jit_piece *piece,
                     struct rt_jit_match *match)
{
    if (match->piece && !rt_equal(rt_jit_code_text(code, piece->symbol),
                                  rt_jit_code_text(code, match->piece->symbol)))
        match->in_doubt = true;
    if (!match->piece || piece > match->piece)
        match->piece = piece;
}

struct rt_jit_match rt_jit_code_at(const struct rt_jit_code *code, uint64_t address, uint64_t time)
{
    struct rt_jit_match match = {0};
    struct search search = {code, address};
    const struct rt_jit_piece *before = NULL;
    for (const struct rt_jit_piece *piece; (piece = search_next(&search));) {
        if (piece->latest <= time) {
            before = !before || piece > before ? piece : before;
            /* The rest of its bucket is older still, and may be very long. */
            search.next = 0;
        } else if (piece->earliest <= time) {
            consider(code, piece, &match);
        }
    }
    if (before)
        consider(code, before, &match);
    return match.in_doubt ? (struct rt_jit_match){.in_doubt = true} : match;
}

struct rt_jit_match rt_jit_code_first_at(const struct rt_jit_code *code, uint64_t address)
{
    struct search search = {code, address};
    uint64_t first = UINT64_MAX;
    for (const struct rt_jit_piece *piece; (piece = search_next(&search));)
        first = RT_MIN(first, piece->earliest);
    return rt_jit_code_at(code, address, first);
}

const struct rt_jit_line *rt_jit_code_line(const struct rt_jit_code *code,
                                           const struct rt_jit_piece *piece, uint64_t address)
{
    const struct rt_jit_line *found = NULL;
    for (uint32_t i = 0; i < piece->line_count; i++) {
        const struct rt_jit_line *line = &code->lines.items[piece->first_line + i];
        if (line->offset <= address - piece->start && (!found || line->offset >= found->offset))
            found = line;
    }
    return found;
}

size_t rt_jit_code_size(const struct rt_jit_code *code)
{
    return code->pieces.count * sizeof *code->pieces.items +
           code->lines.count * sizeof *code->lines.items + code->text.count +
           code->buckets.capacity * sizeof *code->buckets.entries;
}

void rt_jit_code_free(struct rt_jit_code *code)
{
    rt_vector_free(&code->pieces);
    rt_vector_free(&code->lines);
    rt_vector_free(&code->text);
    rt_map_free(&code->buckets);
    code->size_classes = 0;
}
