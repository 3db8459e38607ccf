/* ringtail top */
#include <fcntl.h>

#include "base/system.h"
#include "quality.h"
#include "recording_options.h"
#include "run.h"
#include "signals.h"
#include "top_guard.h"
#include "top_terminal.h"
#include "top_view.h"

/* If finishing takes longer, another signal ends us. */
#define FINISH_PATIENCE (2 * RT_SECOND)
#define PUBLISH_INTERVAL (100 * RT_MILLISECOND)
#define SUMMARY_ROWS 5

static const struct option options[] = {
    TARGET_OPTIONS,
    SAMPLING_OPTIONS,
    RECORDING_OPTIONS,
    {0},
};

struct top {
    struct collection collection;
    struct debug_options debug;
    struct ringtail_recorder_options recording;
    /* -o, or NULL. */
    const char *path;
    /* Two files start in this folder, and go on without a name. */
    char *scratch;
    char *scratch_file;
    struct run run;
    struct guard guard;
    struct top_live live;
    struct ringtail_config *config;
    struct ringtail_recorder *recorder;
    pthread_t screen_thread;
};

static void parse(int argc, char **argv, struct top *top)
{
    const struct command *command = &top_command;
    for (int option; (option = next_option(command, argc, argv,
                                           "+" RECORDING_LETTERS TARGET_LETTERS SAMPLING_LETTERS,
                                           options)) != -1;) {
        if (!recording_take_option(&top->recording, &top->debug, command, option))
            collection_take_option(&top->collection, command, option);
    }
    top->path = top->recording.path;
    if (top->path && rt_equal(top->path, "-"))
        exit_usage(command, "a recording does not go to standard output; give -o a file");
    collection_finish(&top->collection, command, argv + optind);
}

static int make_scratch(struct top *top, struct ringtail_error *error)
{
    const char *parent = getenv("TMPDIR");
    parent = parent && *parent ? parent : "/tmp";
    RT_SCOPED_FREE char *folder = NULL;
    require_memory(asprintf(&folder, "%s/ringtail-XXXXXX", parent));
    if (!mkdtemp(folder)) {
        const int code = rt_errno();
        rt_error_set(error, code, "cannot write in %s: %s", parent, rt_strerror(code));
        rt_error_remedy(error, "Set TMPDIR to another folder.");
        return code;
    }
    require_memory(asprintf(&top->scratch_file, "%s/top", folder));
    top->scratch = RT_TAKE(folder);
    return 0;
}

static void remove_scratch(struct top *top)
{
    if (top->scratch) {
        unlink(top->scratch_file);
        rmdir(top->scratch);
    }
    free(RT_TAKE(top->scratch));
    free(RT_TAKE(top->scratch_file));
}

static int open_recorder(struct top *top, struct ringtail_error *error)
{
    struct collection *collection = &top->collection;
    RT_TRY(terminal_prepare(error));
    RT_TRY(make_scratch(top, error));
    RT_TRY(guard_start(&top->guard, top->scratch_file, error));
    RT_TRY(collection_configure(collection, "cpu-clock", (struct ringtail_event_options){0},
                                &top->config, error));
    top->recording.path = top->path ? top->path : top->scratch_file;
    top->recording.callback = top_live_add;
    top->recording.context = &top->live;
    guard_lend(&top->guard);
    int result = rt_recorder_open(top->config, &(struct rt_recorder_extras){&collection->labels},
                                  &collection->session, &top->recording, &top->recorder, error);
    guard_take_back(&top->guard);
    RT_TRY(result);
    RT_TRY_MEMORY(error, top_live_prepare(&top->live, top->recorder));
    return 0;
}

static void *run_screen(void *context)
{
    struct top *top = context;
    top_view_run(&top->live, top->run.command_pid ? top->guard.output_fd : -1);
    return NULL;
}

static bool is_set(const bool *flag)
{
    return __atomic_load_n(flag, __ATOMIC_RELAXED);
}

static int drain(struct top *top, struct ringtail_error *error)
{
    int result = 1;
    uint64_t next_publish = 0;
    for (int timeout_ms; result > 0 && run_goes_on(&top->run, &timeout_ms);) {
        result = ringtail_recorder_poll(top->recorder, timeout_ms, error);
        const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
        if (now >= next_publish) {
            next_publish = now + PUBLISH_INTERVAL;
            top_live_publish(&top->live, false);
        }
        /* To quit is to have the duration end now. */
        if (is_set(&top->live.quit))
            top->run.stop_at = now;
    }
    return result;
}

/* A paused table stays when its target ends, so that it can still be read and saved. */
static void linger(struct top *top)
{
    while (is_set(&top->live.held) && !is_set(&top->live.quit) && !top->run.signal &&
           !top->run.timed_out && !signals_take(0))
        nanosleep(&(struct timespec){.tv_nsec = 20 * RT_MILLISECOND}, NULL);
}

static int show_until_done(struct top *top, struct ringtail_error *error)
{
    RT_TRY(terminal_open(error));
    const int code = -pthread_create(&top->screen_thread, NULL, run_screen, top);
    if (code < 0)
        return rt_fail(error, code, "cannot start the screen's thread: %s", rt_strerror(code));
    int result = drain(top, error);
    signals_yield_at(rt_system_now(CLOCK_MONOTONIC) + FINISH_PATIENCE);
    const int finished = ringtail_recorder_finish(top->recorder, NULL, result < 0 ? NULL : error);
    signals_yield_at(0);
    result = result < 0 ? result : finished;
    top_live_publish(&top->live, true);
    if (result >= 0)
        linger(top);
    __atomic_store_n(&top->live.closing, true, __ATOMIC_RELAXED);
    terminal_wake();
    pthread_join(top->screen_thread, NULL);
    return result;
}

/* The screen has gone, so this is all that is left of a short run. */
static void print_summary(struct top *top)
{
    const struct rt_profile *profile = &top->recorder->worker.builder.profile;
    const struct top_series *series = &top->live.series.items[0];
    say("%s sample%s in %s", grouped(profile->sample_count).text, plural(profile->sample_count),
        as_duration(profile->latest.duration_ns).text);
    struct top_rows rows = {0};
    top_table_query(&series->table, &top->live.names, &(struct top_query){.since_start = true},
                    &rows);
    for (size_t i = 0; i < RT_MIN(rows.rows.count, SUMMARY_ROWS) && rows.rows.items[i].self; i++) {
        print_label(stderr, i ? "" : "hottest");
        fprintf(stderr, "%6s ", as_share(rows.rows.items[i].self, rows.weight).text);
        print_name(stderr, rows.rows.items[i].names.name);
        putc('\n', stderr);
    }
    rt_vector_free(&rows.rows);
    print_quality(stderr, profile);
    if (!top->path)
        return;
    print_label(stderr, "file");
    print_name(stderr, top->recorder->worker.files.output.path);
    putc('\n', stderr);
}

static void top_free(struct top *top)
{
    ringtail_recorder_close(top->recorder);
    remove_scratch(top);
    config_free(&top->config);
    top_live_free(&top->live);
    guard_close(&top->guard);
    run_release(&top->run);
    debug_options_free(&top->debug);
    collection_free(&top->collection);
}

static int run_top(int argc, char **argv)
{
    RT_SCOPED(top_free)
    struct top top = {
        .recording.size = sizeof top.recording, .guard = GUARD_INIT, .live = TOP_LIVE_INIT};
    parse(argc, argv, &top);
    struct ringtail_error error = {.size = sizeof error};
    run_prepare(&top.run, &top.collection);
    if (open_recorder(&top, &error) < 0) {
        collection_say_error(&top.collection, &error);
        return collection_failure_status(&top.collection);
    }
    if (!run_begin(&top.run, ringtail_recorder_session(top.recorder)))
        return run_start_failure_status(&top.run);
    if (ringtail_recorder_start(top.recorder, &error) < 0) {
        say_error(&error);
        return run_start_failure_status(&top.run);
    }
    top.live.recording_fd =
        open(top.recorder->worker.files.output.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    remove_scratch(&top);

    const bool failed = show_until_done(&top, &error) < 0;
    terminal_close();
    guard_flush(&top.guard);
    if (failed)
        say_error(&error);
    const int status = run_end(&top.run, failed);
    guard_flush(&top.guard);
    if (!failed)
        print_summary(&top);
    return status;
}

const struct command top_command = {
    .name = "top",
    .summary = "show the hottest functions, live",
    .run = run_top,
    .help =
        "Usage: ringtail top [OPTIONS] -- COMMAND [ARGUMENTS]\n"
        "       ringtail top [OPTIONS] TARGET\n"
        "\n"
        "Shows a live table of the hottest functions. Enter shows a function's callers, / "
        "filters,\n"
        "s and t sort, p pauses, w saves a recording, ? lists every key, and q quits. A command's\n"
        "output is held back until the end, and o shows the latest. On q it gets SIGTERM.\n"
        "\n"
        "Options:\n"
        "  -o, --output FILE       also record to FILE; an earlier one becomes FILE.old\n"
        "  -e, --event EVENT       what to sample (default cpu-clock); may be repeated\n"
        "      --filter EXPR       a kernel filter for the tracepoint or probe before "
        "it\n" SAMPLING_HELP
        "      --off-cpu           show waits too; e then chooses the wall, off-cpu or CPU view\n"
        "      --call-graph MODE   dwarf (the default), dwarf,BYTES for a smaller stack copy,\n"
        "                          fp for frame pointers, or none\n" DEBUG_HELP "\n" TARGET_HELP
        "\n"
        "Examples:\n"
        "  ringtail top -p 1234\n"
        "  ringtail top -- make -j8\n"
        "  sudo ringtail top -a -e cpu-clock -e page-faults\n",
};
