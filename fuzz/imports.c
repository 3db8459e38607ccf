/* The files of other tools: perf.data, through the whole recorder, and folded text. */
#include "fuzz.h"
#include "perfdata/open.h"
#include "unit/fake_kernel.h"

/* Keeps this machine's kernel symbols, and perf's cache of binaries, out of it. */
static void hide_host(void)
{
    fake_files_create();
    atexit(fake_files_destroy);
    setenv("HOME", "/dev/null", 1);
}

static void import(struct rt_cursor input, bool folded)
{
    /* Nothing can be below this root, so the files that an input names are never found. */
    const struct rt_open_options options = {.symfs = "/dev/null", .folded = folded};
    RT_SCOPED_CLOSE int fd = fuzz_file(input.at, rt_cursor_left(&input));
    struct ringtail_recording *recording;
    struct ringtail_error error = {0};
    const int result = rt_recording_read(fd, "input", &options, &recording, &error);
    if (result == 0)
        fuzz_use_profile(&recording->profile, input);
    else
        fuzz_require(error.code == result && error.cause[0]);
    ringtail_recording_close(recording);
}

static void import_perf_data(struct rt_cursor input)
{
    import(input, false);
}

static void import_folded(struct rt_cursor input)
{
    import(input, true);
}

FUZZ_TARGET(import_perf_data, "perf-data", .set_up = hide_host, .mutate = fuzz_mutate_in_place)
FUZZ_TARGET(import_folded, "folded")
