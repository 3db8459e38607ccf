#include "perfdata/order.h"

#include "base/error.h"
#include "base/macros.h"

/* Past the first, a record that can be read again stays in the file. The others are hard limits. */
#define BLOCKS_WANTED (((size_t)16 << 20) / RT_PERF_BLOCK_BYTES)
#define BLOCK_LIMIT (((size_t)64 << 20) / RT_PERF_BLOCK_BYTES)
#define WAITING_LIMIT ((size_t)1 << 20)

static bool is_before(const struct rt_perf_waiting *a, const struct rt_perf_waiting *b)
{
    return a->time < b->time || (a->time == b->time && a->sequence < b->sequence);
}

int rt_perf_order_add(struct rt_perf_order *order, const struct rt_perf_raw *raw, uint64_t time)
{
    const struct rt_perf_stream *stream = order->stream;
    RT_TRY(rt_vector_reserve(&order->waiting, 1));
    struct rt_perf_waiting added = {time, order->sequence++, NULL, raw->offset, raw->header.size};
    if (stream->blocks_in_use <= BLOCKS_WANTED || !stream->input->seekable || !raw->offset) {
        added.block = rt_perf_block_hold(raw->block);
        added.offset = (uint64_t)(raw->bytes - raw->block->bytes);
    }
    struct rt_perf_waiting *heap = order->waiting.items;
    size_t at = order->waiting.count++;
    for (; at > 0 && is_before(&added, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = added;
    order->newest = RT_MAX(order->newest, time);
    return 0;
}

void rt_perf_order_end_round(struct rt_perf_order *order)
{
    order->settled = order->newest_in_round;
    order->newest_in_round = order->newest;
}

void rt_perf_order_end(struct rt_perf_order *order)
{
    order->settled = UINT64_MAX;
}

bool rt_perf_order_is_ready(const struct rt_perf_order *order)
{
    return order->waiting.count &&
           (order->waiting.items[0].time <= order->settled ||
            order->waiting.count >= WAITING_LIMIT || order->stream->blocks_in_use > BLOCK_LIMIT);
}

static void remove_oldest(struct rt_perf_order *order)
{
    struct rt_perf_waiting *heap = order->waiting.items;
    const size_t count = --order->waiting.count;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
}

int rt_perf_order_take(struct rt_perf_order *order, uint8_t **bytes, size_t *size)
{
    const struct rt_perf_waiting oldest = order->waiting.items[0];
    remove_oldest(order);
    rt_perf_block_release(order->stream, order->lent);
    order->lent = oldest.block;
    *size = oldest.size;
    if (oldest.block) {
        *bytes = oldest.block->bytes + oldest.offset;
        return 0;
    }
    RT_TRY(rt_vector_reserve(&order->reread, *size));
    *bytes = order->reread.items;
    return rt_input_read(order->stream->input, oldest.offset, *bytes, *size);
}

void rt_perf_order_free(struct rt_perf_order *order)
{
    rt_vector_each(record, &order->waiting)
        rt_perf_block_release(order->stream, record->block);
    rt_perf_block_release(order->stream, RT_TAKE(order->lent));
    rt_vector_free(&order->waiting);
    rt_vector_free(&order->reread);
}
