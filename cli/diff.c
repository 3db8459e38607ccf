/* ringtail diff */
#include "diff.h"

#include "replacement.h"
#include "table.h"

/* Apart from STATUS_FAILURE, so that a script can tell a slower program from a missing file. */
#define STATUS_OVER_THRESHOLD 3

enum {
    OPTION_FAIL_ABOVE = OPTION_AFTER_SELECTION,
    OPTION_MIN_PERCENT,
    OPTION_ABSOLUTE,
    OPTION_JSON
};

static const struct option options[] = {
    SELECTION_OPTIONS,
    {"output", required_argument, NULL, 'o'},
    {"limit", required_argument, NULL, 'n'},
    {"fail-above", required_argument, NULL, OPTION_FAIL_ABOVE},
    {"min-percent", required_argument, NULL, OPTION_MIN_PERCENT},
    {"absolute", no_argument, NULL, OPTION_ABSOLUTE},
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

struct request {
    struct selection_options selection;
    struct diff diff;
    const char *graph;
    size_t limit;
    bool json;
};

static void request_free(struct request *request)
{
    struct diff *diff = &request->diff;
    selection_options_free(&request->selection);
    rt_names_free(&diff->sides[BEFORE].files);
    rt_names_free(&diff->sides[AFTER].files);
    input_close(&diff->recording);
    rt_vector_free(&diff->runs);
    rt_tree_free(&diff->tree);
    free(diff->selves);
}

static void take_sides(struct request *request, char **rest)
{
    if (!rest[0] || !rest[1])
        exit_usage(&diff_command, "give two recordings: BEFORE and AFTER");
    if (rest[2])
        exit_usage(&diff_command, "'%s' is one too many; for several runs, give two folders",
                   rest[2]);
    if (rt_equal(rest[0], "-") && rt_equal(rest[1], "-"))
        exit_usage(&diff_command, "only one side can be standard input");
    request->diff.sides[BEFORE].path = rest[0];
    request->diff.sides[AFTER].path = rest[1];
}

static struct request parse(int argc, char **argv)
{
    const struct command *command = &diff_command;
    struct request request = {.diff = {.threshold_percent = -1, .least_percent = 1}};
    struct diff *diff = &request.diff;
    const char *limit = NULL;
    for (int option;
         (option = next_option(command, argc, argv, "o:n:" SELECTION_LETTERS, options)) != -1;) {
        if (option == 'o')
            request.graph = optarg;
        else if (option == 'n')
            limit = optarg;
        else if (option == OPTION_FAIL_ABOVE)
            diff->threshold_percent = parse_decimal(command, "--fail-above", optarg, 0, 1e5);
        else if (option == OPTION_MIN_PERCENT)
            diff->least_percent = parse_decimal(command, "--min-percent", optarg, 0, 100);
        else if (option == OPTION_ABSOLUTE)
            diff->absolute = true;
        else if (option == OPTION_JSON)
            request.json = true;
        else
            selection_take_option(&request.selection, command, option);
    }
    /* Any other ending is refused, so that a later format can claim it. */
    const char *ending = request.graph ? strrchr(request.graph, '.') : NULL;
    if (request.graph && !(ending && strcasecmp(ending, ".svg") == 0))
        exit_usage(command, "-o writes a flame graph, whose file must end in .svg");
    take_sides(&request, argv + optind);
    request.limit = parse_limit(command, limit, request.json);
    diff->has_threshold = diff->threshold_percent >= 0;
    diff->wants_branches = request.graph;
    diff->filter = selection_words(&request.selection);
    return request;
}

static bool write_graph(const struct diff *diff, const char *path)
{
    RT_SCOPED(replacement_free) struct replacement output = {0};
    if (!replacement_open(&output, path, false))
        return false;
    if (draw_diff(diff, output.file) == 0)
        return replacement_commit(&output);
    say("out of memory");
    return false;
}

/* On standard error, so that a job's log has it wherever the table went. */
static void say_failures(const struct diff *diff)
{
    for (size_t i = 0, said = 0; i < diff->tree.entries.count && said < 10; i++) {
        if (!is_failure(diff, i))
            continue;
        const bool by_self = diff->selves[i].fails;
        say("%s: %s %s", diff->tree.entries.items[i].name, by_self ? "self" : "total",
            as_change(by_self ? &diff->selves[i] : &diff->totals[i]).text);
        said++;
    }
    say("failed: %zu function%s grew by more than %g%%", diff->failures, plural(diff->failures),
        diff->threshold_percent);
}

static int run_diff(int argc, char **argv)
{
    RT_SCOPED(request_free) struct request request = parse(argc, argv);
    struct diff *diff = &request.diff;
    if (!diff_list_files(&diff->sides[BEFORE]) || !diff_list_files(&diff->sides[AFTER]) ||
        !diff_open_runs(diff, &request.selection))
        return STATUS_FAILURE;
    require_memory(diff_judge(diff));
    require_memory(diff_conclude(diff));
    if (request.graph && !write_graph(diff, request.graph))
        return STATUS_FAILURE;
    require_memory((request.json ? print_diff_json : print_diff)(diff, request.limit));
    if (output_close(stdout, NULL) != 0)
        return STATUS_FAILURE;
    if (diff->failures == 0)
        return 0;
    say_failures(diff);
    return STATUS_OVER_THRESHOLD;
}

const struct command diff_command = {
    .name = "diff",
    .summary = "compare two recordings, and tell changes from noise",
    .run = run_diff,
    .help =
        "Usage: ringtail diff [OPTIONS] BEFORE AFTER\n"
        "\n"
        "Lists the functions by how much they changed, and marks the changes that may be noise.\n"
        "Each side is a recording, or a folder with one for each of several runs. A drift that\n"
        "most functions share is put down to the machine, as are page faults, interrupts and\n"
        "being preempted.\n"
        "\n"
        "Options:\n"
        "  -o, --output OUT       also draw a differential flame graph; OUT ends in .svg\n"
        "  -n, --limit COUNT      how many functions to list (default 25; 0 for all)\n"
        "      --fail-above P     exit with 3 if a function grew by over P%, beyond its noise\n"
        "      --min-percent P    functions with a smaller share never fail (default 1)\n"
        "      --absolute         compare the times as they are, with nothing put down to the\n"
        "                         machine\n"
        "      --json             write one JSON object, with all functions unless -n is given\n"
        "\n" SELECTION_HELP "\n"
        "Examples:\n"
        "  ringtail diff before.rt after.rt -o change.svg\n"
        "  ringtail diff ringtail.rt.old ringtail.rt --thread 'worker*'\n"
        "  ringtail diff main-runs/ branch-runs/ --fail-above 10\n",
};
