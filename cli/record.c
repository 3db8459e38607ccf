/* ringtail record */
#include <fcntl.h>
#include <sys/stat.h>

#include "base/system.h"
#include "profile/recording.h"
#include "record_summary.h"
#include "recorder/recorder.h"
#include "recording_options.h"
#include "run.h"
#include "shipping.h"
#include "signals.h"
#include "status_line.h"
#include "text.h"

/* If finishing takes longer, as with a pipe that nobody reads, another signal ends us. */
#define FINISH_PATIENCE (2 * RT_SECOND)

enum {
    OPTION_ROTATE = OPTION_FIRST_OWN,
};

static const struct option options[] = {
    TARGET_OPTIONS,    SAMPLING_OPTIONS,
    RECORDING_OPTIONS, {"rotate", required_argument, NULL, OPTION_ROTATE},
    SHIPPING_OPTIONS,  {0},
};

struct request {
    struct collection collection;
    struct debug_options debug;
    struct shipping_options shipping;
    struct ringtail_recorder_options recording;
    uint64_t rotation_ns;
};

static void request_free(struct request *request)
{
    collection_free(&request->collection);
    debug_options_free(&request->debug);
    shipping_options_free(&request->shipping);
}

static void check_path(const struct command *command, const struct request *request)
{
    const char *path = request->recording.path;
    struct stat status;
    if (rt_equal(path, "-"))
        exit_usage(command, "a recording does not go to standard output; give -o a file or a pipe");
    if (request->rotation_ns && (!*path || path[strlen(path) - 1] == '/' ||
                                 (stat(path, &status) == 0 && !S_ISREG(status.st_mode))))
        exit_usage(command,
                   "with --rotate, -o tells how the files' names begin, as DIR/day.rt does");
}

static void parse(int argc, char **argv, struct request *request)
{
    const struct command *command = &record_command;
    for (int option; (option = next_option(command, argc, argv,
                                           "+" RECORDING_LETTERS TARGET_LETTERS SAMPLING_LETTERS,
                                           options)) != -1;) {
        if (option == OPTION_ROTATE)
            request->rotation_ns =
                (uint64_t)(parse_decimal(command, "--rotate", optarg, 1, 1e9) * 1e9);
        else if (!recording_take_option(&request->recording, &request->debug, command, option) &&
                 !shipping_take_option(&request->shipping, command, option))
            collection_take_option(&request->collection, command, option);
    }
    check_path(command, request);
    shipping_finish_options(&request->shipping, command, request->rotation_ns);
    collection_finish(&request->collection, command, argv + optind);
}

static void draw_status(struct ringtail_recorder *recorder)
{
    const struct rt_worker *worker = &recorder->worker;
    struct ringtail_session_stats stats = {.size = sizeof stats};
    ringtail_session_stats(recorder->session, &stats);
    const uint64_t samples = __atomic_load_n(&worker->samples, __ATOMIC_RELAXED);
    const uint64_t truncated = __atomic_load_n(&worker->truncated, __ATOMIC_RELAXED);
    char text[256];
    snprintf(text, sizeof text, "ringtail: %.1f s, %s sample%s, %s truncated, %s lost, %s%s",
             (double)(rt_system_now(CLOCK_MONOTONIC) - recorder->checkpoints.started) / 1e9,
             grouped(samples).text, plural(samples), grouped(truncated).text,
             grouped(stats.lost + recorder->checkpoints.dropped).text,
             as_size(__atomic_load_n(&worker->bytes_written, __ATOMIC_RELAXED)).text,
             stats.command_pid ? "" : " (Ctrl-C stops)");
    status_line_draw(text);
}

static int record_until_done(struct run *run, struct ringtail_recorder *recorder,
                             struct ringtail_error *error)
{
    int result = 1;
    status_line_begin(run->command_pid);
    for (int timeout_ms; result > 0 && run_goes_on(run, &timeout_ms);) {
        result = ringtail_recorder_poll(recorder, timeout_ms, error);
        if (status_line_is_due())
            draw_status(recorder);
    }
    status_line_end();
    signals_yield_at(rt_system_now(CLOCK_MONOTONIC) + FINISH_PATIENCE);
    int finished = ringtail_recorder_finish(recorder, NULL, result < 0 ? NULL : error);
    signals_yield_at(0);
    return result < 0 ? result : finished;
}

/* Waits for a named pipe's reader, while signals can still end us. -1 for any other file. */
static int await_reader(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISFIFO(status.st_mode) ? open(path, O_WRONLY | O_CLOEXEC)
                                                                : -1;
}

static void recorder_close(struct ringtail_recorder **recorder)
{
    ringtail_recorder_close(*recorder);
}

static void tell_begun(void *shipping, const char *path)
{
    shipping_interval_begun(shipping, path);
}

static void tell_seen(void *shipping, int pid)
{
    shipping_process_seen(shipping, pid);
}

static void tell_finished(void *shipping, const char *path)
{
    shipping_interval_finished(shipping, path);
}

static int open_recorder(struct request *request, struct shipping *shipping,
                         struct ringtail_recorder **recorder, struct ringtail_error *error)
{
    struct collection *collection = &request->collection;
    RT_SCOPED(config_free) struct ringtail_config *config = NULL;
    RT_TRY(collection_configure(collection, "cpu-clock", (struct ringtail_event_options){0},
                                &config, error));
    const struct rt_recorder_extras extras = {
        .labels = &collection->labels,
        .rotation_ns = request->rotation_ns,
        .watcher = {tell_begun, tell_seen, tell_finished, shipping},
        .waits_in_poll = true,
    };
    return rt_recorder_open(config, &extras, &collection->session, &request->recording, recorder,
                            error);
}

static int run_record(int argc, char **argv)
{
    RT_SCOPED(request_free)
    struct request request = {
        .recording = {.size = sizeof request.recording, .path = RT_DEFAULT_RECORDING}};
    parse(argc, argv, &request);
    struct collection *collection = &request.collection;
    const char *path = request.recording.path;

    struct ringtail_error error = {.size = sizeof error};
    RT_SCOPED(run_release) struct run run = {0};
    /* It outlives the recorder, whose thread calls it. */
    RT_SCOPED(shipping_free) struct shipping *shipping = NULL;
    RT_SCOPED(recorder_close) struct ringtail_recorder *recorder = NULL;
    if (shipping_open(&request.shipping, path, &collection->session, &shipping, &error) < 0) {
        say_error(&error);
        return collection_failure_status(collection);
    }
    __attribute__((unused)) RT_SCOPED(rt_close) int pipe_fd = await_reader(path);
    run_prepare(&run, collection);
    if (open_recorder(&request, shipping, &recorder, &error) < 0) {
        collection_say_error(collection, &error);
        return collection_failure_status(collection);
    }
    if (!run_begin(&run, ringtail_recorder_session(recorder)))
        return run_start_failure_status(&run);
    if (ringtail_recorder_start(recorder, &error) < 0) {
        say_error(&error);
        return run_start_failure_status(&run);
    }
    bool failed = record_until_done(&run, recorder, &error) < 0;
    if (failed) {
        say_error(&error);
        say("recording has stopped; what was written before stays readable");
    } else {
        print_record_summary(&recorder->worker);
    }
    const bool shipped = shipping_close(shipping);
    if (!failed)
        print_next_step(&run, &recorder->worker);
    failed |= !shipped;
    return run_end(&run, failed);
}

const struct command record_command = {
    .name = "record",
    .summary = "profile a command, running processes or the machine",
    .run = run_record,
    .help =
        "Usage: ringtail record [OPTIONS] -- COMMAND [ARGUMENTS]\n"
        "       ringtail record [OPTIONS] TARGET\n"
        "\n"
        "Samples a command with its threads and children, unwinds its stacks while it runs, and\n"
        "writes them, named, to a file. It needs no frame pointers and no debug information.\n"
        "\n"
        "Options:\n"
        "  -o, --output FILE       the recording (default ringtail.rt); an earlier one becomes\n"
        "                          FILE.old\n"
        "  -e, --event EVENT       what to sample (default cpu-clock); may be repeated\n"
        "      --filter EXPR       a kernel filter for the tracepoint or probe before "
        "it\n" SAMPLING_HELP
        "      --call-graph MODE   dwarf (the default), dwarf,BYTES for a smaller stack copy,\n"
        "                          fp for frame pointers, or none\n"
        "      --off-cpu           record waits too, each under the stack that began "
        "it\n" DEBUG_HELP "\n"
        "Running all day:\n"
        "      --rotate SECONDS    a file for each interval: -o day.rt gives "
        "day-TIMESTAMP.rt\n" SHIPPING_HELP "\n" TARGET_HELP "\n"
        "The exit status is the command's own, 127 if it is not found, 126 if it cannot be run,\n"
        "and 125 if ringtail fails.\n"
        "\n"
        "Examples:\n"
        "  ringtail record -- ./program input.txt\n"
        "  ringtail record -F 4999 -o build.rt -- make -j8\n"
        "  ringtail record -p 1234 -d 10\n"
        "  ringtail record --off-cpu -p 1234 -d 1\n"
        "  ringtail record --debug-dir symbols/ -- ./stripped-program\n"
        "  ringtail record -e '{cpu-clock,page-faults}' -- ./program\n"
        "  sudo ringtail record -a -F 99 --rotate 60 --keep 1440 -o /var/lib/ringtail/day.rt\n"
        "  sudo ringtail record -e syscalls:sys_enter_write --filter 'fd == 2' -- ./program\n",
};
