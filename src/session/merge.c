#include "session/merge.h"

#include "base/error.h"
#include "base/macros.h"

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
    source->first++;
    const struct rt_indexed *next = rt_source_peek(source);
    if (!next)
        rt_ring_release(source->ring, source->scanned);
    else if (!next->jumped)
        rt_ring_release(source->ring, next->position);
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

static bool precedes(struct rt_contender a, struct rt_contender b)
{
    return a.time < b.time || (a.time == b.time && a.source < b.source);
}

static void sift_down(struct rt_merge *merge, size_t at)
{
    struct rt_contender *heap = merge->heap.items;
    const size_t count = merge->heap.count;
    const struct rt_contender sinking = heap[at];
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && precedes(heap[child + 1], heap[child]);
        if (!precedes(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

int rt_merge_scan(struct rt_merge *merge, uint64_t horizon)
{
    merge->heap.count = 0;
    RT_TRY(rt_vector_reserve(&merge->heap, merge->sources.count));
    for (size_t i = 0; i < merge->sources.count; i++) {
        struct rt_source *source = merge->sources.items[i];
        RT_TRY(rt_source_scan(source, true));
        horizon = relieving_horizon(source, horizon);
        const struct rt_indexed *oldest = rt_source_peek(source);
        if (oldest)
            merge->heap.items[merge->heap.count++] = (struct rt_contender){oldest->time, i};
    }
    for (size_t i = merge->heap.count / 2; i > 0; i--)
        sift_down(merge, i - 1);
    merge->horizon = horizon;
    return 0;
}

bool rt_merge_peek(struct rt_merge *merge, struct rt_merged *merged)
{
    if (merge->heap.count == 0 || merge->heap.items[0].time > merge->horizon)
        return false;
    struct rt_source *source = merge->sources.items[merge->heap.items[0].source];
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
    struct rt_contender *top = &merge->heap.items[0];
    struct rt_source *source = merge->sources.items[top->source];
    merge->newest = RT_MAX(merge->newest, top->time);
    rt_source_consume(source);
    const struct rt_indexed *next = rt_source_peek(source);
    if (next)
        top->time = next->time;
    else
        *top = merge->heap.items[--merge->heap.count];
    sift_down(merge, 0);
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
    rt_vector_free(&merge->heap);
}
