/*
 * A ring: a control page, then a power of two of data bytes. Positions count bytes from the start
 * of time and never wrap; only their low bits index the data.
 */
#pragma once

#include <ringtail/ring.h>
#include <string.h>

#include "record/abi.h"

#define RT_DEFAULT_RING_PAGES 32

struct rt_ring_memory {
    struct perf_event_mmap_page *control;
    size_t mapped_size;
    uint8_t *data;
    uint64_t size;
};

struct ringtail_ring {
    /* What the reader reads. For an overwrite ring, the copy that a pause makes. */
    struct rt_ring_memory memory;
    /* The event that owns a kernel ring, not ours to close; -1 in user memory. */
    int fd;
    bool paused;

    /* The reader's. During a read, the control page can be a little behind `tail`. */
    uint64_t tail;
    size_t peeked_size;
    uint64_t malformed;
    /* The record that wraps, in one piece, and its position + 1. A ring holds at most one. */
    uint8_t *joined;
    uint64_t joined_position;

    /* Overwrite rings: the kernel's side, and its head at the last pause. */
    struct rt_ring_memory backward;
    uint64_t backward_head;

    /* The writer's, in user memory. The reader loads `dropped` atomically. */
    uint64_t unreported;
    uint64_t dropped;
};

/* Acquire: the records before the head are complete before we read them. */
static inline uint64_t rt_ring_head(const struct rt_ring_memory *memory)
{
    return __atomic_load_n(&memory->control->data_head, __ATOMIC_ACQUIRE);
}

/* Release: our reads of the records before `tail` are done before the writer may reuse them. */
static inline void rt_ring_release(struct ringtail_ring *ring, uint64_t tail)
{
    ring->tail = tail;
    __atomic_store_n(&ring->memory.control->data_tail, tail, __ATOMIC_RELEASE);
}

/* Rounds a request up to a power of two of pages. */
int rt_ring_round_size(uint64_t bytes, uint64_t *size, struct ringtail_error *error);

/* Maps the ring of event `fd`. `size` comes from rt_ring_round_size(). */
int rt_ring_map(int fd, uint64_t size, bool overwrite, struct ringtail_ring **ring,
                struct ringtail_error *error);

/* Makes a user-memory ring large enough for `more` bytes. No record may be on loan. */
int rt_ring_reserve(struct ringtail_ring *ring, uint64_t more);

void rt_ring_copy_out(const struct rt_ring_memory *memory, uint64_t position, void *to,
                      size_t size);
void rt_ring_copy_in(struct rt_ring_memory *memory, uint64_t position, const void *from,
                     size_t size);

/* Copies a record that wraps, as the kernel does not let a ring be mapped twice back to back. */
const void *rt_ring_join(struct ringtail_ring *ring, uint64_t position, size_t size);

/*
 * Reads the header of the record at `*position`. Bytes that cannot be a record are counted, and
 * `*position` moves past them. False once it has reached `head`.
 */
static inline bool rt_ring_header(struct ringtail_ring *ring, uint64_t *position, uint64_t head,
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

/* Lends a record that has not been released, in place unless it wraps. */
static inline const void *rt_ring_record(struct ringtail_ring *ring, uint64_t position, size_t size)
{
    const size_t offset = position & (ring->memory.size - 1);
    return offset + size <= ring->memory.size ? ring->memory.data + offset
                                              : rt_ring_join(ring, position, size);
}

/* As ringtail_ring_write(), with `trailer` after the padded payload. Its size is a multiple of 8.
 */
int rt_ring_write(struct ringtail_ring *ring, uint32_t type, uint16_t misc, const void *payload,
                  size_t size, const void *trailer, size_t trailer_size);

/* Appends whole records for which rt_ring_reserve() has made room. */
void rt_ring_append(struct ringtail_ring *ring, const void *records, size_t size);
