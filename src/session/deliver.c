/* From a session's rings to the caller's callbacks, and the caller's own records into the stream.
 */
#include <limits.h>
#include <sys/epoll.h>
#include <sys/syscall.h>

#include "base/system.h"
#include "session/describe.h"
#include "session/session.h"

/* One read: where its records go, and how it went. */
struct reading {
    ringtail_record_callback *callback;
    void *context;
    struct ringtail_error *error;
    size_t delivered;
    /* In time order, a newcomer's first record is put back until its description has gone. */
    bool merged;
    bool put_back;
};

/* The two clocks are software events too, but each has a timer of its own. */
static bool is_software_occurrence(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && !rt_is_clock(attr->type, attr->config);
}

/* Gives 0 for a copy of a record that is delivered under another id. */
static int admit(struct rt_lane *lane, size_t index, struct rt_decoded *decoded)
{
    struct ringtail_session *session = lane->session;
    const struct ringtail_record *record = &decoded->record;
    const struct rt_spec *spec = &session->slots.items[index]->spec;
    bool per_thread = rt_session_follows_tasks(session) && !spec->cpu_wide;
    bool has_values = record->kind == RINGTAIL_RECORD_SAMPLE && record->sample->values;
    bool is_task = record->kind == RINGTAIL_RECORD_FORK || record->kind == RINGTAIL_RECORD_EXIT;
    /* Where the tid does not tell whose event wrote a sample, another id is no sign of a copy. */
    bool may_be_copy = session->may_duplicate && !spec->fires_for_others;
    if (!has_values && !(per_thread && (is_task || may_be_copy)))
        return 1;
    const struct rt_stream_key key = {
        .tid = per_thread ? decoded->author : -1,
        .cpu = lane->cpu,
        .slot = index,
        .copies_share_ids = per_thread && may_be_copy && is_software_occurrence(&spec->attr.fields),
    };
    int admitted = rt_streams_admit(&session->streams, key, record, &lane->deltas);
    if (admitted > 0 && has_values)
        decoded->values.deltas = lane->deltas.items;
    return admitted;
}

static void note_gap(struct ringtail_session *session, uint64_t time)
{
    uint64_t none = 0;
    __atomic_compare_exchange_n(&session->gap_time, &none, RT_MAX(time, 1), false, __ATOMIC_RELAXED,
                                __ATOMIC_RELAXED);
}

/* Counts a kernel record. Gives 1 if the caller gets it, and 0 if not. */
static int account(struct rt_lane *lane, size_t index, struct rt_decoded *decoded)
{
    struct ringtail_record *record = &decoded->record;
    struct rt_tally *tally = &lane->tallies.items[index];
    record->event = (int32_t)index - 1;
    switch (record->kind) {
    case RINGTAIL_RECORD_LOST:
        /* The gap is the ring's, whichever event came to write the next record. */
        record->event = RINGTAIL_NO_EVENT;
        lane->lost_by_records += record->lost->count;
        note_gap(lane->session, record->time);
        return 1;
    case RINGTAIL_RECORD_LOST_SAMPLES:
        tally->lost_by_hardware += record->lost->count;
        return 1;
    case RINGTAIL_RECORD_THROTTLE:
        tally->throttles++;
        return 1;
    case RINGTAIL_RECORD_UNTHROTTLE:
        return 1;
    default:
        break;
    }
    if (record->id == lane->prompt_id)
        return 0;
    tally->records++;
    int admitted = admit(lane, index, decoded);
    uint64_t period = record->kind == RINGTAIL_RECORD_SAMPLE ? record->sample->period : 0;
    if (admitted == 0) {
        tally->duplicates++;
        tally->duplicate_periods += period;
    } else if (admitted > 0 && record->kind == RINGTAIL_RECORD_SAMPLE) {
        tally->samples++;
        tally->sampled += period;
    } else if (admitted > 0 && index == RT_TRACKER &&
               (record->kind == RINGTAIL_RECORD_FORK || record->kind == RINGTAIL_RECORD_EXIT)) {
        return !!(lane->session->side_band & RINGTAIL_SIDE_BAND_TASKS);
    }
    return admitted;
}

/* Gives what the callback returned, or 0 if the record is not for the caller. */
static int deliver(struct rt_lane *lane, const struct rt_merged *merged, struct reading *reading)
{
    const struct ringtail_session *session = lane->session;
    struct ringtail_record *record = &lane->decoded.record;
    const struct rt_slot *slot = NULL;
    long index = -1;
    if (lane->cpu != RINGTAIL_NO_CPU) {
        struct perf_event_header header;
        memcpy(&header, merged->bytes, sizeof header);
        index = rt_lane_slot_of(lane, &header, merged->bytes);
        if (index < 0) {
            lane->unknown++;
            return 0;
        }
        slot = session->slots.items[index];
    }
    if (rt_decode(slot ? &slot->layout : &session->user_layout, merged->bytes, merged->size,
                  &lane->decoded)) {
        lane->malformed++;
        return 0;
    }
    record->cpu = lane->cpu;
    record->time = merged->time;
    record->late = merged->late;
    record->synthetic = lane == session->synthetic;
    if (slot && rt_members_are_tracked(session) && !slot->spec.cpu_wide) {
        int first = rt_members_notice(lane->session, record);
        RT_TRY_MEMORY(reading->error, first);
        reading->put_back = first && reading->merged;
        if (reading->put_back)
            return 0;
    }
    int wanted = slot ? account(lane, (size_t)index, &lane->decoded) : 1;
    if (wanted <= 0)
        return wanted < 0 ? rt_fail_memory(reading->error) : 0;

    lane->delivered++;
    lane->late += record->late;
    reading->delivered++;
    bool own = record->event != RINGTAIL_NO_EVENT && slot && slot->callback;
    ringtail_record_callback *callback = own ? slot->callback : reading->callback;
    int result = callback ? callback(record, own ? slot->context : reading->context) : 0;
    if (result < 0)
        rt_error_set(reading->error, result, "a record's callback failed: %s", rt_strerror(result));
    return result;
}

static int queue_descriptions(struct ringtail_session *session)
{
    rt_bytes *waiting = &session->descriptions;
    struct ringtail_ring *ring = session->synthetic->source.ring;
    RT_TRY(rt_members_describe_newcomers(session));
    if (waiting->count == 0)
        return 0;
    RT_TRY(rt_ring_reserve(ring, waiting->count));
    rt_ring_append(ring, waiting->items, waiting->count);
    rt_vector_free(waiting);
    return 0;
}

static uint64_t horizon_of(const struct ringtail_session *session)
{
    if (session->phase == RT_PHASE_STOPPED || (session->options.flags & RINGTAIL_OPEN_OVERWRITE))
        return UINT64_MAX;
    return rt_subtract_or_zero(ringtail_session_now(session), session->options.order_margin_ns);
}

/* With all of it inlined, as the calls would be a good part of a small record's cost. */
__attribute__((flatten)) static int merge_rings(struct ringtail_session *session,
                                                struct reading *reading)
{
    bool gap;
    reading->merged = true;
    do {
        RT_TRY_MEMORY(reading->error, rt_upkeep_repair_gap(session));
        RT_TRY_MEMORY(reading->error, queue_descriptions(session));
        RT_TRY_MEMORY(reading->error, rt_merge_scan(&session->merge, horizon_of(session)));
        gap = reading->put_back = false;
        /* At a gap, the fresh description goes before the records that follow it. */
        for (struct rt_merged merged; !gap && rt_merge_peek(&session->merge, &merged);) {
            struct rt_lane *lane = merged.source->context;
            int result = deliver(lane, &merged, reading);
            if (reading->put_back)
                break;
            rt_merge_consume(&session->merge);
            if (result != 0) {
                rt_session_wake(session);
                return result;
            }
            gap =
                lane->decoded.record.kind == RINGTAIL_RECORD_LOST && rt_upkeep_gap_is_due(session);
        }
    } while (gap || reading->put_back);
    /* Records that have used up their wake-up and are held back must not wait for a whole tick. */
    if (session->options.wakeup_bytes &&
        rt_merge_held_bytes(&session->merge) >= session->options.wakeup_bytes)
        rt_session_tick_in(session, session->options.order_margin_ns);
    return 0;
}

static int read_merged(struct ringtail_session *session, struct reading *reading)
{
    for (;;) {
        rt_vector_each(lane, &session->lanes)
            rt_loss_note_fill(*lane);
        int result = merge_rings(session, reading);
        rt_vector_each(source, &session->merge.sources)
            rt_source_settle(*source);
        bool prompted = false;
        rt_vector_each(lane, &session->lanes) {
            rt_loss_note_fill(*lane);
            prompted |= result == 0 && rt_loss_prompt(*lane);
        }
        if (!prompted)
            return result;
    }
}

static int read_lane(struct rt_lane *lane, struct reading *reading)
{
    struct rt_source *source = &lane->source;
    RT_TRY_MEMORY(reading->error, rt_source_scan(source, false));
    for (const struct rt_indexed *entry; (entry = rt_source_peek(source));) {
        const struct rt_merged merged = {
            .bytes = rt_ring_record(source->ring, entry->position, entry->size),
            .size = entry->size,
            .time = entry->time,
        };
        int result = deliver(lane, &merged, reading);
        rt_source_consume(source);
        if (result != 0) {
            rt_source_settle(source);
            return result;
        }
    }
    return 0;
}

static int read_cpu_lane(struct rt_lane *lane, struct reading *reading)
{
    int result;
    do {
        rt_loss_note_fill(lane);
        result = read_lane(lane, reading);
        rt_loss_note_fill(lane);
    } while (result == 0 && rt_loss_prompt(lane));
    return result;
}

static int read_user_lanes(struct ringtail_session *session, struct reading *reading)
{
    RT_TRY_MEMORY(reading->error, rt_upkeep_repair_gap(session));
    RT_TRY_MEMORY(reading->error, queue_descriptions(session));
    int result = read_lane(session->synthetic, reading);
    return result != 0 ? result : read_lane(session->written, reading);
}

/* Gives 1 if something other than a ring wants attention. */
static int wait_for_work(struct ringtail_session *session, int timeout_ms)
{
    struct epoll_event events[64];
    bool stopped = session->phase == RT_PHASE_STOPPED;
    int count = epoll_wait(session->epoll_fd, events, RT_COUNT(events), stopped ? 0 : timeout_ms);
    if (count < 0)
        return errno == EINTR ? 0 : rt_errno();
    for (int i = 0; i < count; i++)
        if (events[i].data.u32)
            return 1;
    return count == RT_COUNT(events);
}

/* Waking costs more than the work, so a reader that is awake takes the next tick early. */
static bool takes_tick_early(struct ringtail_session *session)
{
    if (rt_system_now(CLOCK_MONOTONIC) - session->last_upkeep < session->options.tick_ns / 2)
        return false;
    rt_session_tick_in(session, session->options.tick_ns);
    return true;
}

static int outcome(int result, const struct reading *reading)
{
    return result < 0 ? result : (int)RT_MIN(reading->delivered, INT_MAX);
}

static int read_exclusively(struct ringtail_session *session,
                            int (*read)(struct ringtail_session *, struct reading *),
                            struct reading *reading)
{
    session->reading = true;
    int result = read(session, reading);
    session->reading = false;
    if (session->snapshot_due) {
        RT_LOCKED(session);
        int code = rt_session_snapshot(session);
        if (code < 0)
            return rt_fail(reading->error, code, "cannot read the rings: %s", rt_strerror(code));
    }
    return outcome(result, reading);
}

static int check_not_reading(const struct ringtail_session *session, struct ringtail_error *error)
{
    if (session->reading)
        return rt_fail(error, -EBUSY, "a callback cannot read the session that called it");
    return 0;
}

int ringtail_session_poll(struct ringtail_session *session, int timeout_ms,
                          ringtail_record_callback *callback, void *context,
                          struct ringtail_error *error)
{
    RT_TRY(check_not_reading(session, error));
    int control = wait_for_work(session, timeout_ms);
    if (control < 0)
        return rt_fail(error, control, "cannot wait for records: %s", rt_strerror(control));
    if (control || takes_tick_early(session))
        RT_TRY(rt_upkeep(session, error));
    return read_exclusively(session, read_merged, &(struct reading){callback, context, error, 0});
}

int ringtail_session_drain(struct ringtail_session *session, int cpu,
                           ringtail_record_callback *callback, void *context,
                           struct ringtail_error *error)
{
    struct reading reading = {callback, context, error, 0};
    if (cpu == RINGTAIL_NO_CPU) {
        RT_TRY(check_not_reading(session, error));
        RT_TRY(rt_upkeep(session, error));
        return read_exclusively(session, read_user_lanes, &reading);
    }
    pthread_rwlock_rdlock(&session->lock);
    struct rt_lane *lane = rt_lanes_find(session, cpu);
    int result = lane ? read_cpu_lane(lane, &reading)
                      : rt_fail(error, -ENODEV, "the session has no ring on CPU %d", cpu);
    pthread_rwlock_unlock(&session->lock);
    return outcome(result, &reading);
}

bool ringtail_session_finished(const struct ringtail_session *session)
{
    if (session->phase != RT_PHASE_STOPPED || session->descriptions.count ||
        session->snapshot_due || __atomic_load_n(&session->members.any_waiting, __ATOMIC_RELAXED))
        return false;
    rt_vector_each(lane, &session->lanes)
        if (__atomic_load_n(&(*lane)->needs_prompt, __ATOMIC_ACQUIRE))
            return false;
    rt_vector_each(source, &session->merge.sources) {
        const struct rt_ring_memory *memory = &(*source)->ring->memory;
        if (rt_ring_head(memory) != __atomic_load_n(&memory->control->data_tail, __ATOMIC_ACQUIRE))
            return false;
    }
    return true;
}

int ringtail_session_write(struct ringtail_session *session, uint32_t type, uint16_t misc,
                           const void *payload, size_t size)
{
    if (type == 0 || type == PERF_RECORD_SAMPLE ||
        (type >= RT_RECORD_FIRST_TOOL_TYPE && type < RINGTAIL_FIRST_USER_TYPE))
        return -EINVAL;
    if (__atomic_load_n(&session->phase, __ATOMIC_RELAXED) == RT_PHASE_STOPPED)
        return -EPIPE;
    struct ringtail_ring *ring = session->written->source.ring;
    const struct rt_ring_memory *memory = &ring->memory;
    const struct rt_trailer trailer = {getpid(), (int32_t)syscall(SYS_gettid),
                                       ringtail_session_now(session)};
    /* As the kernel does, wake the reader each time the head passes another mark. */
    uint64_t mark = memory->size / 4;
    if (session->options.wakeup_bytes)
        mark = RT_MIN(mark, session->options.wakeup_bytes);
    uint64_t before = rt_ring_head(memory);
    int result = rt_ring_write(ring, type, misc, payload, size, &trailer, sizeof trailer);
    if (before / mark != rt_ring_head(memory) / mark)
        rt_session_wake(session);
    return result;
}
