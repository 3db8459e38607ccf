#include "recorder/files.h"

#include "base/error.h"
#include "base/macros.h"
#include "base/system.h"

#define ENDING ".rt"

int rt_files_open(struct rt_files *files, const char *path, bool rotates,
                  struct ringtail_error *error)
{
    if (!rotates)
        return rt_output_open(&files->output, path, error);
    const char *ending = strrchr(path, '.');
    files->stem =
        strndup(path, ending && rt_equal(ending, ENDING) ? (size_t)(ending - path) : SIZE_MAX);
    if (!files->stem)
        return rt_fail_memory(error);
    return rt_output_open_stamped(&files->output, files->stem, rt_system_now(CLOCK_REALTIME),
                                  error);
}

int rt_files_begin(struct rt_files *files, struct rt_profile *profile)
{
    const int result = rt_output_commit(&files->output);
    if (files->watcher.begun && files->output.path)
        files->watcher.begun(files->watcher.context, files->output.path);
    if (result == 0)
        return 0;
    return rt_profile_note(profile, RT_NOTE_WARNING, "not-renamed",
                           "The recording stays at %s, as it could not be renamed: %s.",
                           files->output.path, rt_strerror(result));
}

void rt_files_tell_of_threads(struct rt_files *files, const struct rt_profile *profile)
{
    for (; files->threads_told < profile->threads.count; files->threads_told++)
        if (files->watcher.process_seen)
            files->watcher.process_seen(files->watcher.context,
                                        profile->threads.items[files->threads_told].pid);
}

static int fail(const struct rt_files *files, int code, struct ringtail_error *error)
{
    return rt_fail(error, code, "cannot write %s: %s", files->output.path, rt_strerror(code));
}

int rt_files_flush(struct rt_files *files, struct rt_profile *profile, struct ringtail_error *error)
{
    const int fd = files->output.fd;
    const int result = fd < 0 ? 0 : rt_writer_flush(&files->writer, profile, fd);
    if (result < 0)
        return fail(files, result, error);
    rt_writer_drop_transient(&files->writer, profile);
    return 0;
}

int rt_files_finish(struct rt_files *files, struct ringtail_error *error)
{
    if (files->output.fd < 0)
        return 0;
    const int result = rt_output_close(&files->output);
    files->count++;
    files->bytes += files->writer.bytes_written;
    files->threads_told = 0;
    rt_writer_free(&files->writer);
    files->writer = (struct rt_writer){0};
    if (files->watcher.finished)
        files->watcher.finished(files->watcher.context, files->output.path);
    return result < 0 ? fail(files, result, error) : 0;
}

int rt_files_next(struct rt_files *files, uint64_t wall_time, struct ringtail_error *error)
{
    rt_output_free(&files->output);
    RT_TRY(rt_output_open_stamped(&files->output, files->stem, wall_time, error));
    rt_output_commit(&files->output);
    if (files->watcher.begun)
        files->watcher.begun(files->watcher.context, files->output.path);
    return 0;
}

void rt_files_free(struct rt_files *files)
{
    rt_output_free(&files->output);
    rt_writer_free(&files->writer);
    free(RT_TAKE(files->stem));
}
