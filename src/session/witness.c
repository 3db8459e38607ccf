#include "session/witness.h"

#include "base/macros.h"
#include "base/system.h"
#include "event/features.h"
#include "record/decode.h"
#include "ring/ring.h"

/* Room for 2,000 context switches. It must fit in what the session's own rings leave over. */
#define RING_BYTES 32768

static struct perf_event_attr witness_attr(void)
{
    struct perf_event_attr attr = rt_dummy_attr();
    attr.disabled = 0;
    attr.inherit = attr.task = attr.context_switch = attr.sample_id_all = 1;
    attr.sample_type = PERF_SAMPLE_TID;
    return attr;
}

void rt_witness_add_cpu(struct rt_witness *witness, int cpu)
{
    struct perf_event_attr attr = rt_dummy_attr();
    RT_SCOPED_CLOSE int fd = rt_system_perf_open(&attr, 0, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    struct ringtail_ring *ring;
    if (fd < 0 || rt_vector_reserve(&witness->rings, 1) < 0 ||
        rt_ring_map(fd, RT_MAX(RING_BYTES, rt_system_page_size()), false, &ring, NULL) < 0)
        return;
    witness->rings.items[witness->rings.count++] =
        (struct rt_witness_ring){cpu, rt_take_fd(&fd), ring};
}

void rt_witness_add_thread(struct rt_witness *witness, int tid)
{
    rt_vector_each(ring, &witness->rings) {
        struct perf_event_attr attr = witness_attr();
        int fd =
            rt_system_perf_open(&attr, tid, ring->cpu, ring->owner_fd,
                                PERF_FLAG_FD_CLOEXEC | PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP);
        if (fd < 0 || rt_vector_push(&witness->fds, fd) < 0) {
            rt_close(&fd);
            return;
        }
    }
}

static bool decode(const void *bytes, size_t size, struct rt_sighting *sighting)
{
    const struct perf_event_attr attr = witness_attr();
    struct rt_layout layout;
    struct rt_decoded decoded;
    if (rt_layout_init(&layout, &attr, NULL) < 0 || rt_decode(&layout, bytes, size, &decoded))
        return false;
    const struct ringtail_record *record = &decoded.record;
    *sighting = record->kind == RINGTAIL_RECORD_FORK
                    ? (struct rt_sighting){record->task->parent_tid, record->tid}
                    : (struct rt_sighting){record->tid, 0};
    return sighting->tid > 0;
}

bool rt_witness_next(struct rt_witness *witness, struct rt_sighting *sighting)
{
    rt_vector_each(ring, &witness->rings) {
        const void *bytes;
        for (size_t size; (size = ringtail_ring_peek(ring->ring, &bytes));) {
            bool sighted = decode(bytes, size, sighting);
            ringtail_ring_consume(ring->ring);
            if (sighted)
                return true;
        }
    }
    return false;
}

void rt_witness_free(struct rt_witness *witness)
{
    rt_vector_each(fd, &witness->fds)
        rt_close(fd);
    rt_vector_each(ring, &witness->rings) {
        ringtail_ring_free(ring->ring);
        rt_close(&ring->owner_fd);
    }
    rt_vector_free(&witness->fds);
    rt_vector_free(&witness->rings);
}
