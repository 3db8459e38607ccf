#include "session/merge.h"

#include "base/error.h"
#include "base/macros.h"

#define RELEASE_GRAIN UINT64_C(4096)
#define RECORDS_AHEAD 8
#define PREFETCHED_BYTES 512
/* In the tournament: a ring with nothing left. Every record's time counts as less. */
#define NEVER (UINT64_MAX - 1)

static void prefetch(const struct ringtail_ring *ring, uint64_t position)
{
    __builtin_prefetch(ring->memory.data + (position & (ring->memory.size - 1)));
}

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
        /* Records are mostly of one size. With stacks, the processor cannot guess so far ahead. */
        const uint64_t ahead = source->scanned + (uint64_t)RECORDS_AHEAD * header.size;
        if (ahead < head) {
            prefetch(ring, ahead - sizeof(uint64_t));
            prefetch(ring, ahead);
        }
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
        if (next->size > PREFETCHED_BYTES)
            for (size_t at = 0; at < PREFETCHED_BYTES; at += 64)
                prefetch(ring, next->position + at);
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
    const uintptr_t from = (uintptr_t)a.source;
    return (struct rt_contender){a.time ^ ((a.time ^ b.time) & b_wins),
                                 (void *)(from ^ ((from ^ (uintptr_t)b.source) & b_wins))};
}

int rt_merge_scan(struct rt_merge *merge, uint64_t horizon)
{
    merge->tournament.count = 0;
    size_t entrants = 0;
    rt_vector_each(source, &merge->sources) {
        RT_TRY(rt_source_scan(*source, true));
        horizon = relieving_horizon(*source, horizon);
        entrants += rt_source_peek(*source) != NULL;
    }
    size_t leaves = 1;
    while (leaves < entrants)
        leaves *= 2;
    RT_TRY(rt_vector_reserve(&merge->tournament, 2 * leaves));
    struct rt_contender *places = merge->tournament.items;
    size_t place = leaves;
    rt_vector_each(source, &merge->sources) {
        if (!rt_source_peek(*source))
            continue;
        (*source)->place = place;
        places[place++] = (struct rt_contender){oldest_time(*source), *source};
    }
    while (place < 2 * leaves)
        places[place++] = (struct rt_contender){NEVER, NULL};
    for (size_t at = leaves - 1; at > 0; at--)
        places[at] = winner_of(places[2 * at], places[2 * at + 1], false);
    merge->tournament.count = 2 * leaves;
    merge->horizon = RT_MIN(horizon, NEVER - 1);
    return 0;
}

/* With all of it inlined, as it runs for every record. */
__attribute__((flatten)) void rt_merge_consume(struct rt_merge *merge)
{
    struct rt_contender *places = merge->tournament.items;
    struct rt_contender rising = places[1];
    merge->newest = RT_MAX(merge->newest, rising.time);
    rt_source_consume(rising.source);
    rising.time = oldest_time(rising.source);
    for (size_t at = rising.source->place; at > 1; at /= 2) {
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
    rt_vector_free(&merge->tournament);
}
