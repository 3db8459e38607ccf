#include "perfdata/open.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/macros.h"
#include "perfdata/import.h"
#include "profile/condense.h"
#include "profile/folded_reader.h"
#include "profile/reader.h"
#include "profile/schema.h"

/* 80 MiB of rows. */
#define SAMPLE_ROW_LIMIT ((size_t)1 << 21)

static int import_records(struct rt_perf_import *import, const struct rt_open_options *options,
                          struct ringtail_error *error)
{
    struct rt_profile *profile = &import->builder->profile;
    RT_SCOPED(rt_condenser_free)
    struct rt_condenser condenser = {profile, options->condense ? SAMPLE_ROW_LIMIT : SIZE_MAX};
    const struct ringtail_record *record;
    int result;
    while ((result = rt_perf_import_next(import, &record, error)) > 0) {
        const int sampled = rt_builder_add(import->builder, record);
        RT_TRY_MEMORY(error, sampled > 0 ? rt_condenser_take(&condenser) : sampled);
    }
    RT_TRY(result);
    RT_TRY_MEMORY(error, rt_perf_import_finish(import));
    RT_TRY_MEMORY(error, rt_condenser_finish(&condenser));
    RT_TRY_MEMORY(error, rt_profile_summarize(profile));
    return 0;
}

static int read_perf_data(struct rt_profile *profile, struct rt_input *input,
                          const struct rt_open_options *options, struct ringtail_error *error)
{
    RT_SCOPED(rt_builder_free) struct rt_builder builder;
    RT_TRY_MEMORY(error, rt_builder_init(&builder, 0));
    RT_SCOPED(rt_perf_import_free) struct rt_perf_import import;
    RT_TRY(rt_perf_import_open(&import, &builder, input, options->symfs, error));
    RT_TRY(import_records(&import, options, error));
    *profile = builder.profile;
    builder.profile = (struct rt_profile){0};
    return 0;
}

static bool starts_with(const struct rt_input *input, const char *magic)
{
    return memcmp(input->head, magic, strlen(magic)) == 0;
}

/* People pack a perf.data file to send it. */
static const char *packer_of(const struct rt_input *input)
{
    static const char *const packers[][2] = {
        {"\x1f\x8b", "gzip"}, {"\x28\xb5\x2f\xfd", "zstd"}, {"\3757zXZ", "xz"}, {"BZh9", "bzip2"},
        {"PK\3\4", "zip"},
    };
    for (size_t i = 0; i < RT_COUNT(packers); i++)
        if (starts_with(input, packers[i][0]))
            return packers[i][1];
    return NULL;
}

static int read_any(struct rt_profile *profile, struct rt_input *input,
                    const struct rt_open_options *options, struct ringtail_error *error)
{
    if (rt_perf_recognize(input))
        return read_perf_data(profile, input, options, error);
    if (packer_of(input))
        return rt_fail(error, -EBADMSG, "%s is not a Ringtail recording: it is packed with %s",
                       input->name, packer_of(input));
    RT_TRY_MEMORY(error, rt_profile_init(profile));
    FILE *file = rt_input_stream(input);
    if (!file)
        return rt_fail_memory(error);
    const bool ours =
        memcmp(input->head, RT_MAGIC, RT_MIN(input->head_size, strlen(RT_MAGIC))) == 0;
    const int result = ours || !options->folded ? rt_profile_read(profile, file, input->name, error)
                                                : rt_folded_read(profile, file, input->name, error);
    fclose(file);
    return result;
}

int rt_recording_read(int fd, const char *name, const struct rt_open_options *options,
                      struct ringtail_recording **recording, struct ringtail_error *error)
{
    *recording = NULL;
    RT_SCOPED(rt_input_free) struct rt_input input;
    RT_TRY(rt_input_init(&input, fd, name, error));
    struct ringtail_recording *made = calloc(1, sizeof *made);
    if (!made)
        return rt_fail_memory(error);
    const int result = read_any(&made->profile, &input, options, error);
    if (result < 0) {
        ringtail_recording_close(made);
        return result;
    }
    made->imported = !starts_with(&input, RT_MAGIC);
    *recording = made;
    return 0;
}

int rt_recording_open_path(const char *path, struct ringtail_error *error)
{
    RT_SCOPED_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0) {
        const int code = rt_errno();
        return rt_fail(error, code, "cannot open %s: %s", path, rt_strerror(code));
    }
    /* With --kcore or --threads. For any other folder, reading it gives the right error. */
    const int inner = openat(fd, "data", O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
    return inner >= 0 ? inner : rt_take_fd(&fd);
}

int ringtail_recording_open(const char *path, struct ringtail_recording **recording,
                            struct ringtail_error *error)
{
    *recording = NULL;
    RT_SCOPED_CLOSE int fd = rt_recording_open_path(path, error);
    RT_TRY(fd);
    return rt_recording_read(fd, path, &(struct rt_open_options){0}, recording, error);
}
