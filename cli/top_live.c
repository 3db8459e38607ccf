#include "top_live.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"
#include "profile/reader.h"
#include "profile/view.h"

static int add_series(struct top_live *live, const struct rt_profile *profile,
                      struct rt_selection selection)
{
    RT_TRY(rt_vector_push(&live->series, (struct top_series){0}));
    struct top_series *series = &live->series.items[live->series.count - 1];
    series->is_time = rt_selection_unit(profile, &selection) == RT_UNIT_NANOSECONDS;
    series->name = strdup(rt_selection_name(profile, &selection));
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (rt_selection_has_event(profile, &selection, event))
            RT_TRY(rt_vector_push(&series->events, (int)event));
    return series->name ? 0 : -ENOMEM;
}

int top_live_prepare(struct top_live *live, const struct ringtail_recorder *recorder)
{
    const struct rt_profile *profile = &recorder->worker.builder.profile;
    live->recorder = recorder;
    for (enum rt_view view = RT_VIEW_WALL; view != RT_VIEW_CPU; view--) {
        uint32_t event = 0;
        while (event < profile->events.count && !rt_view_applies(profile, event, view))
            event++;
        if (event < profile->events.count)
            RT_TRY(add_series(live, profile, (struct rt_selection){event, view}));
    }
    /* A group's followers bring no stacks of their own. */
    for (uint32_t event = 0; event < profile->events.count; event++)
        if (profile->events.items[event].role == RT_EVENT_SAMPLED &&
            !profile->events.items[event].leader)
            RT_TRY(add_series(live, profile, (struct rt_selection){event, RT_VIEW_CPU}));
    live->target = strdup(rt_profile_text(profile, recorder->run.target));
    return live->target ? 0 : -ENOMEM;
}

int top_live_add(const struct ringtail_stack *stack, void *context)
{
    struct top_live *live = context;
    int result = 0;
    pthread_mutex_lock(&live->lock);
    live->progress.samples++;
    live->progress.truncated += rt_stack_is_truncated(stack->end);
    rt_vector_each(series, &live->series)
        if (result == 0 && rt_ints_find(&series->events, stack->event) >= 0)
            result =
                top_table_add(&series->table, &live->names, stack, top_period(&live->progress));
    pthread_mutex_unlock(&live->lock);
    return result;
}

void top_live_publish(struct top_live *live, bool ended)
{
    const struct ringtail_recorder *recorder = live->recorder;
    struct ringtail_session_stats stats = {.size = sizeof stats};
    ringtail_session_stats(recorder->session, &stats);
    const uint64_t lost = stats.lost + recorder->checkpoints.dropped;
    /* The rings must not wait while the screen sorts, and the next turn will do as well. */
    if ((ended ? pthread_mutex_lock : pthread_mutex_trylock)(&live->lock) != 0)
        return;
    live->progress.duration_ns = rt_system_now(CLOCK_MONOTONIC) - recorder->checkpoints.started;
    live->progress.lost = lost;
    live->progress.fallbacks = stats.fallbacks;
    live->progress.throttled = stats.throttles;
    live->progress.ended = ended;
    pthread_mutex_unlock(&live->lock);
}

struct top_progress top_live_progress(struct top_live *live)
{
    pthread_mutex_lock(&live->lock);
    const struct top_progress progress = live->progress;
    pthread_mutex_unlock(&live->lock);
    return progress;
}

/* The next batch has every stack that has been shown. */
static void await_batch(struct top_live *live)
{
    const uint64_t *written = &live->recorder->worker.bytes_written;
    const uint64_t before = __atomic_load_n(written, __ATOMIC_RELAXED);
    while (__atomic_load_n(written, __ATOMIC_RELAXED) == before && !top_live_progress(live).ended)
        nanosleep(&(struct timespec){.tv_nsec = 10 * RT_MILLISECOND}, NULL);
}

static int read_so_far(struct top_live *live, struct rt_profile *profile,
                       struct ringtail_error *error)
{
    RT_TRY_MEMORY(error, rt_profile_init(profile));
    await_batch(live);
    RT_SCOPED_CLOSE int fd = dup(live->recording_fd);
    FILE *file = fd >= 0 && lseek(fd, 0, SEEK_SET) == 0 ? fdopen(fd, "rb") : NULL;
    if (!file)
        return rt_fail(error, -EIO, "what has been recorded cannot be read back");
    rt_take_fd(&fd);
    int result = rt_profile_read(profile, file, "the recording so far", error);
    fclose(file);
    if (result < 0 || profile->latest.finished)
        return result;
    /* The last note is the reader's, that the file goes on. The copy ends here on purpose. */
    if (!rt_equal(rt_profile_text(profile, profile->notes.items[profile->notes.count - 1].name),
                  "damaged"))
        profile->notes.count--;
    profile->latest.finished = true;
    RT_TRY_MEMORY(error, rt_vector_push(&profile->totals, profile->latest));
    return 0;
}

static int check_destination(const struct top_live *live, const char *path,
                             struct ringtail_error *error)
{
    struct stat theirs;
    struct stat ours;
    if (stat(path, &theirs) < 0)
        return 0;
    if (!S_ISREG(theirs.st_mode))
        return rt_fail(error, -EINVAL, "cannot write %s: it is not a regular file", path);
    if (fstat(live->recording_fd, &ours) == 0 && ours.st_dev == theirs.st_dev &&
        ours.st_ino == theirs.st_ino)
        return rt_fail(error, -EBUSY, "everything goes to %s already, by -o", path);
    return 0;
}

int top_live_save(struct top_live *live, const char *path, uint64_t *samples,
                  struct ringtail_error *error)
{
    RT_SCOPED(rt_output_free) struct rt_output output = {.fd = -1};
    RT_SCOPED(rt_writer_free) struct rt_writer writer = {0};
    RT_SCOPED(rt_profile_free) struct rt_profile profile = {0};
    RT_TRY(check_destination(live, path, error));
    RT_TRY(rt_output_open(&output, path, error));
    RT_TRY(read_so_far(live, &profile, error));
    *samples = profile.sample_count;
    int result = rt_writer_flush(&writer, &profile, output.fd);
    if (result == 0 && (result = rt_output_commit(&output)) < 0)
        return rt_fail(error, result, "the recording is at %s, as it could not be renamed: %s",
                       output.path, rt_strerror(result));
    if (result < 0 || (result = rt_output_close(&output)) < 0)
        return rt_fail(error, result, "cannot write %s: %s", path, rt_strerror(result));
    return 0;
}

void top_live_free(struct top_live *live)
{
    rt_vector_each(series, &live->series) {
        free(series->name);
        rt_vector_free(&series->events);
        top_table_free(&series->table);
    }
    rt_vector_free(&live->series);
    top_names_free(&live->names);
    free(live->target);
    rt_close(&live->recording_fd);
}
