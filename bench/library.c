/* libringtail on synthetic records. Prints "NAME NANOSECONDS" a record for each benchmark. */
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "record/decode.h"
#include "session/merge.h"

#define FRAMES 32
#define REGISTERS 17
#define STACK_BYTES 8192
#define DISTINCT_SAMPLES 64
#define RECORDS (1 << 22)
/* What one pass over the rings finds, however many they are. */
#define BATCH (1 << 15)

struct rich_sample {
    struct perf_event_header header;
    uint64_t id, ip, thread, time, period;
    uint64_t frame_count, frames[FRAMES];
    uint64_t abi, registers[REGISTERS];
    uint64_t reserved;
    uint8_t stack[STACK_BYTES];
    uint64_t used;
};

/* The body of a sample without a stack. */
struct plain_sample {
    uint64_t id, ip, thread, time;
};

#define PLAIN_FIELDS (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME)

static volatile uint64_t sink;

static void require(bool holds)
{
    if (!holds)
        abort();
}

static uint64_t now(void)
{
    return rt_system_now(CLOCK_THREAD_CPUTIME_ID);
}

static void print(const char *name, uint64_t nanoseconds)
{
    printf("%s %f\n", name, (double)nanoseconds / RECORDS);
}

static void time_decoding(void)
{
    static struct rich_sample samples[DISTINCT_SAMPLES];
    for (size_t i = 0; i < DISTINCT_SAMPLES; i++)
        samples[i] =
            (struct rich_sample){{PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER, sizeof *samples},
                                 .id = 1,
                                 .time = i,
                                 .frame_count = FRAMES,
                                 .abi = PERF_SAMPLE_REGS_ABI_64,
                                 .reserved = STACK_BYTES,
                                 .used = STACK_BYTES / 2};
    const struct perf_event_attr attr = {
        .size = sizeof attr,
        .sample_type = PLAIN_FIELDS | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN |
                       PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
        .sample_regs_user = (1 << REGISTERS) - 1,
    };
    struct ringtail_decoder *decoder;
    require(ringtail_decoder_create(&decoder) == 0 &&
            ringtail_decoder_add(decoder, &attr, &(uint64_t){1}, 1, NULL) == 0);
    uint64_t sum = 0;
    const uint64_t start = now();
    for (size_t i = 0; i < RECORDS; i++) {
        const struct ringtail_record *record;
        require(ringtail_decoder_decode(decoder, &samples[i % DISTINCT_SAMPLES], sizeof *samples,
                                        &record, NULL) == 0);
        sum += record->time + record->sample->callchain_count + record->sample->stack_size;
    }
    print("decode", now() - start);
    sink = sum;
    ringtail_decoder_free(decoder);
}

static struct ringtail_ring *make_ring(size_t records)
{
    struct ringtail_ring *ring;
    require(ringtail_ring_create(records * 64, &ring, NULL) == 0);
    return ring;
}

static void put(struct ringtail_ring *ring, uint64_t time)
{
    const struct plain_sample sample = {.time = time};
    require(ringtail_ring_write(ring, PERF_RECORD_SAMPLE, 0, &sample, sizeof sample) == 0);
}

static uint64_t walk_plainly(const struct ringtail_ring *ring)
{
    const uint8_t *data = ring->memory.data;
    const uint64_t head = rt_ring_head(&ring->memory);
    uint64_t sum = 0;
    struct perf_event_header header;
    for (uint64_t at = ring->tail; at != head; at += header.size) {
        memcpy(&header, data + (at & (ring->memory.size - 1)), sizeof header);
        sum += header.type;
    }
    return sum;
}

static uint64_t read_ring(struct ringtail_ring *ring)
{
    uint64_t sum = 0;
    for (const void *bytes; ringtail_ring_peek(ring, &bytes); ringtail_ring_consume(ring))
        sum += ((const struct perf_event_header *)bytes)->type;
    return sum;
}

static void time_reading(void)
{
    struct ringtail_ring *ring = make_ring(BATCH);
    uint64_t walking = 0;
    uint64_t reading = 0;
    for (size_t done = 0; done < RECORDS; done += BATCH) {
        for (size_t i = 0; i < BATCH; i++)
            put(ring, i);
        const uint64_t start = now();
        const uint64_t walked = walk_plainly(ring);
        const uint64_t middle = now();
        require(read_ring(ring) == walked);
        reading += now() - middle;
        walking += middle - start;
    }
    print("walk", walking);
    print("ring", reading);
    ringtail_ring_free(ring);
}

static uint64_t time_of(const struct perf_event_header *header, const void *bytes, void *layout)
{
    return rt_decode_time(layout, header, bytes);
}

static void merge_batch(struct rt_merge *merge)
{
    require(rt_merge_scan(merge, UINT64_MAX) == 0);
    size_t count = 0;
    for (struct rt_merged merged; rt_merge_peek(merge, &merged); rt_merge_consume(merge))
        count += !merged.late;
    require(count == BATCH);
}

/* Each record goes to a ring chosen at random, so that no order of the rings can be learnt. */
static void time_merging(const char *name, size_t ring_count)
{
    struct rt_layout layout;
    rt_layout_init(&layout, &(struct perf_event_attr){.sample_type = PLAIN_FIELDS}, NULL);
    struct rt_merge merge = {0};
    struct rt_source *sources = calloc(ring_count, sizeof *sources);
    require(sources);
    for (size_t i = 0; i < ring_count; i++) {
        sources[i] = (struct rt_source){make_ring(2 * (BATCH / ring_count)), time_of, &layout};
        require(rt_merge_add(&merge, &sources[i]) == 0);
    }
    uint64_t total = 0;
    uint64_t random = 1;
    for (uint64_t time = 1; time < RECORDS;) {
        for (size_t i = 0; i < BATCH; i++) {
            random = random * 6364136223846793005 + 1442695040888963407;
            put(sources[(random >> 40) % ring_count].ring, time++);
        }
        const uint64_t start = now();
        merge_batch(&merge);
        total += now() - start;
    }
    print(name, total);
    for (size_t i = 0; i < ring_count; i++) {
        ringtail_ring_free(sources[i].ring);
        rt_source_free(&sources[i]);
    }
    rt_merge_free(&merge);
    free(sources);
}

int main(void)
{
    time_decoding();
    time_reading();
    time_merging("merge-2", 2);
    time_merging("merge-16", 16);
    time_merging("merge-256", 256);
    return 0;
}
