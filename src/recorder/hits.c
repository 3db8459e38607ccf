#include "recorder/hits.h"

#include "base/error.h"

#define HITS_AHEAD 64

static int add_new(struct rt_recent_hit *recent, uint64_t epoch, struct rt_builder *builder,
                   const struct rt_hit *hit)
{
    const struct ringtail_sample sample = {.ip = hit->ip, .period = hit->period};
    const struct ringtail_record record = {
        .kind = RINGTAIL_RECORD_SAMPLE,
        .level = hit->level,
        .event = hit->event,
        .cpu = hit->cpu,
        .pid = hit->pid,
        .tid = hit->tid,
        .time = hit->time,
        .sample = &sample,
    };
    const int added = rt_builder_add(builder, &record);
    /* Generated code has a name for each moment, and its process counts its samples. */
    if (added <= 0 || rt_map_get(&builder->jit.running, (uint32_t)hit->pid, 0))
        return added;
    const struct rt_sample_row *row =
        &builder->profile.samples.items[builder->profile.samples.count - 1];
    *recent = (struct rt_recent_hit){hit->ip, epoch, hit->tid, row->node, row->thread};
    return added;
}

static int add(struct rt_hits *hits, struct rt_builder *builder, const struct rt_hit *hit)
{
    struct rt_profile *profile = &builder->profile;
    struct rt_recent_hit *recent =
        &hits->recent[(hit->ip ^ hit->ip >> 8 ^ (uint32_t)hit->tid) % RT_RECENT_HITS];
    if (recent->ip != hit->ip || recent->tid != hit->tid || recent->epoch != hits->epoch ||
        !recent->node || hit->event >= profile->events.count)
        return add_new(recent, hits->epoch, builder, hit);
    RT_TRY(rt_vector_reserve(&profile->samples, 1));
    struct rt_sample_row *row = &profile->samples.items[profile->samples.count++];
    *row = (struct rt_sample_row){
        .time = hit->time,
        .weight = hit->period,
        .node = recent->node,
        .thread = recent->thread,
        .cpu = hit->cpu,
        .event = hit->event,
        .end = RINGTAIL_STACK_NOT_REQUESTED,
    };
    rt_profile_count_sample(profile, row);
    return 1;
}

int rt_hits_add(struct rt_hits *hits, struct rt_builder *builder,
                const struct rt_hits_message *message)
{
    const size_t count = rt_hits_in(message);
    for (size_t i = 0; i < count; i++) {
        /* Another core wrote them. */
        __builtin_prefetch(&message->hits[RT_MIN(i + HITS_AHEAD, count)]);
        RT_TRY(add(hits, builder, &message->hits[i]));
    }
    return 0;
}
