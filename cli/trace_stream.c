#include "trace_stream.h"

#include "base/error.h"
#include "base/macros.h"
#include "recorder/message.h"

/* Loss belongs to no thread, whichever wrote the next record. Our own is marked as synthetic. */
static bool send_loss(struct trace_stream *stream, struct ringtail_record record, uint64_t count)
{
    record.pid = record.tid = -1;
    record.lost = &(struct ringtail_lost){.count = count};
    return count == 0 || rt_message_send_record(stream->queue, &record);
}

static struct ringtail_record gap_now(const struct trace_stream *stream, bool ours)
{
    return (struct ringtail_record){.kind = RINGTAIL_RECORD_LOST,
                                    .event = RINGTAIL_NO_EVENT,
                                    .cpu = RINGTAIL_NO_CPU,
                                    .time = stream->time,
                                    .synthetic = ours};
}

/* A gap lasts until the printer has made room for samples, so that it is one record, not many. */
static bool end_gap(struct trace_stream *stream, bool last)
{
    if (stream->dropped == stream->dropped_told)
        return true;
    if ((!last && rt_queue_is_full(stream->queue)) ||
        !send_loss(stream, gap_now(stream, true), stream->dropped - stream->dropped_told))
        return false;
    stream->dropped_told = stream->dropped;
    return true;
}

static int enqueue(const struct ringtail_record *record, void *context)
{
    struct trace_stream *stream = context;
    const bool is_sample = record->kind == RINGTAIL_RECORD_SAMPLE;
    const bool has_room = end_gap(stream, false);
    stream->time = RT_MAX(stream->time, record->time);
    if (record->kind == RINGTAIL_RECORD_LOST || record->kind == RINGTAIL_RECORD_LOST_SAMPLES)
        stream->lost_told += send_loss(stream, *record, record->lost->count) * record->lost->count;
    else if ((has_room || !is_sample) && rt_message_send_record(stream->queue, record))
        stream->samples_queued += is_sample;
    else
        stream->dropped++;
    return 0;
}

int trace_stream_poll(struct trace_stream *stream, int timeout_ms, struct ringtail_error *error)
{
    RT_TRY(ringtail_session_poll(stream->session, timeout_ms, enqueue, stream, error));
    end_gap(stream, false);
    rt_queue_send(stream->queue, false);
    return 0;
}

int trace_stream_finish(struct trace_stream *stream, struct ringtail_error *error)
{
    int result = ringtail_session_stop(stream->session);
    if (result < 0)
        return rt_fail(error, result, "cannot stop the events: %s", rt_strerror(result));
    while (!ringtail_session_finished(stream->session))
        RT_TRY(trace_stream_poll(stream, 0, error));
    struct ringtail_session_stats stats = {.size = sizeof stats};
    result = ringtail_session_stats(stream->session, &stats);
    if (result < 0)
        return rt_fail(error, result, "cannot read what was lost: %s", rt_strerror(result));
    /* If even these find no room, the summary still has the totals. */
    end_gap(stream, true);
    send_loss(stream, gap_now(stream, false), rt_subtract_or_zero(stats.lost, stream->lost_told));
    rt_queue_send(stream->queue, true);
    return 0;
}
