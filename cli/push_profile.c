#include "push_profile.h"

#include <ctype.h>

#include "export/facts.h"
#include "export/pprof.h"
#include "profile/reader.h"

/* The defaults of validation.max-profile-stacktrace-samples and max-profile-size-bytes. */
#define STACK_LIMIT 16000
#define SIZE_LIMIT (4u << 20)

/* An event names a sample type, and that a metric, which must be an identifier. */
static int rename_event(struct rt_profile *profile, struct rt_event_row *event)
{
    char name[256];
    const char *given = rt_profile_text(profile, event->name);
    snprintf(name, sizeof name, "%s%s", isdigit((unsigned char)*given) ? "_" : "", given);
    for (char *at = name; *at; at++)
        *at = isalnum((unsigned char)*at) ? *at : '_';
    return rt_profile_intern(profile, name, &event->name);
}

static int choose_series(struct push_profile *pushed)
{
    struct rt_profile *profile = &pushed->profile;
    bool has_wall = false;
    for (uint32_t i = 0; i < profile->events.count; i++) {
        struct rt_event_row *event = &profile->events.items[i];
        RT_TRY(rename_event(profile, event));
        if (event->role != RT_EVENT_SAMPLED || event->leader)
            continue;
        RT_TRY(rt_vector_push(&pushed->series, (struct rt_selection){i, RT_VIEW_CPU}));
        if (has_wall || !rt_view_applies(profile, i, RT_VIEW_WALL))
            continue;
        has_wall = true;
        RT_TRY(rt_vector_push(&pushed->series, (struct rt_selection){i, RT_VIEW_WALL}));
    }
    return 0;
}

int push_profile_open(struct push_profile *pushed, int folder_fd, const char *name,
                      const struct mark *mark, struct ringtail_error *error)
{
    RT_TRY_MEMORY(error, rt_profile_init(&pushed->profile));
    RT_SCOPED_CLOSE int fd = mark_open_file(folder_fd, name, mark);
    if (fd < 0)
        return rt_fail(error, fd, "%s",
                       fd == -ESTALE ? "it has been changed or replaced" : rt_strerror(fd));
    FILE *file = fdopen(fd, "rb");
    if (!file)
        return rt_fail_memory(error);
    rt_take_fd(&fd);
    const int result = rt_profile_read(&pushed->profile, file, name, error);
    fclose(file);
    RT_TRY(result);
    RT_TRY_MEMORY(error, choose_series(pushed));
    RT_TRY_MEMORY(error, push_labels_read(&pushed->labels, mark->labels, &pushed->profile));
    return 0;
}

/* Finds how far the samples from `first` on have few enough distinct stacks. Gives that number. */
static int measure(const struct rt_profile *profile, const struct rt_selection *selection,
                   size_t first, size_t *end)
{
    RT_SCOPED(rt_map_free) struct rt_map seen = {0};
    for (*end = first; *end < profile->samples.count && seen.count < STACK_LIMIT; ++*end) {
        const struct rt_sample_row *sample = &profile->samples.items[*end];
        if (rt_selection_has_event(profile, selection, sample->event))
            RT_TRY(rt_map_put(&seen, (uint64_t)sample->node << 32 | sample->thread,
                              (uint64_t)sample->event << 16 | sample->end, 1));
    }
    return (int)seen.count;
}

/* Nanoseconds from the start of the recording to a sample, or to the end after the last. */
static uint64_t offset_of(const struct rt_profile *profile, size_t sample)
{
    if (sample >= profile->samples.count)
        return profile->latest.duration_ns;
    return rt_subtract_or_zero(profile->samples.items[sample].time, rt_run_of(profile).start_time);
}

/* The samples from `first` to before `end`, as a profile with a time of its own. */
static int convert(struct push_profile *pushed, struct rt_selection selection, size_t first,
                   size_t end, struct push_request *request)
{
    const struct rt_profile *whole = &pushed->profile;
    RT_SCOPED_VECTOR RT_VECTOR(struct rt_counter_row) counters = {0};
    rt_vector_each(row, &whole->counters)
        if (row->sample >= first && row->sample < end)
            RT_TRY(rt_vector_push(
                &counters, (struct rt_counter_row){row->sample - first, row->value, row->event}));
    const uint64_t offset = first ? offset_of(whole, first) : 0;
    struct rt_run_row run = rt_run_of(whole);
    run.start_wall_time += offset;
    struct rt_profile part = *whole;
    part.runs.items = &run;
    part.runs.count = 1;
    part.samples.items = first ? whole->samples.items + first : whole->samples.items;
    part.samples.count = end - first;
    part.counters.items = counters.items;
    part.counters.count = counters.count;
    part.latest.duration_ns = rt_subtract_or_zero(offset_of(whole, end), offset);

    request->from = run.start_wall_time / RT_SECOND;
    request->until =
        RT_MAX((run.start_wall_time + part.latest.duration_ns) / RT_SECOND, request->from + 1);
    free(RT_TAKE(request->body));
    FILE *file = open_memstream(&request->body, &request->size);
    if (!file)
        return -ENOMEM;
    const struct rt_export export = {.profile = &part,
                                     .selection = selection,
                                     .thread_labels = push_labels_of_thread,
                                     .context = &pushed->labels};
    const int result = rt_export_pprof(&export, file);
    return ferror(file) | fclose(file) ? -ENOMEM : result;
}

/* gzip ends with it. */
static uint32_t plain_size(const struct push_request *request)
{
    uint32_t size;
    memcpy(&size, request->body + request->size - sizeof size, sizeof size);
    return size;
}

int push_profile_request(struct push_profile *pushed, struct push_position position,
                         struct push_request *request)
{
    const struct rt_profile *profile = &pushed->profile;
    /* Without a run, its recorder was killed before it wrote anything. */
    for (; profile->runs.count && position.series < pushed->series.count;
         position = (struct push_position){position.series + 1}) {
        const struct rt_selection *selection = &pushed->series.items[position.series];
        const size_t first = position.sample;
        size_t end;
        const int stacks = measure(profile, selection, first, &end);
        RT_TRY(stacks);
        /* An idle interval goes too, so that a wrong address shows at once. */
        if (stacks == 0 && (position.series || first))
            continue;
        RT_TRY(convert(pushed, *selection, first, end, request));
        while (plain_size(request) > SIZE_LIMIT && end - first > 1) {
            end = first + (end - first) / 2;
            RT_TRY(convert(pushed, *selection, first, end, request));
        }
        request->name = pushed->labels.name;
        request->rate = profile->events.items[selection->event].frequency;
        request->next = end < profile->samples.count ? (struct push_position){position.series, end}
                                                     : (struct push_position){position.series + 1};
        return 1;
    }
    return 0;
}

void push_profile_free(struct push_profile *pushed)
{
    push_labels_free(&pushed->labels);
    rt_profile_free(&pushed->profile);
    rt_vector_free(&pushed->series);
}

void push_request_free(struct push_request *request)
{
    free(RT_TAKE(request->body));
}
