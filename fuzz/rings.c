/* A ring with any bytes and any head: read directly, as a flight recorder, and through the merge.
 */
#include "base/system.h"
#include "fuzz.h"
#include "session/merge.h"
#include "support/seeds.h"

/* Small, so that records wrap, and on the heap, where the sanitizer sees its ends. */
#define RING_BYTES 512

enum mode {
    DIRECT,
    OVERWRITE,
    MERGED,
    MODE_COUNT
};

int accept_ioctl(int fd, unsigned long request,
                 unsigned long argument) __asm__("__wrap_rt_system_perf_ioctl");

int accept_ioctl(int fd, unsigned long request, unsigned long argument)
{
    (void)fd, (void)request, (void)argument;
    return 0;
}

static struct rt_ring_memory make_memory(uint64_t position)
{
    struct rt_ring_memory memory = {.control = calloc(1, sizeof *memory.control),
                                    .data = calloc(1, RING_BYTES),
                                    .size = RING_BYTES};
    fuzz_require(memory.control && memory.data);
    memory.control->data_head = memory.control->data_tail = position;
    return memory;
}

static struct ringtail_ring make_ring(uint64_t position)
{
    return (struct ringtail_ring){.memory = make_memory(position),
                                  .tail = position,
                                  .joined = malloc(RING_BYTES),
                                  .backward = make_memory(position),
                                  .backward_head = position};
}

static void free_ring(struct ringtail_ring *ring)
{
    free(ring->memory.control);
    free(ring->memory.data);
    free(ring->backward.control);
    free(ring->backward.data);
    free(ring->joined);
}

static void check_record(const void *bytes, size_t size)
{
    fuzz_require(size >= sizeof(struct perf_event_header) && size % 8 == 0 && size <= RING_BYTES);
    fuzz_touch(bytes, size);
}

static void drain(struct ringtail_ring *ring)
{
    const void *bytes;
    for (size_t size; (size = ringtail_ring_peek(ring, &bytes)); ringtail_ring_consume(ring))
        check_record(bytes, size);
    fuzz_require(ring->memory.control->data_tail == ring->memory.control->data_head);
}

static uint64_t time_of(const struct perf_event_header *header, const void *bytes, void *context)
{
    (void)context;
    struct rt_cursor record = rt_cursor_over(bytes, header->size);
    rt_cursor_bytes(&record, sizeof *header);
    return rt_cursor_u8(&record);
}

static void merge_up_to(struct rt_merge *merge, uint64_t horizon)
{
    fuzz_require(rt_merge_scan(merge, horizon) == 0);
    uint64_t newest = 0;
    for (struct rt_merged merged; rt_merge_peek(merge, &merged); rt_merge_consume(merge)) {
        check_record(merged.bytes, merged.size);
        fuzz_require(merged.late || merged.time >= newest);
        newest = RT_MAX(newest, merged.time);
    }
}

static void write_some(struct ringtail_ring *ring, struct rt_cursor *input,
                       const struct ring_seed *seed, bool backward)
{
    const size_t step = seed->step ? RT_MIN(seed->step, RING_BYTES) : RING_BYTES;
    const size_t size = RT_MIN(step, rt_cursor_left(input));
    struct rt_ring_memory *memory = backward ? &ring->backward : &ring->memory;
    const uint64_t head = memory->control->data_head - (backward ? size : 0);
    rt_ring_copy_in(memory, head, rt_cursor_bytes(input, size), size);
    memory->control->data_head = head + (backward ? 0 : size) + (uint64_t)seed->skew;
}

static void read_rings(struct rt_cursor input)
{
    struct ring_seed seed;
    rt_cursor_copy(&input, &seed, sizeof seed);
    /* No kernel writes 2^63 bytes, and the reader takes a position + 1 for non-zero. */
    seed.position = (seed.position >> 2) + (UINT64_C(1) << 32);
    const enum mode mode = seed.mode % MODE_COUNT;
    struct ringtail_ring rings[] = {make_ring(seed.position), make_ring(seed.position)};
    struct rt_source sources[] = {{&rings[0], time_of}, {&rings[1], time_of}};
    RT_SCOPED(rt_merge_free) struct rt_merge merge = {0};
    fuzz_require(rt_merge_add(&merge, &sources[0]) == 0 && rt_merge_add(&merge, &sources[1]) == 0);
    for (uint64_t round = 0; rt_cursor_left(&input); round++) {
        struct ringtail_ring *ring = &rings[round % 2];
        write_some(ring, &input, &seed, mode == OVERWRITE);
        if (mode == OVERWRITE)
            fuzz_require(ringtail_ring_pause(ring) == 0 && ringtail_ring_resume(ring) == 0);
        if (mode == MERGED)
            merge_up_to(&merge, 16 * round);
        else
            drain(ring);
    }
    if (mode == MERGED)
        merge_up_to(&merge, UINT64_MAX);
    for (size_t i = 0; i < RT_COUNT(rings); i++) {
        fuzz_require(!rt_source_peek(&sources[i]));
        rt_source_free(&sources[i]);
        free_ring(&rings[i]);
    }
}

FUZZ_TARGET(read_rings, "rings")
