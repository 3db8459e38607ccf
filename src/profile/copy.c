#include "profile/copy.h"

#include <xxhash.h>

#include "base/error.h"
#include "base/macros.h"
#include "profile/schema.h"

/* In `locations`, for an address all of whose functions are hidden. */
#define NO_LOCATION UINT32_MAX

static int renew(uint32_t **rows, size_t count)
{
    free(*rows);
    *rows = calloc(count + 1, sizeof **rows);
    return *rows ? 0 : -ENOMEM;
}

int rt_copy_begin(struct rt_copy *copy, const struct rt_profile *from)
{
    copy->from = from;
    /* A copy gets the budget of its sources. One that has none counts by its own size. */
    copy->to->file_bytes += from->file_bytes
                                ?: from->nodes.count * sizeof *from->nodes.items +
                                       from->samples.count * sizeof *from->samples.items;
    RT_TRY(renew(&copy->functions, from->functions.count));
    RT_TRY(renew(&copy->locations, from->locations.count));
    RT_TRY(renew(&copy->threads, from->threads.count));
    RT_TRY(renew(&copy->nodes, from->nodes.count));
    copy->nodes[0] = 1;
    return 0;
}

void rt_copy_free(struct rt_copy *copy)
{
    rt_map_free(&copy->known);
    rt_map_free(&copy->known_nodes);
    free(copy->functions);
    free(copy->locations);
    free(copy->nodes);
    free(copy->threads);
    rt_vector_free(&copy->path);
}

int rt_copy_string(struct rt_copy *copy, rt_string *string)
{
    return rt_profile_intern(copy->to, rt_profile_text(copy->from, *string), string);
}

int rt_copy_run(struct rt_copy *copy, struct rt_run_row *run)
{
    RT_TRY(rt_copy_string(copy, &run->target));
    RT_TRY(rt_copy_string(copy, &run->recorder_version));
    RT_TRY(rt_copy_string(copy, &run->kernel_release));
    return rt_copy_string(copy, &run->machine);
}

/* Gives the row that `words` describe. If there is none, that is `next`, which the caller adds. */
static int find_row(struct rt_copy *copy, enum rt_table_index table, const uint64_t *words,
                    size_t count, size_t next, uint32_t *row)
{
    const XXH128_hash_t key = XXH3_128bits_withSeed(words, count * sizeof *words, table);
    const uint64_t known = rt_map_get(&copy->known, key.low64, key.high64);
    *row = (uint32_t)(known ? known - 1 : next);
    return known ? 0 : rt_map_put(&copy->known, key.low64, key.high64, next + 1);
}

static int copy_module(struct rt_copy *copy, uint32_t *index)
{
    struct rt_module_row row = copy->from->modules.items[*index];
    RT_TRY(rt_copy_string(copy, &row.path));
    RT_TRY(rt_copy_string(copy, &row.build_id));
    const uint64_t words[] = {row.path, row.build_id, row.flags};
    const size_t next = copy->to->modules.count;
    RT_TRY(find_row(copy, RT_TABLE_MODULES, words, RT_COUNT(words), next, index));
    return *index == next ? rt_vector_push(&copy->to->modules, row) : 0;
}

static int copy_function(struct rt_copy *copy, uint32_t *index)
{
    uint32_t *copied = &copy->functions[*index];
    if (*copied) {
        *index = *copied - 1;
        return 0;
    }
    struct rt_function_row row = copy->from->functions.items[*index];
    RT_TRY(copy_module(copy, &row.module));
    RT_TRY(rt_copy_string(copy, &row.name));
    RT_TRY(rt_copy_string(copy, &row.symbol));
    const uint64_t words[] = {row.module, row.name, row.symbol, row.address};
    const size_t next = copy->to->functions.count;
    RT_TRY(find_row(copy, RT_TABLE_FUNCTIONS, words, RT_COUNT(words), next, index));
    *copied = *index + 1;
    return *index == next ? rt_vector_push(&copy->to->functions, row) : 0;
}

static int copy_thread(struct rt_copy *copy, uint32_t *index)
{
    uint32_t *copied = &copy->threads[*index];
    if (*copied) {
        *index = *copied - 1;
        return 0;
    }
    struct rt_thread_row row = copy->from->threads.items[*index];
    RT_TRY(rt_copy_string(copy, &row.name));
    const uint64_t words[] = {(uint32_t)row.pid, (uint32_t)row.tid, row.name};
    const size_t next = copy->to->threads.count;
    RT_TRY(find_row(copy, RT_TABLE_THREADS, words, RT_COUNT(words), next, index));
    *copied = *index + 1;
    return *index == next ? rt_vector_push(&copy->to->threads, row) : 0;
}

/* Appends the rows of one address, but for the hidden ones. */
static int append_locations(struct rt_copy *copy, uint32_t innermost)
{
    const struct rt_profile *from = copy->from;
    const uint32_t outermost = rt_profile_outermost(from, innermost);
    const struct rt_location_row *holder = &from->locations.items[outermost];
    const uint64_t address = from->functions.items[holder->function].address + holder->offset;
    const size_t first = copy->to->locations.count;
    for (uint32_t at = outermost; at <= innermost; at++) {
        struct rt_location_row row = from->locations.items[at];
        if (copy->hidden && copy->hidden[row.function])
            continue;
        /* If the function that holds the code is hidden, the next one takes its place. */
        if (copy->to->locations.count == first) {
            row.flags = holder->flags;
            row.offset = address - from->functions.items[row.function].address;
        }
        RT_TRY(copy_function(copy, &row.function));
        RT_TRY(rt_copy_string(copy, &row.file));
        RT_TRY(rt_vector_push(&copy->to->locations, row));
    }
    return 0;
}

static int copy_location(struct rt_copy *copy, uint32_t innermost)
{
    struct rt_profile *to = copy->to;
    const size_t first = to->locations.count;
    RT_TRY(append_locations(copy, innermost));
    copy->locations[innermost] = NO_LOCATION;
    if (to->locations.count == first)
        return 0;
    XXH128_hash_t hash = {0};
    for (size_t i = first; i < to->locations.count; i++) {
        const struct rt_location_row *row = &to->locations.items[i];
        const uint64_t words[] = {hash.low64,  hash.high64, row->function, row->flags,
                                  row->offset, row->file,   row->line};
        hash = XXH3_128bits(words, sizeof words);
    }
    const size_t last = to->locations.count - 1;
    uint32_t found;
    RT_TRY(
        find_row(copy, RT_TABLE_LOCATIONS, (uint64_t[]){hash.low64, hash.high64}, 2, last, &found));
    if (found != last)
        to->locations.count = first;
    copy->locations[innermost] = found + 1;
    return 0;
}

/* Moves `*node`, which is the copy's, on to its callee that stands for the source's `original`. */
static int copy_frame(struct rt_copy *copy, uint32_t original, uint32_t *node)
{
    const uint32_t innermost = rt_profile_innermost(copy->from, original);
    if (!copy->locations[innermost])
        RT_TRY(copy_location(copy, innermost));
    if (copy->locations[innermost] == NO_LOCATION)
        return 0;
    const struct rt_node_row row = {*node, copy->locations[innermost] - 1};
    *node = (uint32_t)rt_map_get(&copy->known_nodes, row.parent, row.location);
    if (*node)
        return 0;
    *node = (uint32_t)copy->to->nodes.count;
    RT_TRY(rt_vector_push(&copy->to->nodes, row));
    return rt_map_put(&copy->known_nodes, row.parent, row.location, *node);
}

static int copy_stack(struct rt_copy *copy, uint32_t *node)
{
    uint32_t original = *node;
    for (; !copy->nodes[original]; original = copy->from->nodes.items[original].parent)
        RT_TRY(rt_vector_push(&copy->path, original));
    *node = copy->nodes[original] - 1;
    while (copy->path.count) {
        original = copy->path.items[--copy->path.count];
        RT_TRY(copy_frame(copy, original, node));
        copy->nodes[original] = *node + 1;
    }
    return 0;
}

int rt_copy_sample(struct rt_copy *copy, struct rt_sample_row sample)
{
    RT_TRY(copy_stack(copy, &sample.node));
    RT_TRY(copy_thread(copy, &sample.thread));
    return rt_vector_push(&copy->to->samples, sample);
}

int rt_copy_conclude(struct rt_copy *copy, const struct rt_totals_row *totals)
{
    struct rt_profile *to = copy->to;
    RT_TRY(rt_profile_derive(to));
    for (uint32_t i = 0; i < to->events.count; i++) {
        const struct rt_event_tally *tally = &to->tallies.items[i];
        RT_TRY(rt_vector_push(&to->event_totals,
                              (struct rt_event_totals_row){i, tally->lost, tally->count}));
    }
    RT_TRY(rt_vector_push(&to->totals, *totals));
    rt_vector_each(sample, &to->samples)
        rt_profile_count_sample(to, sample);
    rt_profile_count_totals(to);
    return rt_profile_summarize(to);
}
