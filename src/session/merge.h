/*
 * Puts the records of several rings in time order, without copying them.
 *
 * Each ring has an index of its unread records, sorted by time. A tournament picks among the rings'
 * oldest. Records newer than the horizon stay in their ring, because another CPU may still be
 * writing an older one. The kernel stamps a record before it reserves room, so one ring alone can
 * be out of order too.
 */
#pragma once

#include "base/vector.h"
#include "ring/ring.h"

/* A record's time, or 0 if it has none. */
typedef uint64_t rt_time_reader(const struct perf_event_header *header, const void *bytes,
                                void *context);

struct rt_indexed {
    uint64_t time;
    uint64_t position;
    uint32_t size;
    /* It was sorted ahead of a record before it in the ring, whose space is still in use. */
    bool jumped;
};

/* One ring and its index. Set the first three fields and zero the rest. */
struct rt_source {
    struct ringtail_ring *ring;
    rt_time_reader *time_of;
    void *context;
    /* The ring grows instead of losing records, so how full it is does not matter. */
    bool grows;

    RT_VECTOR(struct rt_indexed) index;
    /* The index before this entry has been consumed. */
    size_t first;
    /* Where indexing has got to, and the time of the last record there. */
    uint64_t scanned;
    uint64_t scanned_time;
    /* Its place at the foot of the tournament, if it had records at the last scan. */
    size_t place;
};

/* Indexes the records that the ring has gained: by time if `sort`, else in ring order. */
int rt_source_scan(struct rt_source *source, bool sort);

/* The next indexed record, or NULL. */
static inline const struct rt_indexed *rt_source_peek(const struct rt_source *source)
{
    return source->first < source->index.count ? &source->index.items[source->first] : NULL;
}

/* Space goes back to the writer a page at a time, and the rest at rt_source_settle(). */
void rt_source_consume(struct rt_source *source);

static inline void rt_source_settle(struct rt_source *source)
{
    rt_ring_release(source->ring, source->ring->tail);
}

/* Forgets the index, as needed once the ring's contents have been replaced. */
void rt_source_reset(struct rt_source *source);
/* Frees the index, not the ring. */
void rt_source_free(struct rt_source *source);

struct rt_contender {
    uint64_t time;
    /* The one that was added first wins a tie. */
    struct rt_source *source;
};

/* All zeros is a merge of no rings. */
struct rt_merge {
    RT_VECTOR(struct rt_source *) sources;
    /* The winner is at 1, the two that met for place N at 2N and 2N + 1, and the rings at the end.
     */
    RT_VECTOR(struct rt_contender) tournament;
    uint64_t horizon;
    /* The newest time consumed so far. */
    uint64_t newest;
};

struct rt_merged {
    struct rt_source *source;
    const void *bytes;
    size_t size;
    /* A record without a time of its own has that of the one before it in its ring. */
    uint64_t time;
    /* A newer record has already been consumed. */
    bool late;
};

int rt_merge_add(struct rt_merge *merge, struct rt_source *source);

/*
 * Looks at every ring, and offers the records up to `horizon`, which the caller works out before
 * the call. More are offered where holding them back would keep over a quarter of a ring in use.
 */
int rt_merge_scan(struct rt_merge *merge, uint64_t horizon);

/* Lends the oldest record on offer until rt_merge_consume(). */
static inline bool rt_merge_peek(struct rt_merge *merge, struct rt_merged *merged)
{
    if (merge->tournament.count == 0 || merge->tournament.items[1].time > merge->horizon)
        return false;
    struct rt_source *source = merge->tournament.items[1].source;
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

void rt_merge_consume(struct rt_merge *merge);

/* The most bytes that any one ring has indexed and not released. */
uint64_t rt_merge_held_bytes(const struct rt_merge *merge);

/* Frees the merge, not its sources. */
void rt_merge_free(struct rt_merge *merge);
