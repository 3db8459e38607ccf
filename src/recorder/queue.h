/*
 * Messages from the thread that drains the rings to the one that unwinds and writes. The sender
 * never waits: messages go into blocks, of which there are as many as needed, up to a limit.
 */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/macros.h"

/* Several of the largest records. */
#define RT_BLOCK_BYTES ((size_t)256 * 1024)
#define RT_QUEUE_PREFETCH_BYTES 1024

struct rt_block {
    struct rt_block *next;
    size_t used;
    /* Each message starts with its size, as a size_t, and is a multiple of 8 long. */
    _Alignas(8) uint8_t bytes[RT_BLOCK_BYTES];
};

struct rt_queue {
    /* The sender's own. */
    struct rt_block *filling;
    /* The last message in `filling`, or NULL if there is no such block. */
    void *newest;
    size_t block_limit;
    /* Full blocks do not wake the receiver until they are this many. */
    size_t batch_blocks;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct rt_block *first;
    struct rt_block *last;
    struct rt_block *spare;
    size_t spare_count;
    /* Blocks that are being filled, waiting, or being read. */
    size_t in_use;
    bool closed;
};

void rt_queue_init(struct rt_queue *queue, size_t byte_limit);
void rt_queue_free(struct rt_queue *queue);

/* For rt_queue_reserve(). False at the limit. */
bool rt_queue_start_block(struct rt_queue *queue, bool vital);

/*
 * Gives room for a message of at most RT_BLOCK_BYTES, with its size filled in, or NULL at the
 * limit. A vital message may go on to twice the limit.
 */
static inline void *rt_queue_reserve(struct rt_queue *queue, size_t size, bool vital)
{
    size = rt_round_up(size, 8);
    const bool fits = queue->filling && size <= RT_BLOCK_BYTES - queue->filling->used;
    if (!fits && (size > RT_BLOCK_BYTES || !rt_queue_start_block(queue, vital)))
        return NULL;
    void *message = queue->filling->bytes + queue->filling->used;
    queue->filling->used += size;
    queue->newest = message;
    return memcpy(message, &size, sizeof size);
}

/* Makes `newest`, which must exist, longer by a multiple of 8. Gives the new part, or NULL. */
static inline void *rt_queue_extend(struct rt_queue *queue, size_t more)
{
    struct rt_block *block = queue->filling;
    const size_t used = block->used;
    if (more > RT_BLOCK_BYTES - used)
        return NULL;
    const size_t size = (size_t)(block->bytes + used + more - (uint8_t *)queue->newest);
    memcpy(queue->newest, &size, sizeof size);
    block->used = used + more;
    /* The receiver read this memory last, so it is in another core's cache. */
    __builtin_prefetch(block->bytes + RT_MIN(used + RT_QUEUE_PREFETCH_BYTES, RT_BLOCK_BYTES), 1);
    return block->bytes + used;
}

/* Whether the limit is reached, so that only a vital message is sure of room. */
bool rt_queue_is_full(struct rt_queue *queue);

/* Hands over what has been reserved. Unless `now`, it waits in its block while the receiver is
 * busy. */
void rt_queue_send(struct rt_queue *queue, bool now);
/* Sends the rest, and lets the receiver finish. */
void rt_queue_close(struct rt_queue *queue);

/* Gives back `done`, which may be NULL, and waits for the next block. NULL after the last. */
struct rt_block *rt_queue_receive(struct rt_queue *queue, struct rt_block *done);
