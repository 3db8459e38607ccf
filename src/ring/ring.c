/* A ring's memory: sizing, mapping and releasing it. */
#include "ring/ring.h"

#include <inttypes.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "base/system.h"

int rt_ring_round_size(uint64_t bytes, uint64_t *size, struct ringtail_error *error)
{
    /* The kernel counts a ring's pages in an int. */
    const uint64_t largest = (uint64_t)rt_system_page_size() << 30;
    if (bytes > largest)
        return rt_fail(error, -EOVERFLOW,
                       "a ring of %" PRIu64 " bytes is more than the largest, %" PRIu64, bytes,
                       largest);
    for (*size = rt_system_page_size(); *size < bytes;)
        *size *= 2;
    return 0;
}

static void memory_free(struct rt_ring_memory *memory)
{
    if (memory->control)
        munmap(memory->control, memory->mapped_size);
}

static void memory_init(struct rt_ring_memory *memory, void *mapping, uint64_t size)
{
    size_t page = rt_system_page_size();
    *memory = (struct rt_ring_memory){mapping, page + size, (uint8_t *)mapping + page, size};
}

static int memory_create(struct rt_ring_memory *memory, uint64_t size)
{
    size_t page = rt_system_page_size();
    void *mapping =
        mmap(NULL, page + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return -ENOMEM;
    memory_init(memory, mapping, size);
    memory->control->data_offset = page;
    memory->control->data_size = size;
    return 0;
}

static int memory_map(struct rt_ring_memory *memory, int fd, uint64_t size, int protection,
                      struct ringtail_error *error)
{
    size_t page = rt_system_page_size();
    void *mapping;
    int result = rt_system_perf_map(fd, page + size, protection, &mapping);
    if (result < 0)
        return rt_fail(error, result, "cannot map a ring of %" PRIu64 " KiB: %s", size / 1024,
                       rt_strerror(result));
    memory_init(memory, mapping, size);
    uint64_t offset = memory->control->data_offset;
    uint64_t real_size = memory->control->data_size;
    if (offset != page || real_size != size)
        return rt_fail(error, -EPROTO,
                       "the kernel placed %" PRIu64 " bytes of ring data at offset %" PRIu64
                       ", not %" PRIu64 " at %zu",
                       real_size, offset, size, page);
    return 0;
}

static void ring_guard(struct ringtail_ring **ring)
{
    ringtail_ring_free(*ring);
}

static struct ringtail_ring *ring_allocate(int fd)
{
    struct ringtail_ring *ring = malloc(sizeof *ring + RT_LARGEST_RECORD);
    if (ring)
        *ring = (struct ringtail_ring){.fd = fd, .joined = (uint8_t *)(ring + 1)};
    return ring;
}

int ringtail_ring_create(size_t bytes, struct ringtail_ring **ring, struct ringtail_error *error)
{
    *ring = NULL;
    uint64_t size;
    RT_TRY(rt_ring_round_size(bytes ? bytes : RT_DEFAULT_RING_PAGES * rt_system_page_size(), &size,
                              error));
    RT_SCOPED(ring_guard) struct ringtail_ring *made = ring_allocate(-1);
    if (!made || memory_create(&made->memory, size) < 0)
        return rt_fail_memory(error);
    *ring = RT_TAKE(made);
    return 0;
}

int rt_ring_map(int fd, uint64_t size, bool overwrite, struct ringtail_ring **ring,
                struct ringtail_error *error)
{
    *ring = NULL;
    RT_SCOPED(ring_guard) struct ringtail_ring *made = ring_allocate(fd);
    if (!made)
        return rt_fail_memory(error);
    if (overwrite) {
        /* A mapping that cannot write the tail tells the kernel not to wait for the reader. */
        RT_TRY(memory_map(&made->backward, fd, size, PROT_READ, error));
        RT_TRY_MEMORY(error, memory_create(&made->memory, size));
    } else {
        RT_TRY(memory_map(&made->memory, fd, size, PROT_READ | PROT_WRITE, error));
        made->tail = made->memory.control->data_tail;
    }
    *ring = RT_TAKE(made);
    return 0;
}

void ringtail_ring_free(struct ringtail_ring *ring)
{
    if (!ring)
        return;
    memory_free(&ring->memory);
    memory_free(&ring->backward);
    free(ring);
}

int rt_ring_reserve(struct ringtail_ring *ring, uint64_t more)
{
    uint64_t head = rt_ring_head(&ring->memory);
    uint64_t used = head - ring->tail;
    if (used + more <= ring->memory.size)
        return 0;
    uint64_t size;
    struct rt_ring_memory larger;
    RT_TRY(rt_ring_round_size(used + more, &size, NULL));
    RT_TRY(memory_create(&larger, size));
    /* Records keep their positions, so an index of them stays good. */
    for (uint64_t at = ring->tail; at != head; at += sizeof(uint64_t))
        rt_ring_copy_out(&ring->memory, at, larger.data + (at & (size - 1)), sizeof(uint64_t));
    larger.control->data_head = head;
    larger.control->data_tail = ring->tail;
    memory_free(&ring->memory);
    ring->memory = larger;
    return 0;
}

void rt_ring_copy_out(const struct rt_ring_memory *memory, uint64_t position, void *to, size_t size)
{
    size_t offset = position & (memory->size - 1);
    size_t first = RT_MIN(size, memory->size - offset);
    memcpy(to, memory->data + offset, first);
    memcpy((uint8_t *)to + first, memory->data, size - first);
}

void rt_ring_copy_in(struct rt_ring_memory *memory, uint64_t position, const void *from,
                     size_t size)
{
    if (size == 0)
        return;
    size_t offset = position & (memory->size - 1);
    size_t first = RT_MIN(size, memory->size - offset);
    memcpy(memory->data + offset, from, first);
    memcpy(memory->data, (const uint8_t *)from + first, size - first);
}

int ringtail_ring_stats(const struct ringtail_ring *ring, struct ringtail_ring_stats *stats)
{
    struct ringtail_ring_stats result = {
        .bytes = ring->memory.size,
        .malformed = ring->malformed,
        .dropped = __atomic_load_n(&ring->dropped, __ATOMIC_RELAXED),
    };
    return rt_result_export(stats, &result, dropped);
}
