/* ringtail trace */
#include "base/system.h"
#include "call_graph.h"
#include "destination.h"
#include "recorder/setup.h"
#include "run.h"
#include "signals.h"
#include "text.h"
#include "trace_file.h"
#include "trace_stream.h"

/* A virtual CPU can stall for milliseconds between stamping a record and publishing it. */
#define ORDER_MARGIN (10 * RT_MILLISECOND)
/* How long the output may stand still after a signal has asked us to stop. */
#define OUTPUT_PATIENCE (2 * RT_SECOND)
/* A second signal this soon is a copy of the first, such as timeout(1) sends. */
#define SIGNAL_ECHO (200 * RT_MILLISECOND)

enum {
    OPTION_CALL_GRAPH = OPTION_FIRST_OWN,
    OPTION_JSON,
    OPTION_SIDE_BAND,
    OPTION_SWITCH_EVENTS,
    OPTION_SYMFS,
};

static const struct option options[] = {
    TARGET_OPTIONS,
    SAMPLING_OPTIONS,
    {"input", required_argument, NULL, 'i'},
    {"symfs", required_argument, NULL, OPTION_SYMFS},
    {"output", required_argument, NULL, 'o'},
    {"json", no_argument, NULL, OPTION_JSON},
    {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH},
    {"side-band", no_argument, NULL, OPTION_SIDE_BAND},
    {"switch-events", no_argument, NULL, OPTION_SWITCH_EVENTS},
    {0},
};

struct trace {
    struct collection collection;
    struct ringtail_recorder_options stacks;
    uint32_t side_band;
    struct destination destination;
    struct run run;
    struct trace_stream stream;
    struct trace_printer printer;
    struct trace_file file;
};

/* A file shows all that it has, unless events are chosen. */
static void finish_for_file(struct trace *trace, bool live, char **rest)
{
    if (live || *rest)
        exit_usage(&trace_command,
                   "-i reads a file, and takes no target, command or option for them");
    rt_vector_each(event, &trace->collection.events)
        require_memory(rt_vector_push(&trace->file.events, event->name));
    trace->printer.side_band |= trace->file.events.count == 0;
    trace->file.switches = trace->side_band || trace->file.events.count == 0;
}

static void parse(int argc, char **argv, struct trace *trace)
{
    const struct command *command = &trace_command;
    struct collection *collection = &trace->collection;
    bool live = false;
    for (int option;
         (option = next_option(command, argc, argv, "+i:o:g" TARGET_LETTERS SAMPLING_LETTERS,
                               options)) != -1;) {
        if (option == 'i')
            trace->file.path = optarg;
        else if (option == OPTION_SYMFS)
            trace->file.symfs = optarg;
        else if (option == 'o')
            trace->destination.path = optarg;
        else if (option == 'g' && trace->stacks.call_graph == RINGTAIL_CALL_GRAPH_NONE)
            trace->stacks.call_graph = RINGTAIL_CALL_GRAPH_DWARF;
        else if (option == OPTION_CALL_GRAPH)
            parse_call_graph(command, optarg, &trace->stacks);
        else if (option == OPTION_JSON)
            trace->printer.json = true;
        else if (option == OPTION_SIDE_BAND)
            trace->printer.side_band = true;
        else if (option == OPTION_SWITCH_EVENTS)
            trace->side_band |= RINGTAIL_SIDE_BAND_SWITCHES;
        else if (option != 'g') {
            collection_take_option(collection, command, option);
            live |= option != 'e';
        }
        if (option == 'g' || option == OPTION_CALL_GRAPH)
            trace->file.no_stacks = trace->stacks.call_graph == RINGTAIL_CALL_GRAPH_NONE;
    }
    if (trace->file.path) {
        finish_for_file(trace, live, argv + optind);
        return;
    }
    if (trace->file.symfs)
        exit_usage(command, "--symfs is for a perf.data file; give one with -i");
    if (!collection->events.count && !trace->printer.side_band && !trace->side_band)
        exit_usage(command, "give an event with -e; 'ringtail list' shows them");
    collection_finish(collection, command, argv + optind);
    collection->session.order_margin_ns = ORDER_MARGIN;
    trace->printer.stacks = trace->stacks.call_graph != RINGTAIL_CALL_GRAPH_NONE;
}

static int open_session(struct trace *trace, struct ringtail_error *error)
{
    struct trace_printer *printer = &trace->printer;
    RT_SCOPED(config_free) struct ringtail_config *config = NULL;
    RT_TRY(collection_configure(&trace->collection, "dummy",
                                (struct ringtail_event_options){.side_band = trace->side_band},
                                &config, error));
    RT_TRY(trace_events_prepare(config, &printer->events, error));
    RT_TRY(rt_setup_session(config, &trace->collection.session, &trace->stacks,
                            &trace->stream.session, error));
    const uint64_t wall_time = rt_system_now(CLOCK_REALTIME);
    RT_TRY_MEMORY(error, trace_printer_init(
                             printer, wall_time - ringtail_session_now(trace->stream.session)));
    RT_TRY_MEMORY(error, rt_setup_add_events(&printer->builder.profile, config,
                                             &trace->collection.labels, trace->stream.session));
    trace->stream.queue = &printer->queue;
    return 0;
}

static struct ringtail_session_stats stats_of(const struct trace *trace)
{
    struct ringtail_session_stats stats = {.size = sizeof stats};
    ringtail_session_stats(trace->stream.session, &stats);
    return stats;
}

/* Before the first event, since a trace may have no end to wait for. */
static void say_fallbacks(const struct trace *trace)
{
    const uint64_t fallbacks = stats_of(trace).fallbacks;
    for (uint32_t bit = 1; ringtail_fallback_name(bit); bit <<= 1)
        if (fallbacks & bit)
            say("%s: %s", ringtail_fallback_name(bit), ringtail_fallback_describe(bit));
}

static int trace_until_done(struct trace *trace, struct ringtail_error *error)
{
    for (int timeout_ms; !ringtail_session_finished(trace->stream.session) &&
                         trace_printer_check(&trace->printer) == 0 &&
                         run_goes_on(&trace->run, &timeout_ms);)
        RT_TRY(trace_stream_poll(&trace->stream, timeout_ms, error));
    return trace_stream_finish(&trace->stream, error);
}

/*
 * A slow reader, such as a pager, is waited for. After a signal, that lasts only while it keeps
 * reading, and a second signal ends it.
 */
static void await_printer(struct trace *trace)
{
    struct trace_printer *printer = &trace->printer;
    uint64_t written = 0;
    uint64_t written_at = rt_system_now(CLOCK_MONOTONIC);
    uint64_t signalled_at = trace->run.signal ? written_at : 0;
    while (!trace_printer_join(printer)) {
        const uint64_t now = rt_system_now(CLOCK_MONOTONIC);
        const uint64_t progress = __atomic_load_n(&printer->bytes_written, __ATOMIC_RELAXED);
        written_at = progress == written ? written_at : now;
        written = progress;
        const bool signalled = signals_take(0);
        if (signalled && !signalled_at)
            signalled_at = now;
        if (signalled_at &&
            ((signalled && now > signalled_at + SIGNAL_ECHO) || now > written_at + OUTPUT_PATIENCE))
            trace_printer_abandon(printer);
    }
}

static void say_summary(struct trace *trace)
{
    const struct ringtail_session_stats stats = stats_of(trace);
    struct trace_printer *printer = &trace->printer;
    const struct rt_profile *profile = &printer->builder.profile;
    const uint64_t unwritten = trace->stream.samples_queued - printer->samples_written;
    say("%s event%s, %s lost", grouped(printer->samples_written).text,
        plural(printer->samples_written),
        grouped(stats.lost + trace->stream.dropped + unwritten).text);
    trace_say_count(stats.lost, "record",
                    "did not fit the rings. Raise -m, or narrow it with --filter.");
    trace_say_count(trace->stream.dropped, "record",
                    "came faster than the output took them. Use -o, or narrow it with --filter.");
    trace_say_count(unwritten, "event", "could not be written.");
    trace_say_count(stats.late, "record", "came out of order, marked 'late'.");
    trace_say_count(stats.malformed + stats.unknown, "record", "could not be decoded.");
    trace_say_count(stats.throttles, "pause", "came from the kernel, for sampling too fast.");
    trace_say_count(rt_profile_truncated(profile), "stack", "did not reach the root.");
    if (stats.unsettled_attaches)
        say("threads kept appearing during the attach, so some may have been missed.");
    if (stats.undescribed)
        say("some processes could not be read from /proc, so names may be missing.");
    if (rt_builder_note_limits(&printer->builder) < 0)
        say("out of memory");
    rt_vector_each(note, &profile->notes)
        say("%s", rt_profile_text(profile, note->text));
}

static void say_output_failure(const struct trace *trace, int failure)
{
    say("cannot write %s: %s", destination_name(&trace->destination),
        failure == -ECANCELED ? "stopped while waiting for its reader" : strerror(-failure));
}

static int run_to_the_end(struct trace *trace)
{
    struct ringtail_error error = {.size = sizeof error};
    bool failed = trace_until_done(trace, &error) < 0;
    if (failed)
        say_error(&error);
    const int early_failure = __atomic_load_n(&trace->printer.failure, __ATOMIC_RELAXED);
    if (early_failure)
        say_output_failure(trace, early_failure);
    /* As in any pipeline, the command ends when its reader has had enough. */
    trace->run.timed_out |= early_failure == -EPIPE;
    const int status = run_end(&trace->run, failed);
    await_printer(trace);
    if (trace->printer.failure && !early_failure)
        say_output_failure(trace, trace->printer.failure);
    failed |= !destination_close(&trace->destination) || trace->printer.failure;
    say_summary(trace);
    return failed ? collection_failure_status(&trace->collection) : status;
}

static void trace_free(struct trace *trace)
{
    trace_printer_free(&trace->printer);
    ringtail_session_close(trace->stream.session);
    run_release(&trace->run);
    destination_free(&trace->destination);
    collection_free(&trace->collection);
    rt_vector_free(&trace->file.events);
}

static int run_trace(int argc, char **argv)
{
    RT_SCOPED(trace_free)
    struct trace trace = {
        .stacks = {.size = sizeof trace.stacks, .call_graph = RINGTAIL_CALL_GRAPH_NONE},
        .destination.path = "-",
    };
    parse(argc, argv, &trace);
    if (trace.file.path)
        return trace_file_run(&trace.file, &trace.printer, &trace.destination);
    const int failure = collection_failure_status(&trace.collection);
    if (!destination_prepare(&trace.destination))
        return failure;
    struct ringtail_error error = {.size = sizeof error};
    run_prepare(&trace.run, &trace.collection);
    if (open_session(&trace, &error) < 0) {
        collection_say_error(&trace.collection, &error);
        return failure;
    }
    if (!destination_open(&trace.destination))
        return failure;
    int result = trace_printer_start(&trace.printer, fileno(trace.destination.file));
    if (result < 0) {
        say("cannot start the thread that writes: %s", strerror(-result));
        return failure;
    }
    say_fallbacks(&trace);
    if (!run_begin(&trace.run, trace.stream.session))
        return run_start_failure_status(&trace.run);
    if (ringtail_session_start(trace.stream.session, &error) < 0) {
        say_error(&error);
        return run_start_failure_status(&trace.run);
    }
    return run_to_the_end(&trace);
}

const struct command trace_command = {
    .name = "trace",
    .summary = "show events as they happen, with their fields",
    .run = run_trace,
    .help =
        "Usage: ringtail trace [OPTIONS] -e EVENT... -- COMMAND [ARGUMENTS]\n"
        "       ringtail trace [OPTIONS] -e EVENT... TARGET\n"
        "       ringtail trace [OPTIONS] -i FILE\n"
        "\n"
        "Shows each event as it happens, in time order, with a tracepoint's fields decoded. What\n"
        "is lost is marked where it is missing, and added up on standard error at the end.\n"
        "With -i, it shows all records of a perf.data file, or with -e only those events.\n"
        "\n"
        "Options:\n"
        "  -e, --event EVENT       what to show; may be repeated. See 'ringtail list'\n"
        "      --filter EXPR       a kernel filter for the tracepoint or probe before it\n"
        "  -i, --input FILE        read a perf.data file; - is standard input\n"
        "      --symfs DIR         look below DIR for the binaries of that file\n"
        "  -o, --output OUT        where to write (default -, standard output)\n"
        "      --json              one JSON object a line; use -o if the COMMAND prints too\n"
        "  -g                      show stacks, as --call-graph dwarf does\n"
        "      --call-graph MODE   dwarf, dwarf,BYTES, fp or none (the default)\n"
        "      --side-band         also show mappings, names, forks and exits\n"
        "      --switch-events     also show context switches\n"
        "  -F, --freq HZ           show only this many a second (default: every hit; for clocks\n"
        "                          and hardware events, 999)\n"
        "  -c, --count PERIOD      instead, show one in every PERIOD\n"
        "  -m, --mmap-pages PAGES  each CPU's ring, in pages or as 512K, 8M and so on\n"
        "\n" TARGET_HELP "\n"
        "The exit status is the command's own, 127 if it is not found, 126 if it cannot be run,\n"
        "and 125 if ringtail fails. If the output's reader leaves, a COMMAND gets SIGTERM.\n"
        "\n"
        "Examples:\n"
        "  sudo ringtail trace -e syscalls:sys_enter_openat -- ls\n"
        "  sudo ringtail trace --json -e syscalls:sys_enter_write --filter 'fd == 2' -p 1234\n"
        "  sudo ringtail trace -g -e uprobe:./program:parse_line -- ./program\n"
        "  ringtail trace -e page-faults --side-band -- ./program\n"
        "  ringtail trace --json -i perf.data -e sched:sched_switch\n",
};
