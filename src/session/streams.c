#include "session/streams.h"

#include "base/error.h"
#include "base/macros.h"

/* A thread's exit is reported once per id, at nearly the same time. Later, the tid is another's. */
#define EXIT_ECHO (10 * RT_MILLISECOND)
/* How far a CPU that is drained on its own may lag behind the one that saw the exit. */
#define EXIT_MEMORY (10 * RT_SECOND)

struct stream {
    int cpu;
    size_t slot;
    uint64_t id;
    /* Of the last sample, and whether one with both of these has been admitted. */
    uint64_t last_id;
    uint64_t last_time;
    bool last_admitted;
    RT_VECTOR(uint64_t) values;
};

struct thread {
    /* 0 while it lives. */
    uint64_t exit_time;
    RT_VECTOR(struct stream) streams;
};

static void forget(struct rt_streams *streams, int64_t key)
{
    struct thread *thread = rt_map_get_pointer(&streams->threads, (uint64_t)key, 0);
    if (!thread)
        return;
    rt_map_remove(&streams->threads, (uint64_t)key, 0);
    rt_vector_each(stream, &thread->streams)
        rt_vector_free(&stream->values);
    rt_vector_free(&thread->streams);
    free(thread);
}

/* Forgets the threads that exited before `time`, or all of them for UINT64_MAX. */
static void sweep(struct rt_streams *streams, uint64_t time)
{
    struct rt_map *threads = &streams->threads;
    for (size_t i = 0; i < threads->capacity;) {
        const struct rt_map_entry *entry = &threads->entries[i];
        const struct thread *thread = (const void *)(uintptr_t)entry->value;
        /* Removing an entry may move a later one into its slot. */
        if (thread && (time == UINT64_MAX || (thread->exit_time && thread->exit_time < time)))
            forget(streams, (int64_t)entry->a);
        else
            i++;
    }
    streams->sweep_at = 2 * threads->count + 1024;
}

void rt_streams_init(struct rt_streams *streams)
{
    *streams = (struct rt_streams){.lock = PTHREAD_MUTEX_INITIALIZER};
}

void rt_streams_free(struct rt_streams *streams)
{
    sweep(streams, UINT64_MAX);
    rt_map_free(&streams->threads);
    pthread_mutex_destroy(&streams->lock);
}

static bool belongs_to_successor(const struct thread *thread, const struct ringtail_record *record)
{
    /* A thread that calls exec takes the tid of the main thread, which it has just ended. */
    bool exec = record->kind == RINGTAIL_RECORD_NAME && record->name->exec;
    return thread->exit_time && record->time > thread->exit_time + (exec ? 0 : EXIT_ECHO);
}

static struct thread *find_thread(struct rt_streams *streams, int64_t key,
                                  const struct ringtail_record *record)
{
    struct thread *thread = rt_map_get_pointer(&streams->threads, (uint64_t)key, 0);
    if (thread && !belongs_to_successor(thread, record))
        return thread;
    forget(streams, key);
    if (streams->threads.count >= streams->sweep_at)
        sweep(streams, rt_subtract_or_zero(record->time, EXIT_MEMORY));
    thread = calloc(1, sizeof *thread);
    if (thread && rt_map_put(&streams->threads, (uint64_t)key, 0, (uintptr_t)thread) < 0)
        free(RT_TAKE(thread));
    return thread;
}

static struct stream *find_stream(struct thread *thread, struct rt_stream_key key, uint64_t id)
{
    rt_vector_each(stream, &thread->streams)
        if (stream->cpu == key.cpu && stream->slot == key.slot)
            return stream;
    if (rt_vector_push(&thread->streams,
                       (struct stream){.cpu = key.cpu, .slot = key.slot, .id = id}))
        return NULL;
    return &thread->streams.items[thread->streams.count - 1];
}

static int take_deltas(struct stream *stream, const struct ringtail_values *values,
                       rt_deltas *deltas)
{
    deltas->count = 0;
    RT_TRY(rt_vector_reserve(deltas, values->count));
    struct ringtail_count count = {.size = sizeof count};
    for (size_t i = 0; ringtail_values_get(values, i, &count) == 0; i++) {
        if (i == stream->values.count)
            RT_TRY(rt_vector_push(&stream->values, 0));
        uint64_t last = stream->values.items[i];
        /* A smaller value is a new counter's: the thread's exit was lost, and its tid reused. */
        deltas->items[deltas->count++] = count.value >= last ? count.value - last : count.value;
        stream->values.items[i] = count.value;
    }
    return 0;
}

static void forget_if_reborn(struct rt_streams *streams, const struct ringtail_record *fork)
{
    const struct thread *old = rt_map_get_pointer(&streams->threads, (uint64_t)fork->tid, 0);
    if (old && old->exit_time && old->exit_time < fork->time)
        forget(streams, fork->tid);
}

/*
 * Linux 6.12 fills in one sample for all the software events that an occurrence fires, so each
 * writes the id and the time of the first. One of such twins is the stream's own, whatever the id.
 */
static bool is_own_twin(struct stream *stream, const struct ringtail_record *sample)
{
    const bool twin = sample->id == stream->last_id && sample->time == stream->last_time;
    const bool own = twin ? !stream->last_admitted : sample->id == stream->id;
    stream->last_id = sample->id;
    stream->last_time = sample->time;
    stream->last_admitted = twin || own;
    return own;
}

static int admit(struct rt_streams *streams, struct rt_stream_key key,
                 const struct ringtail_record *record, rt_deltas *deltas)
{
    if (record->kind == RINGTAIL_RECORD_FORK)
        forget_if_reborn(streams, record);
    bool cpu_wide = key.tid < 0;
    struct thread *thread =
        find_thread(streams, cpu_wide ? -1 - (int64_t)key.cpu : key.tid, record);
    struct stream *stream = thread ? find_stream(thread, key, record->id) : NULL;
    if (!stream)
        return -ENOMEM;
    if (record->kind == RINGTAIL_RECORD_EXIT && !cpu_wide && !thread->exit_time)
        thread->exit_time = record->time;
    if (key.copies_share_ids && record->kind == RINGTAIL_RECORD_SAMPLE) {
        if (!is_own_twin(stream, record))
            return 0;
    } else if (stream->id != record->id) {
        if (!cpu_wide)
            return 0;
        /* The CPU came back online, with a new event. */
        stream->id = record->id;
        stream->values.count = 0;
    }
    if (record->kind == RINGTAIL_RECORD_SAMPLE && record->sample->values)
        RT_TRY(take_deltas(stream, record->sample->values, deltas));
    return 1;
}

int rt_streams_admit(struct rt_streams *streams, struct rt_stream_key key,
                     const struct ringtail_record *record, rt_deltas *deltas)
{
    pthread_mutex_lock(&streams->lock);
    int result = admit(streams, key, record, deltas);
    pthread_mutex_unlock(&streams->lock);
    return result;
}
