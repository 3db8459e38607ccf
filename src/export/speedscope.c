#include "export/speedscope.h"

#include "base/error.h"
#include "base/macros.h"
#include "export/calls.h"
#include "export/facts.h"
#include "export/figure.h"
#include "export/group.h"
#include "export/json.h"
#include "export/timeline.h"

struct writer {
    const struct rt_profile *profile;
    struct rt_json json;
    struct rt_calls calls;
    size_t profiles;
    size_t active;
};

static void writer_free(struct writer *writer)
{
    rt_calls_free(&writer->calls);
}

static int put_stack(struct writer *writer, const struct rt_sample_row *sample)
{
    uint32_t stack = 0;
    RT_TRY(rt_calls_add_sample(&writer->calls, sample, &stack));
    RT_TRY(rt_calls_unfold(&writer->calls, stack));
    rt_json_open(&writer->json, NULL, '[');
    for (size_t after = writer->calls.scratch.count; after; after--)
        rt_json_unsigned(&writer->json, NULL, writer->calls.scratch.items[after - 1]);
    rt_json_close(&writer->json, ']');
    return 0;
}

static int put_track(struct writer *writer, const struct rt_selection *selection,
                     const struct rt_track *track)
{
    const struct rt_profile *profile = writer->profile;
    struct rt_json *json = &writer->json;
    const bool is_time = rt_selection_unit(profile, selection) == RT_UNIT_NANOSECONDS;
    char name[512];
    snprintf(name, sizeof name, "%.200s (tid %d), %.200s",
             rt_profile_thread_name(profile, track->thread),
             profile->threads.items[track->thread].tid, rt_selection_name(profile, selection));
    rt_json_open(json, NULL, '{');
    rt_json_string(json, "type", "sampled");
    rt_json_string(
        json, "name",
        rt_thread_is_known(profile, track->thread) ? name : rt_selection_name(profile, selection));
    rt_json_string(json, "unit", is_time ? "nanoseconds" : "none");
    rt_json_unsigned(json, "startValue", 0);
    rt_json_unsigned(json, "endValue", track->weight);
    rt_json_open(json, "samples", '[');
    for (size_t i = 0; i < track->count && !ferror(json->file); i++)
        RT_TRY(put_stack(writer, track->moments[i].sample));
    rt_json_close(json, ']');
    rt_json_open(json, "weights", '[');
    for (size_t i = 0; i < track->count; i++)
        rt_json_unsigned(json, NULL, track->moments[i].weight);
    rt_json_close(json, ']');
    rt_json_close(json, '}');
    return 0;
}

/* The heaviest thread of the first selection is the one that opens. */
static int put_selection(struct writer *writer, const struct rt_selection *selection)
{
    RT_SCOPED(rt_timeline_free) struct rt_timeline timeline = {0};
    RT_TRY(rt_timeline_build(&timeline, writer->profile, selection));
    RT_TRY(rt_timeline_split(&timeline));
    const struct rt_track *tracks = timeline.tracks.items;
    for (size_t i = 0; i < timeline.tracks.count; i++) {
        if (writer->profiles == 0 && tracks[i].weight > tracks[writer->active].weight)
            writer->active = i;
        RT_TRY(put_track(writer, selection, &tracks[i]));
    }
    writer->profiles += timeline.tracks.count;
    return 0;
}

static void put_frames(struct writer *writer)
{
    const struct rt_profile *profile = writer->profile;
    struct rt_json *json = &writer->json;
    rt_json_open(json, "frames", '[');
    rt_vector_each(frame, &writer->calls.frames) {
        const struct rt_module_row *module = rt_calls_module(&writer->calls, frame);
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "name", rt_calls_name(&writer->calls, frame));
        /* speedscope gives the frames of one file similar colours. */
        if (module) {
            const rt_string source = profile->locations.items[frame->location].file;
            rt_json_string(json, "file", rt_profile_text(profile, source ? source : module->path));
        }
        rt_json_close(json, '}');
    }
    rt_json_close(json, ']');
}

/* The name is the format's only room for a remark. */
static void put_name(struct writer *writer)
{
    const uint64_t lost = writer->profile->latest.lost;
    char name[1024];
    snprintf(name, sizeof name, lost ? "%.900s (records lost: %s)" : "%.900s%.0s",
             rt_title_of(writer->profile), rt_figure_grouped(lost).text);
    rt_json_string(&writer->json, "name", name);
}

int rt_export_speedscope(const struct rt_export *export, FILE *file)
{
    RT_SCOPED(writer_free)
    struct writer writer = {
        .profile = export->profile,
        .json.file = file,
        .calls.profile = export->profile,
    };
    RT_SCOPED(rt_group_free) struct rt_group group = {0};
    RT_TRY(rt_group_init(&group, export->profile, &export->selection));
    struct rt_json *json = &writer.json;
    rt_json_open(json, NULL, '{');
    rt_json_string(json, "$schema", "https://www.speedscope.app/file-format-schema.json");
    rt_json_string(json, "exporter", "ringtail@" RINGTAIL_VERSION);
    put_name(&writer);
    rt_json_open(json, "profiles", '[');
    RT_TRY(put_selection(&writer, &export->selection));
    rt_vector_each(event, &group.events)
        RT_TRY(put_selection(&writer, &(struct rt_selection){.event = *event}));
    rt_json_close(json, ']');
    rt_json_unsigned(json, "activeProfileIndex", writer.active);
    rt_json_open(json, "shared", '{');
    put_frames(&writer);
    rt_json_close(json, '}');
    rt_json_close(json, '}');
    return 0;
}
