/* Reading records from a ring. */
#include "ring/ring.h"

const void *rt_ring_join(struct ringtail_ring *ring, uint64_t position, size_t size)
{
    if (ring->joined_position != position + 1) {
        rt_ring_copy_out(&ring->memory, position, ring->joined, size);
        ring->joined_position = position + 1;
    }
    return ring->joined;
}

size_t ringtail_ring_peek(struct ringtail_ring *ring, const void **bytes)
{
    struct perf_event_header header;
    uint64_t position = ring->tail;
    if (!rt_ring_header(ring, &position, rt_ring_head(&ring->memory), &header)) {
        if (position != ring->tail)
            rt_ring_release(ring, position);
        *bytes = NULL;
        return 0;
    }
    *bytes = rt_ring_record(ring, position, header.size);
    ring->peeked_size = header.size;
    return header.size;
}

void ringtail_ring_consume(struct ringtail_ring *ring)
{
    rt_ring_release(ring, ring->tail + ring->peeked_size);
    ring->peeked_size = 0;
}
