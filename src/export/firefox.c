#include "export/firefox.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/macros.h"
#include "export/facts.h"
#include "export/firefox_meta.h"
#include "export/firefox_tables.h"
#include "export/group.h"

#define COLUMN RT_FIREFOX_COLUMN

enum phase {
    PHASE_INSTANT,
    PHASE_INTERVAL
};

struct marker {
    uint32_t name;
    uint32_t category;
    enum phase phase;
    uint64_t start;
    uint64_t end;
};

typedef RT_VECTOR(struct marker) markers;

struct writer {
    const struct rt_export *export;
    struct rt_json json;
    struct rt_timeline timeline;
    /* Whether a count of samples says all that their weights would. */
    bool counts;
    /* How many threads have had each tid. */
    struct rt_map tids;
};

static void writer_free(struct writer *writer)
{
    rt_timeline_free(&writer->timeline);
    rt_map_free(&writer->tids);
}

static bool weigh_the_same(const struct rt_timeline *timeline)
{
    const struct rt_moment *first = timeline->moments.items;
    rt_vector_each(moment, &timeline->moments)
        if (!moment->weight || moment->weight / rt_sample_count(moment->sample) !=
                                   first->weight / rt_sample_count(first->sample))
            return false;
    return true;
}

static enum rt_firefox_category wait_category(const struct writer *writer,
                                              const struct rt_sample_row *sample)
{
    const enum rt_event_role role = rt_role_of(writer->export->profile, sample);
    return role == RT_EVENT_BLOCKED     ? RT_FIREFOX_BLOCKED
           : role == RT_EVENT_PREEMPTED ? RT_FIREFOX_PREEMPTED
                                        : RT_FIREFOX_OTHER;
}

static void put_time(struct writer *writer, const char *key, uint64_t time)
{
    rt_json_milliseconds(&writer->json, key, rt_subtract_or_zero(time, writer->timeline.start));
}

static void put_weights(struct writer *writer, const struct rt_track *track)
{
    const struct rt_export *export = writer->export;
    const struct rt_moment *moments = track->moments;
    struct rt_json *json = &writer->json;
    const bool is_time =
        rt_selection_unit(export->profile, &export->selection) == RT_UNIT_NANOSECONDS;
    rt_json_string(json, "weightType", is_time && !writer->counts ? "tracing-ms" : "samples");
    if (writer->counts)
        COLUMN(json, "weight", track->count,
               rt_json_unsigned(json, NULL, rt_sample_count(moments[row].sample)));
    else if (is_time)
        COLUMN(json, "weight", track->count, rt_json_milliseconds(json, NULL, moments[row].weight));
    else
        COLUMN(json, "weight", track->count, rt_json_unsigned(json, NULL, moments[row].weight));
    /* In microseconds. It gives the height of the thread's graph. */
    if (is_time)
        COLUMN(json, "threadCPUDelta", track->count,
               rt_json_unsigned(
                   json, NULL,
                   wait_category(writer, moments[row].sample) ? 0 : moments[row].weight / 1000));
}

static int put_samples(struct writer *writer, const struct rt_track *track, struct rt_calls *calls)
{
    const struct rt_moment *moments = track->moments;
    struct rt_json *json = &writer->json;
    rt_firefox_open_table(json, "samples", track->count);
    rt_json_open(json, "stack", '[');
    for (size_t i = 0; i < track->count; i++) {
        /* A sample's category is its leaf's. A twin of the leaf leaves the call tree as it is. */
        const enum rt_firefox_category category = wait_category(writer, moments[i].sample);
        uint32_t stack = 0;
        RT_TRY(rt_calls_add_sample(calls, moments[i].sample, &stack));
        if (category != RT_FIREFOX_OTHER)
            RT_TRY(rt_calls_tag(calls, category, &stack));
        rt_json_unsigned(json, NULL, stack - 1);
    }
    rt_json_close(json, ']');
    COLUMN(json, "time", track->count, put_time(writer, NULL, moments[row].time));
    put_weights(writer, track);
    rt_json_close(json, '}');
    return 0;
}

static int list_waits(markers *list, const struct writer *writer, const struct rt_track *track,
                      struct rt_strings *strings)
{
    for (const struct rt_moment *at = track->moments; at < track->moments + track->count; at++) {
        const enum rt_firefox_category category = wait_category(writer, at->sample);
        if (category == RT_FIREFOX_OTHER)
            continue;
        const uint32_t name =
            rt_strings_add(strings, rt_state_name(writer->export->profile, at->sample));
        struct marker *last = list->count ? &list->items[list->count - 1] : NULL;
        /* A long wait comes in pieces. */
        if (last && last->category == category && last->end == at->time)
            last->end += at->duration;
        else
            RT_TRY(rt_vector_push(list, (struct marker){name, category, PHASE_INTERVAL, at->time,
                                                        at->time + at->duration}));
    }
    return 0;
}

static int list_losses(markers *list, const struct rt_profile *profile, struct rt_strings *strings)
{
    rt_vector_each(gap, &profile->gaps) {
        char text[64];
        snprintf(text, sizeof text, "records lost: %" PRIu64, gap->count);
        RT_TRY(rt_vector_push(list, (struct marker){rt_strings_add(strings, text), RT_FIREFOX_OTHER,
                                                    PHASE_INSTANT, gap->time, gap->time}));
    }
    return 0;
}

/* Losses are no thread's own, so the first has them. */
static int put_markers(struct writer *writer, const struct rt_track *track,
                       struct rt_strings *strings)
{
    struct rt_json *json = &writer->json;
    RT_SCOPED_VECTOR markers list = {0};
    RT_TRY(list_waits(&list, writer, track, strings));
    if (track == writer->timeline.tracks.items)
        RT_TRY(list_losses(&list, writer->export->profile, strings));
    rt_firefox_open_table(json, "markers", list.count);
    COLUMN(json, "name", list.count, rt_json_unsigned(json, NULL, list.items[row].name));
    COLUMN(json, "category", list.count, rt_json_unsigned(json, NULL, list.items[row].category));
    COLUMN(json, "phase", list.count, rt_json_unsigned(json, NULL, list.items[row].phase));
    COLUMN(json, "startTime", list.count, put_time(writer, NULL, list.items[row].start));
    COLUMN(json, "endTime", list.count, put_time(writer, NULL, list.items[row].end));
    rt_firefox_put_same(json, "data", list.count, "null");
    rt_json_close(json, '}');
    return 0;
}

static void put_pid(struct writer *writer, uint32_t thread)
{
    char text[16];
    snprintf(text, sizeof text, "%d", writer->export->profile->threads.items[thread].pid);
    rt_json_string(&writer->json, "pid", text);
}

/* A thread has a row for each of its names, and the reader wants every tid once: 7, 7.1, 7.2. */
static int put_tid(struct writer *writer, int32_t tid)
{
    const uint64_t earlier = rt_map_get(&writer->tids, (uint32_t)tid, 0);
    char text[40];
    snprintf(text, sizeof text, "%d%s%.0" PRIu64, tid, earlier ? "." : "", earlier);
    rt_json_string(&writer->json, "tid", text);
    return rt_map_put(&writer->tids, (uint32_t)tid, 0, earlier + 1);
}

static int put_thread(struct writer *writer, const struct rt_track *track)
{
    const struct rt_profile *profile = writer->export->profile;
    const uint32_t namesake = rt_timeline_namesake(&writer->timeline, profile, track->thread);
    const struct rt_thread_row *thread = &profile->threads.items[track->thread];
    struct rt_json *json = &writer->json;
    rt_json_open(json, NULL, '{');
    rt_json_string(json, "name", rt_profile_thread_name(profile, track->thread));
    rt_json_string(json, "processName", rt_profile_thread_name(profile, namesake));
    rt_json_string(json, "processType", "default");
    rt_json_bool(json, "isMainThread", namesake == track->thread && thread->tid == thread->pid);
    put_pid(writer, track->thread);
    RT_TRY(put_tid(writer, thread->tid));
    rt_json_unsigned(json, "processStartupTime", 0);
    rt_json_string(json, "processShutdownTime", NULL);
    rt_json_unsigned(json, "registerTime", 0);
    rt_json_string(json, "unregisterTime", NULL);
    rt_json_literal(json, "pausedRanges", "[]");

    RT_SCOPED(rt_calls_free) struct rt_calls calls = {.profile = profile, .by_location = true};
    RT_SCOPED(rt_strings_free) struct rt_strings strings = {0};
    RT_TRY(put_samples(writer, track, &calls));
    RT_TRY(put_markers(writer, track, &strings));
    RT_TRY(rt_firefox_put_tables(json, &calls, &strings));
    rt_json_close(json, '}');
    return 0;
}

static uint64_t counted(struct rt_group *group, size_t member, const struct rt_profile *profile,
                        const struct rt_moment *moment)
{
    rt_group_read(group, profile, moment->sample);
    return group->values.items[member];
}

static void put_counter(struct writer *writer, struct rt_group *group, size_t member, size_t index)
{
    const struct rt_profile *profile = writer->export->profile;
    const struct rt_track *track = &writer->timeline.tracks.items[index];
    const char *name =
        rt_profile_text(profile, profile->events.items[group->events.items[member]].name);
    struct rt_json *json = &writer->json;
    rt_json_open(json, NULL, '{');
    rt_json_string(json, "name", name);
    rt_json_string(json, "category", "Counter");
    rt_json_string(json, "description", rt_profile_thread_name(profile, track->thread));
    put_pid(writer, track->thread);
    rt_json_unsigned(json, "mainThreadIndex", index);
    rt_firefox_open_table(json, "samples", track->count);
    COLUMN(json, "time", track->count, put_time(writer, NULL, track->moments[row].time));
    COLUMN(json, "count", track->count,
           rt_json_unsigned(json, NULL, counted(group, member, profile, &track->moments[row])));
    rt_json_close(json, '}');
    rt_json_close(json, '}');
}

int rt_export_firefox(const struct rt_export *export, FILE *file)
{
    RT_SCOPED(writer_free) struct writer writer = {.export = export, .json.file = file};
    RT_SCOPED(rt_group_free) struct rt_group group = {0};
    RT_TRY(rt_group_init(&group, export->profile, &export->selection));
    RT_TRY(rt_timeline_build(&writer.timeline, export->profile, &export->selection));
    RT_TRY(rt_timeline_split(&writer.timeline));
    writer.counts = !export->weights &&
                    !rt_selection_has_waits(export->profile, &export->selection) &&
                    !export->profile->events.items[export->selection.event].leader &&
                    weigh_the_same(&writer.timeline);

    struct rt_json *json = &writer.json;
    rt_json_open(json, NULL, '{');
    RT_TRY(rt_firefox_put_meta(json, export, &writer.timeline));
    rt_json_literal(json, "pages", "[]");
    rt_json_open(json, "threads", '[');
    for (size_t i = 0; i < writer.timeline.tracks.count && !ferror(file); i++)
        RT_TRY(put_thread(&writer, &writer.timeline.tracks.items[i]));
    rt_json_close(json, ']');
    rt_json_open(json, "counters", '[');
    for (size_t i = 0; i < writer.timeline.tracks.count; i++)
        for (size_t member = 0; member < group.events.count; member++)
            put_counter(&writer, &group, member, i);
    rt_json_close(json, ']');
    rt_json_close(json, '}');
    return 0;
}
