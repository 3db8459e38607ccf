/*
 * Pausing, and the flight recorder. In an overwrite ring the kernel's head moves down, so the
 * newest record starts at the head and older ones follow it, until the one that was partly
 * overwritten. A pause copies them, in the usual order, into a ring that the usual reader reads.
 */
#include "ring/ring.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

static size_t size_at(const struct rt_ring_memory *memory, uint64_t position)
{
    struct perf_event_header header;
    rt_ring_copy_out(memory, position, &header, sizeof header);
    return header.size;
}

/* The bytes from `head` on that are whole records and that no earlier pause has offered. */
static uint64_t measure(struct ringtail_ring *ring, uint64_t head)
{
    uint64_t limit = RT_MIN(ring->backward_head - head, ring->backward.size);
    uint64_t used = 0;
    while (used + sizeof(struct perf_event_header) <= limit) {
        size_t size = size_at(&ring->backward, head + used);
        if (size == 0 || size % 8) {
            ring->malformed++;
            break;
        }
        if (used + size > limit)
            break;
        used += size;
    }
    return used;
}

/* Gives the bytes copied, which end at `end` in the reader's ring. */
static uint64_t copy_reversed(struct ringtail_ring *ring, uint64_t head, uint64_t end)
{
    uint64_t total = measure(ring, head);
    uint64_t done = 0;
    while (done < total) {
        size_t size = size_at(&ring->backward, head + done);
        if (size == 0 || size % 8 || size > total - done)
            break;
        rt_ring_copy_out(&ring->backward, head + done, ring->joined, size);
        done += size;
        rt_ring_copy_in(&ring->memory, end - done, ring->joined, size);
    }
    return done;
}

static void take_snapshot(struct ringtail_ring *ring)
{
    uint64_t end = rt_ring_head(&ring->memory) + ring->memory.size;
    uint64_t head;
    uint64_t size;
    /* A write that began before the pause may land on the oldest records while we copy them. */
    int attempts = 4;
    do {
        head = rt_ring_head(&ring->backward);
        size = copy_reversed(ring, head, end);
#ifndef __SANITIZE_THREAD__ /* It cannot see the kernel's writes, and gcc refuses it a fence. */
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
#endif
    } while (head != rt_ring_head(&ring->backward) && --attempts);
    ring->backward_head = head;
    ring->joined_position = 0;
    ring->peeked_size = 0;
    ring->memory.control->data_head = end;
    rt_ring_release(ring, end - size);
}

static int set_paused(struct ringtail_ring *ring, bool paused)
{
    if (ring->fd < 0)
        return -EINVAL;
    RT_TRY(rt_system_perf_ioctl(ring->fd, PERF_EVENT_IOC_PAUSE_OUTPUT, paused));
    ring->paused = paused;
    return 0;
}

int ringtail_ring_pause(struct ringtail_ring *ring)
{
    /* A second snapshot would be empty, and would replace the records that are still unread. */
    if (ring->paused)
        return 0;
    RT_TRY(set_paused(ring, true));
    if (ring->backward.control)
        take_snapshot(ring);
    return 0;
}

int ringtail_ring_resume(struct ringtail_ring *ring)
{
    return set_paused(ring, false);
}
