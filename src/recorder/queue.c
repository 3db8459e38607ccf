#include "recorder/queue.h"

#include "base/macros.h"

/* Enough for the steady state. The blocks of a backlog are freed once it is worked off. */
#define SPARE_LIMIT 32

void rt_queue_init(struct rt_queue *queue, size_t byte_limit)
{
    *queue = (struct rt_queue){
        .block_limit = byte_limit / RT_BLOCK_BYTES,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
}

static void free_blocks(struct rt_block *block)
{
    while (block) {
        struct rt_block *next = block->next;
        free(block);
        block = next;
    }
}

void rt_queue_free(struct rt_queue *queue)
{
    free_blocks(queue->filling);
    free_blocks(queue->first);
    free_blocks(queue->spare);
    pthread_mutex_destroy(&queue->lock);
    pthread_cond_destroy(&queue->changed);
}

/* Gives how many blocks are in use. */
static size_t append(struct rt_queue *queue, bool now)
{
    pthread_mutex_lock(&queue->lock);
    if (now || !queue->first) {
        *(queue->first ? &queue->last->next : &queue->first) = queue->filling;
        queue->last = RT_TAKE(queue->filling);
        queue->newest = NULL;
    }
    const size_t in_use = queue->in_use;
    pthread_mutex_unlock(&queue->lock);
    return in_use;
}

void rt_queue_send(struct rt_queue *queue, bool now)
{
    if (!queue->filling)
        return;
    append(queue, now);
    pthread_cond_signal(&queue->changed);
}

static struct rt_block *take_block(struct rt_queue *queue, bool vital)
{
    pthread_mutex_lock(&queue->lock);
    struct rt_block *block = NULL;
    if (queue->in_use < queue->block_limit * (vital ? 2 : 1)) {
        block = queue->spare ? queue->spare : malloc(sizeof *block);
        if (queue->spare) {
            queue->spare = block->next;
            queue->spare_count--;
        }
        queue->in_use += block != NULL;
    }
    pthread_mutex_unlock(&queue->lock);
    if (block) {
        block->next = NULL;
        block->used = 0;
    }
    return block;
}

bool rt_queue_start_block(struct rt_queue *queue, bool vital)
{
    struct rt_block *block = take_block(queue, vital);
    if (!block)
        return false;
    if (queue->filling && append(queue, true) > queue->batch_blocks)
        pthread_cond_signal(&queue->changed);
    queue->filling = block;
    return true;
}

bool rt_queue_is_full(struct rt_queue *queue)
{
    pthread_mutex_lock(&queue->lock);
    bool full = queue->in_use >= queue->block_limit;
    pthread_mutex_unlock(&queue->lock);
    return full;
}

void rt_queue_close(struct rt_queue *queue)
{
    rt_queue_send(queue, true);
    pthread_mutex_lock(&queue->lock);
    queue->closed = true;
    pthread_mutex_unlock(&queue->lock);
    pthread_cond_signal(&queue->changed);
}

struct rt_block *rt_queue_receive(struct rt_queue *queue, struct rt_block *done)
{
    pthread_mutex_lock(&queue->lock);
    queue->in_use -= done != NULL;
    if (done && queue->spare_count < SPARE_LIMIT) {
        done->next = queue->spare;
        queue->spare = RT_TAKE(done);
        queue->spare_count++;
    }
    while (!queue->first && !queue->closed)
        pthread_cond_wait(&queue->changed, &queue->lock);
    struct rt_block *block = queue->first;
    if (block)
        queue->first = block->next;
    pthread_mutex_unlock(&queue->lock);
    free(done);
    return block;
}
