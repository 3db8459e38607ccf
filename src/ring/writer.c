/* Writing a ring in user memory, as the kernel would. */
#include "ring/ring.h"

#include <time.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

#define PATIENCE (100 * RT_MILLISECOND)

struct lost_record {
    struct perf_event_header header;
    uint64_t id;
    uint64_t count;
};

static bool has_room(const struct rt_ring_memory *memory, size_t size)
{
    /* Acquire: the reader is done with the bytes before the tail before we overwrite them. */
    uint64_t tail = __atomic_load_n(&memory->control->data_tail, __ATOMIC_ACQUIRE);
    return rt_ring_head(memory) - tail + size <= memory->size;
}

/*
 * The reader is the one that reads kernel rings, and tells no one when it frees space. So the
 * writer naps and looks again. `*deadline` starts as 0, and one write shares it between its waits.
 */
static bool wait_for_room(const struct rt_ring_memory *memory, size_t size, uint64_t *deadline)
{
    for (long nap_ns = 10000; !has_room(memory, size); nap_ns = RT_MIN(nap_ns * 2, 1000000)) {
        uint64_t now = rt_system_now(CLOCK_MONOTONIC);
        if (!*deadline)
            *deadline = now + PATIENCE;
        if (now >= *deadline)
            return false;
        nanosleep(&(struct timespec){.tv_nsec = nap_ns}, NULL);
    }
    return true;
}

static void publish(struct rt_ring_memory *memory, uint64_t head)
{
    /* Release: the record is complete before the reader sees the new head. */
    __atomic_store_n(&memory->control->data_head, head, __ATOMIC_RELEASE);
}

void rt_ring_append(struct ringtail_ring *ring, const void *records, size_t size)
{
    uint64_t head = rt_ring_head(&ring->memory);
    rt_ring_copy_in(&ring->memory, head, records, size);
    publish(&ring->memory, head + size);
}

static bool report_loss(struct ringtail_ring *ring, uint64_t *deadline)
{
    if (!ring->unreported)
        return true;
    struct lost_record lost = {{PERF_RECORD_LOST, 0, sizeof lost}, 0, ring->unreported};
    if (!wait_for_room(&ring->memory, sizeof lost, deadline))
        return false;
    rt_ring_append(ring, &lost, sizeof lost);
    ring->unreported = 0;
    return true;
}

static int drop(struct ringtail_ring *ring, int code)
{
    ring->unreported++;
    __atomic_fetch_add(&ring->dropped, 1, __ATOMIC_RELAXED);
    return code;
}

int rt_ring_write(struct ringtail_ring *ring, uint32_t type, uint16_t misc, const void *payload,
                  size_t size, const void *trailer, size_t trailer_size)
{
    struct rt_ring_memory *memory = &ring->memory;
    if (ring->fd >= 0)
        return -EINVAL;
    struct perf_event_header header = {.type = type, .misc = misc};
    size_t padded = rt_round_up(RT_MIN(size, RT_LARGEST_RECORD), 8);
    size_t total = sizeof header + padded + trailer_size;
    if (total > RT_MIN(memory->size, RT_LARGEST_RECORD))
        return drop(ring, -EMSGSIZE);

    /* Waiting for both at once keeps a run of drops to one LOST record. */
    size_t with_loss = total + (ring->unreported ? sizeof(struct lost_record) : 0);
    uint64_t deadline = 0;
    if (!wait_for_room(memory, RT_MIN(with_loss, memory->size), &deadline) ||
        !report_loss(ring, &deadline) || !wait_for_room(memory, total, &deadline))
        return drop(ring, -ENOBUFS);

    header.size = (uint16_t)total;
    uint64_t head = rt_ring_head(memory);
    rt_ring_copy_in(memory, head, &header, sizeof header);
    rt_ring_copy_in(memory, head + sizeof header, payload, size);
    rt_ring_copy_in(memory, head + sizeof header + size, (uint8_t[8]){0}, padded - size);
    rt_ring_copy_in(memory, head + sizeof header + padded, trailer, trailer_size);
    publish(memory, head + total);
    return 0;
}

int ringtail_ring_write(struct ringtail_ring *ring, uint32_t type, uint16_t misc,
                        const void *payload, size_t size)
{
    return rt_ring_write(ring, type, misc, payload, size, NULL, 0);
}

int ringtail_ring_flush(struct ringtail_ring *ring)
{
    if (ring->fd >= 0)
        return -EINVAL;
    uint64_t deadline = 0;
    return report_loss(ring, &deadline) ? 0 : -ENOBUFS;
}
