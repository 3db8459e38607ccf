/* ringtail export */
#include <strings.h>
#include <sys/stat.h>

#include "export/facts.h"
#include "export/firefox.h"
#include "export/folded.h"
#include "export/gzip.h"
#include "export/html.h"
#include "export/native.h"
#include "export/perfetto.h"
#include "export/perfview.h"
#include "export/pprof.h"
#include "export/script.h"
#include "export/speedscope.h"
#include "export/svg.h"
#include "export/ticks.h"
#include "profile/tree.h"
#include "quality.h"
#include "replacement.h"
#include "selection.h"

enum {
    OPTION_FORMAT = OPTION_AFTER_SELECTION,
    OPTION_WEIGHT
};

static const struct option options[] = {
    {"input", required_argument, NULL, 'i'},
    {"output", required_argument, NULL, 'o'},
    SELECTION_OPTIONS,
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"weight", no_argument, NULL, OPTION_WEIGHT},
    {0},
};

enum trait {
    BINARY = 1 << 0,
    /* Its readers also take it gzipped, so it is for an OUT that ends in .gz. */
    MAY_GZIP = 1 << 1,
    EVERY_EVENT = 1 << 2,
    /* It has one number to a stack, which is the count of samples unless --weight is given. */
    COUNTS_SAMPLES = 1 << 3,
    /* It holds all that a recording does, and is kept as private. */
    SECRET = 1 << 4,
    /* Its reader counts samples, so they are taken again: see export/ticks.h. */
    IN_TICKS = 1 << 5,
};

struct format {
    const char *name;
    const char *endings[4];
    rt_exporter *write;
    unsigned traits;
};

/* The first is the default, and the first ending that fits is taken. */
static const struct format formats[] = {
    {"folded", {".folded", ".txt"}, rt_export_folded, COUNTS_SAMPLES},
    {"html", {".html", ".htm"}, rt_export_html, EVERY_EVENT},
    {"svg", {".svg"}, rt_export_svg, 0},
    {"pprof", {".pprof", ".pb.gz"}, rt_export_pprof, BINARY},
    {"speedscope", {".speedscope.json", ".speedscope.json.gz"}, rt_export_speedscope, MAY_GZIP},
    {"firefox", {".firefox.json", ".json.gz"}, rt_export_firefox, MAY_GZIP},
    {"perfetto",
     {".pftrace", ".perfetto-trace", ".pftrace.gz"},
     rt_export_perfetto,
     BINARY | MAY_GZIP | IN_TICKS},
    {"perfview", {".perfview.xml"}, rt_export_perfview, 0},
    {"script", {".perf", ".script"}, rt_export_script, 0},
    {"rt", {".rt"}, rt_export_native, BINARY | EVERY_EVENT | SECRET},
};

struct request {
    struct selection_options selection;
    const struct format *format;
    const char *output;
    bool weights;
};

static bool has_ending(const char *path, const char *ending)
{
    return path && strlen(path) >= strlen(ending) &&
           strcasecmp(path + strlen(path) - strlen(ending), ending) == 0;
}

/* Any other ending is refused, so that a later format can claim it without changing a script. */
static const struct format *format_implied_by(const char *output)
{
    const char *dot = output ? strrchr(output, '.') : NULL;
    if (!dot || strchr(dot, '/'))
        return formats;
    for (const struct format *format = formats; format < formats + RT_COUNT(formats); format++)
        for (const char *const *ending = format->endings; *ending; ending++)
            if (has_ending(output, *ending))
                return format;
    exit_usage(&export_command, "the ending of '%s' names no format; give --format", output);
}

static const struct format *format_named(const char *name)
{
    char list[256];
    size_t length = 0;
    for (const struct format *format = formats; format < formats + RT_COUNT(formats); format++) {
        if (rt_equal(name, format->name))
            return format;
        length += (size_t)snprintf(list + length, sizeof list - length, "%s%s", length ? ", " : "",
                                   format->name);
    }
    exit_usage(&export_command, "there is no format '%s'; the formats are: %s", name, list);
}

static void request_free(struct request *request)
{
    selection_options_free(&request->selection);
}

static struct request parse(int argc, char **argv)
{
    const struct command *command = &export_command;
    struct request request = {0};
    const char *format = NULL;
    for (int option;
         (option = next_option(command, argc, argv, "i:o:" SELECTION_LETTERS, options)) != -1;) {
        if (option == 'i')
            request.selection.input_path = optarg;
        else if (option == 'o')
            request.output = optarg;
        else if (option == OPTION_FORMAT)
            format = optarg;
        else if (option == OPTION_WEIGHT)
            request.weights = true;
        else
            selection_take_option(&request.selection, command, option);
    }
    request.format = format ? format_named(format) : format_implied_by(request.output);
    selection_add_paths(&request.selection, argv + optind);
    return request;
}

static bool would_overwrite_input(const struct request *request)
{
    struct stat output;
    if (!request->output || rt_equal(request->output, "-") || stat(request->output, &output) < 0)
        return false;
    rt_vector_each(path, &request->selection.paths) {
        struct stat input;
        if ((rt_equal(*path, "-") ? fstat(STDIN_FILENO, &input) : stat(*path, &input)) == 0 &&
            S_ISREG(input.st_mode) && input.st_dev == output.st_dev &&
            input.st_ino == output.st_ino)
            return true;
    }
    return false;
}

static void say_other_events(const struct rt_profile *profile, const struct rt_selection *selection)
{
    for (uint32_t other = 0; other < profile->events.count; other++)
        if (other != selection->event && profile->events.items[other].role == RT_EVENT_SAMPLED &&
            input_event_has_stacks(profile, other))
            say("this is %s; the recording also has -e %s", rt_selection_name(profile, selection),
                rt_profile_text(profile, profile->events.items[other].name));
}

static void say_quantum(const struct rt_export *export)
{
    const uint64_t quantum = rt_ticks_quantum(export);
    const bool is_time =
        rt_selection_unit(export->profile, &export->selection) == RT_UNIT_NANOSECONDS;
    if (rt_ticks_follow_weight(export))
        say("this format's viewer counts samples, so it gets one for every %s of %s",
            (is_time ? as_duration(quantum) : grouped(quantum)).text,
            rt_selection_name(export->profile, &export->selection));
    else if (quantum > 1)
        say("there are too many samples to write each; one stands for %s", grouped(quantum).text);
}

static void say_caveats(const struct request *request, const struct rt_export *export)
{
    const struct rt_profile *profile = export->profile;
    const unsigned traits = request->format->traits;
    say_losses(profile);
    if (!request->selection.event && !(traits & EVERY_EVENT))
        say_other_events(profile, &export->selection);
    if (traits & EVERY_EVENT
            ? !profile->samples.count
            : !rt_selection_next(profile, &export->selection, &(struct rt_pick){0}))
        say("warning: there are no samples to export");
    else if (traits & COUNTS_SAMPLES && !export->weights &&
             rt_selection_has_waits(profile, &export->selection))
        say("warning: these are counts of samples, which say little of how long waits were; give "
            "--weight for the time");
    else if (traits & IN_TICKS)
        say_quantum(export);
}

static int write_export(const struct request *request, const struct rt_export *export)
{
    const struct format *format = request->format;
    const bool gzip = format->traits & MAY_GZIP && has_ending(request->output, ".gz");
    RT_SCOPED(replacement_free) struct replacement output;
    if (!replacement_open(&output, request->output, format->traits & SECRET))
        return STATUS_FAILURE;
    if (format->traits & BINARY && isatty(fileno(output.file))) {
        say("%s is a binary format, and is not written to a terminal; give -o profile%s",
            format->name, format->endings[0]);
        return STATUS_USAGE;
    }
    static char buffer[65536];
    setvbuf(output.file, buffer, _IOFBF, sizeof buffer);
    say_caveats(request, export);
    const int result = gzip ? rt_export_gzipped(format->write, export, output.file)
                            : format->write(export, output.file);
    if (result < 0) {
        say("cannot write %s: %s", output.file == stdout ? "to standard output" : request->output,
            result == -E2BIG ? RT_TREE_TOO_LARGE : strerror(-result));
        return STATUS_FAILURE;
    }
    return replacement_commit(&output) ? 0 : STATUS_FAILURE;
}

static int run_export(int argc, char **argv)
{
    RT_SCOPED(request_free) struct request request = parse(argc, argv);
    if (would_overwrite_input(&request)) {
        say("%s is the recording itself; give -o another file", request.output);
        return STATUS_FAILURE;
    }
    struct rt_export export = {.weights = request.weights};
    RT_SCOPED(input_close)
    struct ringtail_recording *recording = selection_open(&request.selection, &export.selection);
    if (!recording)
        return STATUS_FAILURE;
    export.profile = &recording->profile;
    return write_export(&request, &export);
}

const struct command export_command = {
    .name = "export",
    .summary = "write a recording in another tool's format",
    .run = run_export,
    .help =
        "Usage: ringtail export [OPTIONS] [FILE...]\n"
        "\n"
        "Converts a recording (default ringtail.rt), or several merged into one.\n"
        "\n"
        "Options:\n"
        "  -i, --input FILE     another way to give FILE\n"
        "  -o, --output OUT     where to write (default -, standard output)\n"
        "      --format FORMAT  needed unless OUT's ending tells (default folded)\n"
        "      --weight         count weights, which are nanoseconds for time, not samples\n"
        "\n"
        "Formats:\n"
        "  html        .html             one page that works offline: flame graph, table, "
        "timeline\n"
        "  svg         .svg              a flame graph, for a browser or a document\n"
        "  pprof       .pprof, .pb.gz    for go tool pprof and profile servers\n"
        "  firefox     .json.gz          for the Firefox Profiler; .firefox.json is not gzipped\n"
        "  speedscope  .speedscope.json  for speedscope\n"
        "  perfetto    .pftrace          for Perfetto\n"
        "  perfview    .perfview.xml     for PerfView\n"
        "  script      .perf             the text of perf script, for tools that parse it\n"
        "  rt          .rt               a recording, from a selection or a perf.data file\n"
        "  folded      .folded, .txt     'thread;root;...;leaf COUNT', for flame graph tools.\n"
        "                                Kernel frames end in _[k], and a stack that did not\n"
        "                                reach its root starts with [truncated].\n"
        "\n" SELECTION_HELP "\n"
        "Examples:\n"
        "  ringtail export -o profile.html\n"
        "  ringtail export --thread 'worker*' --time 2-5 -o workers.svg\n"
        "  ringtail export build.rt -o build.pprof && go tool pprof -top build.pprof\n"
        "  ringtail export --format folded --weight | flamegraph.pl > profile.svg\n",
};
