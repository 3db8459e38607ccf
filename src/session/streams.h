/*
 * What a session remembers of each thread's records. A stream is one event of one thread on one
 * CPU. It keeps the first id seen, because a thread that was attached and also inherited the event
 * reports everything under two; and the last group values, because those only ever grow.
 */
#pragma once

#include <pthread.h>

#include <ringtail/record.h>

#include "base/map.h"
#include "base/vector.h"

typedef RT_VECTOR(uint64_t) rt_deltas;

struct rt_streams {
    /* CPUs may be drained at once, and a thread's exit arrives on only one of them. */
    pthread_mutex_t lock;
    struct rt_map threads;
    size_t sweep_at;
};

struct rt_stream_key {
    /* The thread that made the record, or -1 for a CPU-wide event. */
    int tid;
    int cpu;
    size_t slot;
    /* A copy of a sample may come under the id of the sample itself. */
    bool copies_share_ids;
};

void rt_streams_init(struct rt_streams *streams);
void rt_streams_free(struct rt_streams *streams);

/*
 * Gives 1 if the record is its stream's own, and 0 if it is a copy under another id. For a sample
 * with values, it also fills `deltas`.
 */
int rt_streams_admit(struct rt_streams *streams, struct rt_stream_key key,
                     const struct ringtail_record *record, rt_deltas *deltas);
