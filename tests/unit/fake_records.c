/* The fake kernel's side of a ring. */
#include <sys/mman.h>

#include "base/macros.h"
#include "fake_kernel.h"
#include "support/test.h"

static bool has_room(const struct fake_ring *ring, size_t size)
{
    if (ring->paused)
        return false;
    /* A reader that cannot move the tail is not waited for. */
    if (!(ring->protection & PROT_WRITE))
        return true;
    uint64_t tail = __atomic_load_n(&ring->control->data_tail, __ATOMIC_ACQUIRE);
    return ring->control->data_head - tail + size < ring->size;
}

static void append(struct fake_ring *ring, const struct wire *record, bool backward)
{
    uint64_t head = ring->control->data_head;
    uint64_t start = backward ? head - record->size : head;
    for (size_t i = 0; i < record->size; i++)
        ring->data[(start + i) % ring->size] = record->bytes[i];
    __atomic_store_n(&ring->control->data_head, backward ? start : head + record->size,
                     __ATOMIC_RELEASE);
}

static struct identity identity_of(const struct fake_event *event, int tid, uint64_t time)
{
    return (struct identity){TARGET, tid, time, event->id, event->id, event->cpu};
}

/* A pending LOST record goes first, with the id of the record behind it and a slightly later time.
 */
static bool emit_at(struct fake_event *event, const struct wire *record, int tid, uint64_t time)
{
    struct fake_ring *ring = event->output ? &event->output->ring : &event->ring;
    assert_non_null(ring->control);
    struct wire lost;
    lost.size = 0;
    if (ring->unreported) {
        wire_begin(&lost, PERF_RECORD_LOST, 0);
        wire_u64(&lost, event->id);
        wire_u64(&lost, ring->unreported);
        wire_trailer(&lost, &event->attr, identity_of(event, tid, time + 1));
    }
    if (!has_room(ring, lost.size + record->size)) {
        ring->unreported++;
        event->lost++;
        return false;
    }
    ring->unreported = 0;
    append(ring, &lost, event->attr.write_backward);
    append(ring, record, event->attr.write_backward);
    return true;
}

bool fake_emit(struct fake_event *event, const struct wire *record)
{
    return emit_at(event, record, TARGET, fake.now);
}

bool fake_side_band(struct fake_event *event, struct wire *record, int tid, uint64_t time)
{
    wire_trailer(record, &event->attr, identity_of(event, tid, time));
    return emit_at(event, record, tid, time);
}

bool fake_sample(struct fake_event *event, int tid, uint64_t time, uint64_t ip)
{
    struct sample_model sample = {
        .misc = PERF_RECORD_MISC_USER,
        .identity = identity_of(event, tid, time),
        .ip = ip,
        .period = RT_MILLISECOND,
        .raw = {"\0\0\0", 4},
    };
    if (event->attr.sample_type & PERF_SAMPLE_READ)
        sample.counters = fake_counters(event);
    struct wire wire;
    wire_sample(&wire, &event->attr, &sample);
    return emit_at(event, &wire, tid, time);
}

static bool emit_task(struct fake_event *event, uint32_t type, int tid, int parent, uint64_t time)
{
    struct wire wire;
    wire_begin(&wire, type, 0);
    wire_pair(&wire, TARGET, TARGET);
    wire_pair(&wire, tid, parent);
    wire_u64(&wire, time);
    return fake_side_band(event, &wire, type == PERF_RECORD_FORK ? parent : tid, time);
}

bool fake_fork(struct fake_event *event, int parent, int child, uint64_t time)
{
    return emit_task(event, PERF_RECORD_FORK, child, parent, time);
}

bool fake_exit(struct fake_event *event, int tid, uint64_t time)
{
    return emit_task(event, PERF_RECORD_EXIT, tid, 1, time);
}

bool fake_rename(struct fake_event *event, int author, int tid, uint16_t misc, uint64_t time)
{
    struct wire wire;
    wire_begin(&wire, PERF_RECORD_COMM, misc);
    wire_pair(&wire, TARGET, tid);
    wire_name(&wire, "renamed");
    return fake_side_band(event, &wire, author, time);
}
