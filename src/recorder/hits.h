/*
 * Samples that have only an address, such as a tracepoint's without stacks. They can come by the
 * million a second and are mostly alike, so each is a short entry, and a repeat takes no lookup.
 */
#pragma once

#include <linux/perf_event.h>

#include "recorder/builder.h"
#include "recorder/message.h"

#define RT_RECENT_HITS 256

struct rt_hit {
    uint64_t time;
    uint64_t ip;
    uint64_t period;
    int32_t pid;
    int32_t tid;
    int32_t cpu;
    uint16_t event;
    uint16_t level;
};

/* Hits that follow one another share a message. */
struct rt_hits_message {
    struct rt_message header;
    struct rt_hit hits[];
};

static inline size_t rt_hits_in(const struct rt_hits_message *message)
{
    return (message->header.size - sizeof *message) / sizeof *message->hits;
}

struct rt_recent_hit {
    uint64_t ip;
    uint64_t epoch;
    int32_t tid;
    uint32_t node;
    uint32_t thread;
};

/* All zeros is a new one. */
struct rt_hits {
    /* Any other message may change what an address or a thread is called, and starts an epoch. */
    uint64_t epoch;
    struct rt_recent_hit recent[RT_RECENT_HITS];
};

static inline bool rt_is_hit(const struct ringtail_record *record)
{
    return record->kind == RINGTAIL_RECORD_SAMPLE &&
           !(record->sample->fields &
             (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_READ));
}

/* False if there was no room. */
static inline bool rt_hit_send(struct rt_queue *queue, const struct ringtail_record *record)
{
    struct rt_hit *hit = NULL;
    if (queue->newest && ((struct rt_message *)queue->newest)->kind == RT_MESSAGE_HITS)
        hit = rt_queue_extend(queue, sizeof *hit);
    if (!hit) {
        struct rt_hits_message *message =
            rt_queue_reserve(queue, sizeof *message + sizeof *hit, false);
        if (!message)
            return false;
        message->header.kind = RT_MESSAGE_HITS;
        hit = message->hits;
    }
    *hit = (struct rt_hit){
        .time = record->time,
        .ip = record->sample->ip,
        .period = record->sample->period,
        .pid = record->pid,
        .tid = record->tid,
        .cpu = record->cpu,
        .event = (uint16_t)record->event,
        .level = (uint16_t)record->level,
    };
    return true;
}

/* Fails only for lack of memory. */
int rt_hits_add(struct rt_hits *hits, struct rt_builder *builder,
                const struct rt_hits_message *message);
