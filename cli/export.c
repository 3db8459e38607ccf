/* ringtail export */
#include <sys/stat.h>

#include "export/folded.h"
#include "quality.h"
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

struct request {
    struct selection_options selection;
    const char *output;
    bool weights;
};

/* Any other ending is refused, so that a later format can claim it without changing a script. */
static bool implies_folded(const char *output)
{
    const char *ending = output ? strrchr(output, '.') : NULL;
    return !ending || strchr(ending, '/') || rt_equal(ending, ".folded") ||
           rt_equal(ending, ".txt");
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
            selection_add_path(&request.selection, optarg);
        else if (option == 'o')
            request.output = optarg;
        else if (option == OPTION_FORMAT)
            format = optarg;
        else if (option == OPTION_WEIGHT)
            request.weights = true;
        else
            selection_take_option(&request.selection, command, option);
    }
    if (format && !rt_equal(format, "folded"))
        exit_usage(command, "there is no format '%s'; the formats are: folded", format);
    if (!format && !implies_folded(request.output))
        exit_usage(command, "the ending of '%s' names no format; give --format", request.output);
    selection_add_paths(&request.selection, argv + optind);
    return request;
}

static bool is_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static void say_other_events(const struct rt_profile *profile, uint32_t event)
{
    for (uint32_t other = 0; other < profile->events.count; other++)
        if (other != event && input_event_has_stacks(profile, other))
            say("this is %s; the recording also has -e %s",
                rt_profile_text(profile, profile->events.items[event].name),
                rt_profile_text(profile, profile->events.items[other].name));
}

static int run_export(int argc, char **argv)
{
    RT_SCOPED(request_free) struct request request = parse(argc, argv);
    if (request.output && is_same_file(request.selection.paths.items[0], request.output)) {
        say("%s is the recording itself; give -o another file", request.output);
        return STATUS_FAILURE;
    }
    struct rt_selection selection;
    RT_SCOPED(input_close)
    struct ringtail_recording *recording = selection_open(&request.selection, &selection);
    if (!recording)
        return STATUS_FAILURE;
    const struct rt_profile *profile = &recording->profile;
    const uint32_t event = selection.event;
    FILE *file = output_open(request.output);
    if (!file)
        return STATUS_FAILURE;
    say_losses(profile);
    if (!request.selection.event)
        say_other_events(profile, event);
    if (!input_event_has_stacks(profile, event))
        say("warning: there are no samples to export");
    require_memory(
        rt_export_folded(&(struct rt_export){profile, selection, request.weights}, file));
    return output_close(file, request.output);
}

const struct command export_command = {
    .name = "export",
    .summary = "write a recording in another tool's format",
    .run = run_export,
    .help =
        "Usage: ringtail export [OPTIONS] [FILE]\n"
        "\n"
        "Converts a recording (default ringtail.rt).\n"
        "\n"
        "Options:\n"
        "  -i, --input FILE     another way to give FILE\n"
        "  -o, --output OUT     where to write (default -, standard output)\n"
        "      --format FORMAT  needed unless OUT's ending tells (default folded)\n"
        "      --weight         count weights, which are nanoseconds for time, not samples\n"
        "\n"
        "Formats:\n"
        "  folded (.folded, .txt)  'thread;root;...;leaf COUNT', as flame graph tools read it.\n"
        "                          Kernel frames end in _[k], and a stack that did not reach\n"
        "                          its root starts with [truncated].\n"
        "\n" SELECTION_HELP "\n"
        "Examples:\n"
        "  ringtail export --format folded | flamegraph.pl > profile.svg\n"
        "  ringtail export build.rt --weight -o build.folded\n",
};
