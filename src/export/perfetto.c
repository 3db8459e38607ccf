#include "export/perfetto.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/caveats.h"
#include "export/facts.h"
#include "export/group.h"
#include "export/perfetto_fields.h"
#include "export/perfetto_stacks.h"
#include "export/ticks.h"

#define SEQUENCE 1

/* A track's uuid is one of these, and below it a pid or a tid. */
enum track_kind {
    OF_NOTES = 1,
    OF_PROCESS,
    OF_THREAD
};

struct writer {
    const struct rt_export *export;
    FILE *file;
    struct rt_protobuf out;
    /* The mark of the open packet. */
    size_t packet;
    struct rt_timeline timeline;
    struct rt_group group;
    struct rt_perfetto_stacks stacks;
    /* Counters are totals so far on each CPU: the selected event's, and then its group's. */
    struct rt_numbering cpus;
    RT_VECTOR(uint64_t) totals;
};

static void writer_free(struct writer *writer)
{
    rt_protobuf_free(&writer->out);
    rt_timeline_free(&writer->timeline);
    rt_group_free(&writer->group);
    rt_perfetto_stacks_free(&writer->stacks);
    rt_numbering_free(&writer->cpus);
    rt_vector_free(&writer->totals);
}

static void begin_packet(struct writer *writer, uint64_t time, unsigned flags)
{
    writer->packet = rt_protobuf_open(&writer->out, TRACE_PACKET);
    rt_protobuf_number(&writer->out, PACKET_TIMESTAMP, time);
    rt_protobuf_number(&writer->out, PACKET_SEQUENCE_ID, SEQUENCE);
    rt_protobuf_number(&writer->out, PACKET_SEQUENCE_FLAGS, flags);
}

/* `mark` is that of its last field, which is still open. */
static int end_packet(struct writer *writer, size_t mark)
{
    rt_protobuf_close(&writer->out, mark);
    rt_protobuf_close(&writer->out, writer->packet);
    return rt_protobuf_flush(&writer->out, writer->file);
}

static int put_defaults(struct writer *writer)
{
    const struct rt_profile *profile = writer->export->profile;
    const struct rt_selection *selection = &writer->export->selection;
    struct rt_protobuf *out = &writer->out;
    begin_packet(writer, writer->timeline.start, SEQUENCE_STATE_CLEARED);
    const size_t defaults = rt_protobuf_open(out, PACKET_DEFAULTS);
    const size_t of_samples = rt_protobuf_open(out, DEFAULTS_PERF_SAMPLE);
    size_t mark = rt_protobuf_open(out, SAMPLE_DEFAULTS_TIMEBASE);
    rt_protobuf_number(out, TIMEBASE_PERIOD,
                       rt_ticks_follow_weight(writer->export)
                           ? rt_ticks_quantum(writer->export)
                           : rt_selection_period(profile, selection));
    rt_protobuf_string(out, TIMEBASE_NAME, rt_selection_name(profile, selection));
    rt_protobuf_close(out, mark);
    rt_vector_each(event, &writer->group.events) {
        mark = rt_protobuf_open(out, SAMPLE_DEFAULTS_FOLLOWERS);
        rt_protobuf_string(out, FOLLOWER_NAME,
                           rt_profile_text(profile, profile->events.items[*event].name));
        rt_protobuf_close(out, mark);
    }
    rt_protobuf_close(out, of_samples);
    return end_packet(writer, defaults);
}

/* Perfetto cannot do without ids, so a thread that has none gets some that no real one has. */
static struct rt_thread_row ids_of(const struct writer *writer, uint32_t thread)
{
    struct rt_thread_row row = writer->export->profile->threads.items[thread];
    if (row.tid < 0 || row.pid < 0)
        row.pid = row.tid = INT32_MAX - (int32_t)(thread % INT32_MAX);
    return row;
}

static uint64_t uuid_of(enum track_kind kind, int32_t id)
{
    return (uint64_t)kind << 32 | (uint32_t)id;
}

static size_t begin_track(struct writer *writer, enum track_kind kind, int32_t id)
{
    begin_packet(writer, writer->timeline.start, SEQUENCE_NEEDS_STATE);
    const size_t mark = rt_protobuf_open(&writer->out, PACKET_TRACK_DESCRIPTOR);
    rt_protobuf_number(&writer->out, TRACK_UUID, uuid_of(kind, id));
    return mark;
}

static int put_task(struct writer *writer, enum track_kind kind, uint32_t thread)
{
    struct rt_protobuf *out = &writer->out;
    const struct rt_thread_row ids = ids_of(writer, thread);
    const bool is_thread = kind == OF_THREAD;
    const size_t track = begin_track(writer, kind, is_thread ? ids.tid : ids.pid);
    const size_t mark = rt_protobuf_open(out, is_thread ? TRACK_THREAD : TRACK_PROCESS);
    rt_protobuf_number(out, TASK_PID, (uint32_t)ids.pid);
    if (is_thread)
        rt_protobuf_number(out, THREAD_TID, (uint32_t)ids.tid);
    rt_protobuf_string(out, is_thread ? THREAD_NAME : PROCESS_NAME,
                       rt_profile_thread_name(writer->export->profile, thread));
    rt_protobuf_close(out, mark);
    return end_packet(writer, track);
}

/* A thread can have only one name, so it gets its last. */
static int put_tasks(struct writer *writer)
{
    const struct rt_profile *profile = writer->export->profile;
    RT_SCOPED(rt_numbering_free) struct rt_numbering seen = {0};
    for (uint32_t thread = (uint32_t)profile->threads.count, number; thread--;) {
        const struct rt_thread_row ids = ids_of(writer, thread);
        const uint32_t namesake = ids.pid == profile->threads.items[thread].pid
                                      ? rt_timeline_namesake(&writer->timeline, profile, thread)
                                      : thread;
        if (rt_numbering_add(&seen, OF_PROCESS, (uint32_t)ids.pid, &number))
            RT_TRY(put_task(writer, OF_PROCESS, namesake));
        if (rt_numbering_add(&seen, OF_THREAD, (uint32_t)ids.tid, &number))
            RT_TRY(put_task(writer, OF_THREAD, thread));
    }
    return seen.failed ? -ENOMEM : 0;
}

static int put_event(struct writer *writer, uint64_t time, uint64_t track, unsigned type,
                     const char *name)
{
    begin_packet(writer, time, SEQUENCE_NEEDS_STATE);
    const size_t mark = rt_protobuf_open(&writer->out, PACKET_TRACK_EVENT);
    rt_protobuf_number(&writer->out, EVENT_TYPE, type);
    rt_protobuf_number(&writer->out, EVENT_TRACK_UUID, track);
    if (name)
        rt_protobuf_string(&writer->out, EVENT_NAME, name);
    return end_packet(writer, mark);
}

static int put_notes(struct writer *writer)
{
    RT_SCOPED(rt_strings_free) struct rt_strings caveats = {0};
    RT_TRY(rt_caveats_list(&caveats, writer->export->profile));
    if (!rt_strings_next(&caveats, NULL))
        return 0;
    const size_t mark = begin_track(writer, OF_NOTES, 0);
    rt_protobuf_string(&writer->out, TRACK_NAME, "Notes on the recording");
    RT_TRY(end_packet(writer, mark));
    for (const char *text = NULL; (text = rt_strings_next(&caveats, text));)
        RT_TRY(put_event(writer, writer->timeline.start, uuid_of(OF_NOTES, 0), TYPE_INSTANT, text));
    return 0;
}

static int put_loss(struct writer *writer, struct rt_gap_row gap)
{
    begin_packet(writer, gap.time, SEQUENCE_NEEDS_STATE);
    const size_t mark = rt_protobuf_open(&writer->out, PACKET_PERF_SAMPLE);
    rt_protobuf_number(&writer->out, SAMPLE_CPU, (uint32_t)RT_MAX(gap.cpu, 0));
    rt_protobuf_number(&writer->out, SAMPLE_KERNEL_RECORDS_LOST, gap.count);
    return end_packet(writer, mark);
}

/* Gaps can miss a loss that the totals have. */
static int put_losses(struct writer *writer)
{
    uint64_t rest = writer->export->profile->latest.lost;
    rt_vector_each(gap, &writer->export->profile->gaps) {
        if (gap->count)
            RT_TRY(put_loss(writer, *gap));
        rest = rt_subtract_or_zero(rest, gap->count);
    }
    return rest ? put_loss(writer, (struct rt_gap_row){writer->timeline.end, rest, 0}) : 0;
}

static int put_wait(struct writer *writer, const struct rt_moment *moment)
{
    const struct rt_profile *profile = writer->export->profile;
    const enum rt_event_role role = rt_role_of(profile, moment->sample);
    if (role != RT_EVENT_BLOCKED && role != RT_EVENT_PREEMPTED)
        return 0;
    const uint64_t track = uuid_of(OF_THREAD, ids_of(writer, moment->sample->thread).tid);
    RT_TRY(put_event(writer, moment->time, track, TYPE_SLICE_BEGIN,
                     rt_state_name(profile, moment->sample)));
    return put_event(writer, moment->time + moment->duration, track, TYPE_SLICE_END, NULL);
}

static int count_tick(struct writer *writer, const struct rt_tick *tick, uint32_t cpu,
                      uint64_t **totals)
{
    const size_t members = writer->group.events.count;
    uint32_t row;
    if (rt_numbering_add(&writer->cpus, cpu, 0, &row))
        for (size_t i = 0; i <= members; i++)
            RT_TRY(writer->cpus.failed ? -ENOMEM : rt_vector_push(&writer->totals, 0));
    *totals = &writer->totals.items[row * (members + 1)];
    (*totals)[0] += tick->weight;
    rt_group_read(&writer->group, writer->export->profile, tick->moment->sample);
    for (size_t i = 0; i < members && tick->first; i++)
        (*totals)[i + 1] += writer->group.values.items[i];
    return 0;
}

static int put_tick(struct writer *writer, const struct rt_tick *tick)
{
    const struct rt_profile *profile = writer->export->profile;
    const struct rt_sample_row *sample = tick->moment->sample;
    const uint32_t cpu = (uint32_t)RT_MAX(sample->cpu, 0);
    uint64_t *totals;
    RT_TRY(count_tick(writer, tick, cpu, &totals));
    if (tick->first)
        RT_TRY(put_wait(writer, tick->moment));
    if (tick->skipped)
        return 0;

    struct rt_protobuf *out = &writer->out;
    const struct rt_thread_row ids = ids_of(writer, sample->thread);
    const bool in_kernel =
        sample->node &&
        rt_location_module(profile, rt_profile_innermost(profile, sample->node))->flags &
            RT_MODULE_IS_KERNEL;
    uint32_t callstack;
    begin_packet(writer, tick->time, SEQUENCE_NEEDS_STATE);
    RT_TRY(rt_perfetto_intern(&writer->stacks, sample, out, &callstack));
    const size_t mark = rt_protobuf_open(out, PACKET_PERF_SAMPLE);
    rt_protobuf_number(out, SAMPLE_CPU, cpu);
    rt_protobuf_number(out, SAMPLE_PID, (uint32_t)ids.pid);
    rt_protobuf_number(out, SAMPLE_TID, (uint32_t)ids.tid);
    rt_protobuf_number(out, SAMPLE_CALLSTACK_IID, callstack);
    rt_protobuf_number(out, SAMPLE_CPU_MODE, in_kernel ? MODE_KERNEL : MODE_USER);
    rt_protobuf_number(out, SAMPLE_TIMEBASE_COUNT, totals[0]);
    for (size_t i = 0; i < writer->group.events.count; i++)
        rt_protobuf_number(out, SAMPLE_FOLLOWER_COUNTS, totals[i + 1]);
    return end_packet(writer, mark);
}

int rt_export_perfetto(const struct rt_export *export, FILE *file)
{
    const struct rt_profile *profile = export->profile;
    RT_SCOPED(writer_free)
    struct writer writer = {
        .export = export,
        .file = file,
        .stacks.calls = {.profile = profile, .by_location = true},
    };
    RT_SCOPED_VECTOR rt_ticks ticks = {0};
    RT_TRY(rt_group_init(&writer.group, profile, &export->selection));
    RT_TRY(rt_timeline_build(&writer.timeline, profile, &export->selection));
    RT_TRY(rt_ticks_build(&ticks, &writer.timeline, export));
    RT_TRY(put_defaults(&writer));
    RT_TRY(put_tasks(&writer));
    RT_TRY(put_notes(&writer));
    for (size_t i = 0; i < ticks.count && !ferror(file); i++)
        RT_TRY(put_tick(&writer, &ticks.items[i]));
    return put_losses(&writer);
}
