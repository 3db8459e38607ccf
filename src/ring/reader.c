/* Reading records from a ring. */
#include "ring/ring.h"

#include <string.h>

bool rt_ring_header(struct ringtail_ring *ring, uint64_t *position, uint64_t head,
                    struct perf_event_header *header)
{
    const struct rt_ring_memory *memory = &ring->memory;
    uint64_t available = head - *position;
    if (available == 0)
        return false;
    if (available >= sizeof *header && available <= memory->size) {
        size_t offset = *position & (memory->size - 1);
        if (offset + sizeof *header <= memory->size)
            memcpy(header, memory->data + offset, sizeof *header);
        else
            rt_ring_copy_out(memory, *position, header, sizeof *header);
        if (header->size >= sizeof *header && header->size <= available && header->size % 8 == 0)
            return true;
    }
    /* Without a believable size, the head is the only place known to start a record. */
    ring->malformed++;
    *position = head;
    return false;
}

const void *rt_ring_record(struct ringtail_ring *ring, uint64_t position, size_t size)
{
    const struct rt_ring_memory *memory = &ring->memory;
    size_t offset = position & (memory->size - 1);
    if (offset + size <= memory->size)
        return memory->data + offset;
    /* The kernel does not let a ring be mapped twice back to back, so this takes a copy. */
    if (ring->joined_position != position + 1) {
        rt_ring_copy_out(memory, position, ring->joined, size);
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
