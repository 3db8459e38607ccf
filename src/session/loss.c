/*
 * How many records each event has lost.
 *
 * The kernel's count is exact where it can be read. Before Linux 6.0 there is none, and in the
 * group format it reads as 0 for as long as a thread that inherited the event lives. What is hidden
 * so is the difference between the rings' LOST records and the counts that can be read. A ring
 * reports its loss only ahead of its next record, so after the stop it is prompted with one.
 */
#include <sched.h>
#include <sys/mman.h>

#include "base/system.h"
#include "session/session.h"

/* More than a tracepoint's payload, or a side-band record with the longest path. */
#define UNFORESEEN_BYTES 8448
/* Room for the kernel's highest CPU number. */
#define CPU_SETS (8192 / CPU_SETSIZE)

bool rt_loss_is_hidden(const struct ringtail_session *session, size_t index)
{
    const struct rt_slot *slot = session->slots.items[index];
    const struct perf_event_attr *attr = &slot->spec.attr.fields;
    if (index == RT_TRACKER ? slot->unused : !rt_spec_samples(&slot->spec))
        return false;
    return !(attr->read_format & RT_FORMAT_LOST) ||
           (attr->inherit && (attr->read_format & PERF_FORMAT_GROUP));
}

void rt_loss_note_fill(struct rt_lane *lane)
{
    const struct ringtail_ring *ring = lane->source.ring;
    lane->peak_bytes = RT_MAX(lane->peak_bytes, rt_ring_head(&ring->memory) - lane->noted_tail);
    lane->noted_tail = ring->tail;
}

void rt_loss_note_stop(struct ringtail_session *session)
{
    bool hidden = false;
    for (size_t i = 0; i < session->slots.count; i++)
        hidden |= rt_loss_is_hidden(session, i);
    if (!hidden || (session->options.flags & RINGTAIL_OPEN_OVERWRITE))
        return;
    const size_t largest = rt_slots_sample_size(session) + UNFORESEEN_BYTES;
    rt_vector_each(lane, &session->lanes) {
        rt_loss_note_fill(*lane);
        (*lane)->needs_prompt = (*lane)->peak_bytes + largest > session->options.ring_bytes;
    }
}

/* Has the calling thread, which is on the lane's CPU, cause one mapping record in its ring. */
static void write_prompt(struct rt_lane *lane)
{
    union rt_attr attr = lane->session->slots.items[RT_TRACKER]->spec.attr;
    struct perf_event_attr *fields = &attr.fields;
    fields->disabled = fields->enable_on_exec = fields->inherit = fields->inherit_thread = 0;
    fields->context_switch = fields->namespaces = fields->cgroup = fields->build_id = 0;
    fields->read_format = 0;
    fields->mmap_data = 1;
    RT_SCOPED_CLOSE int fd =
        rt_system_perf_open(fields, 0, lane->cpu, lane->owner_fd,
                            PERF_FLAG_FD_CLOEXEC | PERF_FLAG_FD_OUTPUT | PERF_FLAG_FD_NO_GROUP);
    if (fd < 0 || rt_system_perf_ioctl(fd, PERF_EVENT_IOC_ID, (unsigned long)&lane->prompt_id) < 0)
        return;
    void *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page != MAP_FAILED)
        munmap(page, 1);
}

/* Only code that runs on a CPU can write to its ring. One that the caller keeps off is left be. */
static void prompt_on_cpu(struct rt_lane *lane)
{
    cpu_set_t allowed[CPU_SETS];
    cpu_set_t only[CPU_SETS];
    if (sched_getaffinity(0, sizeof allowed, allowed) < 0 ||
        !CPU_ISSET_S(lane->cpu, sizeof allowed, allowed))
        return;
    CPU_ZERO_S(sizeof only, only);
    CPU_SET_S(lane->cpu, sizeof only, only);
    if (sched_setaffinity(0, sizeof only, only) < 0)
        return;
    write_prompt(lane);
    sched_setaffinity(0, sizeof allowed, allowed);
}

bool rt_loss_prompt(struct rt_lane *lane)
{
    const struct ringtail_ring *ring = lane->source.ring;
    if (!lane->needs_prompt || rt_ring_head(&ring->memory) != ring->tail)
        return false;
    prompt_on_cpu(lane);
    /* Release: whoever sees this sees the record too, and does not think the session finished. */
    __atomic_store_n(&lane->needs_prompt, false, __ATOMIC_RELEASE);
    return true;
}

/* Without a better guide, events share a hidden loss as they share the records that arrived. */
static uint64_t weight_of(const struct ringtail_session *session, size_t slot)
{
    if (!rt_loss_is_hidden(session, slot))
        return 0;
    uint64_t records = slot != RT_TRACKER;
    rt_vector_each(lane, &session->lanes)
        records += (*lane)->tallies.items[slot].records;
    return records;
}

static int read_count(struct ringtail_session *session, size_t slot, uint64_t *lost)
{
    struct rt_totals totals = {0};
    if (session->slots.items[slot]->layout.read_format & RT_FORMAT_LOST)
        RT_TRY(rt_handles_total(session, slot, &totals));
    *lost = totals.lost;
    return 0;
}

int rt_loss_update(struct ringtail_session *session)
{
    uint64_t hidden = 0;
    uint64_t weights = 0;
    rt_vector_each(lane, &session->lanes)
        hidden += (*lane)->lost_by_records;
    for (size_t i = 0; i < session->slots.count; i++) {
        RT_TRY(read_count(session, i, &session->slots.items[i]->lost));
        hidden = rt_subtract_or_zero(hidden, session->slots.items[i]->lost);
        weights += weight_of(session, i);
    }
    for (size_t i = 0; i < session->slots.count && weights; i++) {
        uint64_t weight = weight_of(session, i);
        uint64_t share =
            weight == weights ? hidden : (uint64_t)((double)weight / weights * (double)hidden);
        session->slots.items[i]->lost += share;
        hidden -= share;
        weights -= weight;
    }
    return 0;
}
