#include "session/merge.h"

#include "base/error.h"
#include "base/macros.h"

#define RELEASE_GRAIN UINT64_C(4096)
/* In the tournament: a ring with nothing left. Every record's time counts as less. */
#define NEVER (UINT64_MAX - 1)

static void discard_consumed(struct rt_source *source)
{
    if (source->first == 0)
        return;
    source->index.count -= source->first;
    memmove(source->index.items, source->index.items + source->first,
            source->index.count * sizeof *source->index.items);
    source->first = 0;
}

/* Insertion from the back: inversions are rare and short, and equal times keep ring order. */
static void insert(struct rt_source *source, struct rt_indexed entry, bool sort)
{
    struct rt_indexed *items = source->index.items;
    size_t at = source->index.count++;
    for (; sort && at > 0 && items[at - 1].time > entry.time; at--) {
        items[at] = items[at - 1];
        entry.jumped = true;
    }
    items[at] = entry;
}

int rt_source_scan(struct rt_source *source, bool sort)
{
    struct ringtail_ring *ring = source->ring;
    discard_consumed(source);
    if (source->index.count == 0)
        source->scanned = ring->tail;
    const uint64_t head = rt_ring_head(&ring->memory);
    struct perf_event_header header;
    while (rt_ring_header(ring, &source->scanned, head, &header)) {
        RT_TRY(rt_vector_reserve(&source->index, 1));
        const void *bytes = rt_ring_record(ring, source->scanned, header.size);
        uint64_t time = source->time_of(&header, bytes, source->context);
        if (time)
            source->scanned_time = time;
        insert(source,
               (struct rt_indexed){source->scanned_time, source->scanned, header.size, false},
               sort);
        source->scanned += header.size;
    }
    /* Bytes that were passed over as malformed have no entry to release them. */
    if (source->index.count == 0 && source->scanned != ring->tail)
        rt_ring_release(ring, source->scanned);
    return 0;
}

void rt_source_consume(struct rt_source *source)
{
    struct ringtail_ring *ring = source->ring;
    source->first++;
    const struct rt_indexed *next = rt_source_peek(source);
    if (!next) {
        rt_ring_release(ring, source->scanned);
    } else if (!next->jumped) {
        /* The kernel reads the tail for each record, so each store takes a cache line from it. */
        if ((ring->tail ^ next->position) >= RELEASE_GRAIN ||
            ring->memory.size < 16 * RELEASE_GRAIN || source->grows)
            rt_ring_release(ring, next->position);
        ring->tail = next->position;
        __builtin_prefetch(ring->memory.data + ((next->position + 64) & (ring->memory.size - 1)));
    }
}

void rt_source_reset(struct rt_source *source)
{
    source->index.count = 0;
    source->first = 0;
}

void rt_source_free(struct rt_source *source)
{
    rt_vector_free(&source->index);
}

int rt_merge_add(struct rt_merge *merge, struct rt_source *source)
{
    return rt_vector_push(&merge->sources, source);
}

/* The horizon at which this ring holds back at most a quarter of its size. */
static uint64_t relieving_horizon(const struct rt_source *source, uint64_t horizon)
{
    const uint64_t allowed = source->ring->memory.size / 4;
    for (size_t i = source->index.count; !source->grows && i > 0; i--) {
        const struct rt_indexed *entry = &source->index.items[i - 1];
        if (entry->time <= horizon)
            break;
        if (source->scanned - entry->position > allowed)
            return entry->time;
    }
    return horizon;
}

static uint64_t oldest_time(const struct rt_source *source)
{
    const struct rt_indexed *oldest = rt_source_peek(source);
    return oldest ? RT_MIN(oldest->time, NEVER - 1) : NEVER;
}

/* Which ring comes next cannot be predicted, so this has no branch. */
static struct rt_contender winner_of(struct rt_contender a, struct rt_contender b, bool b_wins_ties)
{
    const uint64_t b_wins = -(uint64_t)(b.time < a.time + b_wins_ties);
    return (struct rt_contender){a.time ^ ((a.time ^ b.time) & b_wins),
                                 a.source ^ ((a.source ^ b.source) & b_wins)};
}

int rt_merge_scan(struct rt_merge *merge, uint64_t horizon)
{
    merge->tournament.count = merge->entrants.count = 0;
    rt_vector_each(source, &merge->sources) {
        RT_TRY(rt_source_scan(*source, true));
        horizon = relieving_horizon(*source, horizon);
        if (rt_source_peek(*source))
            RT_TRY(rt_vector_push(&merge->entrants, *source));
    }
    size_t leaves = 1;
    while (leaves < merge->entrants.count)
        leaves *= 2;
    RT_TRY(rt_vector_reserve(&merge->tournament, 2 * leaves));
    struct rt_contender *places = merge->tournament.items;
    for (size_t i = 0; i < leaves; i++)
        places[leaves + i] = (struct rt_contender){
            i < merge->entrants.count ? oldest_time(merge->entrants.items[i]) : NEVER, i};
    for (size_t at = leaves - 1; at > 0; at--)
        places[at] = winner_of(places[2 * at], places[2 * at + 1], false);
    merge->tournament.count = 2 * leaves;
    merge->horizon = RT_MIN(horizon, NEVER - 1);
    return 0;
}

bool rt_merge_peek(struct rt_merge *merge, struct rt_merged *merged)
{
    if (merge->tournament.count == 0 || merge->tournament.items[1].time > merge->horizon)
        return false;
    struct rt_source *source = merge->entrants.items[merge->tournament.items[1].source];
    const struct rt_indexed *entry = &source->index.items[source->first];
    *merged = (struct rt_merged){
        .source = source,
        .bytes = rt_ring_record(source->ring, entry->position, entry->size),
        .size = entry->size,
        .time = entry->time,
        .late = entry->time < merge->newest,
    };
    return true;
}

void rt_merge_consume(struct rt_merge *merge)
{
    struct rt_contender *places = merge->tournament.items;
    struct rt_contender rising = places[1];
    struct rt_source *source = merge->entrants.items[rising.source];
    merge->newest = RT_MAX(merge->newest, rising.time);
    rt_source_consume(source);
    rising.time = oldest_time(source);
    size_t at = merge->tournament.count / 2 + rising.source;
    for (; at > 1; at /= 2) {
        places[at] = rising;
        rising = winner_of(rising, places[at ^ 1], at & 1);
    }
    places[1] = rising;
}

uint64_t rt_merge_held_bytes(const struct rt_merge *merge)
{
    uint64_t most = 0;
    rt_vector_each(source, &merge->sources)
        if (rt_source_peek(*source))
            most = RT_MAX(most, (*source)->scanned - (*source)->ring->tail);
    return most;
}

void rt_merge_free(struct rt_merge *merge)
{
    rt_vector_free(&merge->sources);
    rt_vector_free(&merge->entrants);
    rt_vector_free(&merge->tournament);
}
