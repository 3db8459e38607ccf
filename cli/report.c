/* ringtail report */
#include "report.h"

#include "profile/names.h"
#include "table.h"

enum {
    OPTION_MIN_PERCENT = OPTION_AFTER_SELECTION,
    OPTION_NO_TREE,
    OPTION_BY,
    OPTION_CALLS,
    OPTION_SOURCE,
    OPTION_SOURCE_DIR,
    OPTION_JSON
};

static const struct option options[] = {
    {"input", required_argument, NULL, 'i'},
    SELECTION_OPTIONS,
    {"limit", required_argument, NULL, 'n'},
    {"min-percent", required_argument, NULL, OPTION_MIN_PERCENT},
    {"no-tree", no_argument, NULL, OPTION_NO_TREE},
    {"by", required_argument, NULL, OPTION_BY},
    {"calls", required_argument, NULL, OPTION_CALLS},
    {"source", required_argument, NULL, OPTION_SOURCE},
    {"source-dir", required_argument, NULL, OPTION_SOURCE_DIR},
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

const char *const grain_names[RT_GRAIN_COUNT][2] = {
    [RT_GRAIN_FUNCTION] = {"function", "functions"},
    [RT_GRAIN_MODULE] = {"module", "modules"},
    [RT_GRAIN_LINE] = {"line", "lines"},
    [RT_GRAIN_THREAD] = {"thread", "threads"},
    [RT_GRAIN_PROCESS] = {"process", "processes"},
};

struct request {
    struct selection_options selection;
    /* OPTION_BY, OPTION_CALLS, OPTION_SOURCE, or 0. */
    int kind;
    enum rt_grain grain;
    const char *function;
    const char *source_folder;
    size_t limit;
    double least_percent;
    bool no_tree;
    bool json;
};

static void request_free(struct request *request)
{
    selection_options_free(&request->selection);
}

static void choose_kind(struct request *request, int option)
{
    if (request->kind)
        exit_usage(&report_command, "give one of --by, --calls and --source, and only once");
    request->kind = option;
    if (option != OPTION_BY) {
        request->function = optarg;
        request->grain = option == OPTION_SOURCE ? RT_GRAIN_LINE : RT_GRAIN_FUNCTION;
        return;
    }
    while (request->grain < RT_GRAIN_COUNT && !rt_equal(optarg, grain_names[request->grain][0]))
        request->grain++;
    if (request->grain == RT_GRAIN_COUNT)
        exit_usage(&report_command,
                   "--by takes function, module, line, thread or process, not '%s'", optarg);
}

static struct request parse(int argc, char **argv)
{
    const struct command *command = &report_command;
    struct request request = {.least_percent = 1};
    const char *limit = NULL;
    for (int option;
         (option = next_option(command, argc, argv, "i:n:" SELECTION_LETTERS, options)) != -1;) {
        if (option == 'i')
            request.selection.input_path = optarg;
        else if (option == 'n')
            limit = optarg;
        else if (option == OPTION_MIN_PERCENT)
            request.least_percent = parse_decimal(command, "--min-percent", optarg, 0, 100);
        else if (option == OPTION_NO_TREE)
            request.no_tree = true;
        else if (option == OPTION_BY || option == OPTION_CALLS || option == OPTION_SOURCE)
            choose_kind(&request, option);
        else if (option == OPTION_SOURCE_DIR)
            request.source_folder = optarg;
        else if (option == OPTION_JSON)
            request.json = true;
        else
            selection_take_option(&request.selection, command, option);
    }
    if (request.source_folder && request.kind != OPTION_SOURCE)
        exit_usage(command, "--source-dir goes with --source");
    request.limit = parse_limit(command, limit, request.json);
    selection_add_paths(&request.selection, argv + optind);
    return request;
}

static void report_free(struct report *report)
{
    rt_tree_free(&report->tree);
    rt_vector_free(&report->shares);
}

/* Keeps the shares of the functions that match. Says why there are none, and gives false. */
static bool keep_function(struct report *report, const char *pattern)
{
    RT_SCOPED_FREE bool *wanted = calloc(report->tree.entries.count + 1, sizeof *wanted);
    require_memory(wanted ? 0 : -ENOMEM);
    bool exists = false;
    for (uint32_t i = 0; wanted && i < report->profile->functions.count; i++)
        if (rt_function_matches(report->profile, i, pattern))
            exists = wanted[report->tree.entry_of_function.items[i]] = true;
    size_t kept = 0;
    rt_vector_each(share, &report->shares)
        if (wanted && wanted[share->entry])
            report->shares.items[kept++] = *share;
    report->shares.count = kept;
    if (!exists)
        say_no_function(report->profile, report->filter ? "in this selection, " : "", pattern);
    else if (!kept)
        say("'%s' is in no stack of the %s profile; try another -e or --view", pattern,
            rt_selection_name(report->profile, &report->selection));
    return kept > 0;
}

static int print_report(struct report *report, const struct request *request)
{
    const struct rt_profile *profile = report->profile;
    if (request->json)
        return print_report_json(report, request->kind == OPTION_CALLS);
    print_report_heading(report);
    if (report_weight(report) == 0) {
        puts("\nThere are no samples to show.");
        return 0;
    }
    if (request->kind == OPTION_CALLS)
        return print_calls(report, NULL);
    if (request->kind == OPTION_SOURCE)
        return print_source(report, request->source_folder);
    RT_TRY(print_shares(report));
    const bool has_callers = profile->sample_count > profile->ends[RINGTAIL_STACK_NOT_REQUESTED];
    if (request->kind || request->no_tree || !has_callers)
        return 0;
    return print_tree(&report->tree, request->least_percent);
}

static int run_report(int argc, char **argv)
{
    RT_SCOPED(request_free) struct request request = parse(argc, argv);
    RT_SCOPED(report_free)
    struct report report = {
        .filter = selection_words(&request.selection),
        .grain = request.grain,
        .limit = request.limit,
    };
    RT_SCOPED(input_close)
    struct ringtail_recording *recording =
        selection_open_plain(&request.selection, &report.selection, &report.outcome);
    if (!recording)
        return STATUS_FAILURE;
    report.profile = &recording->profile;
    report.selection.by_module = true;
    require_memory(rt_tree_build(&report.tree, report.profile, &report.selection));
    require_memory(rt_breakdown(report.profile, &report.selection, &report.tree, report.grain,
                                &report.shares));
    if (request.function && !keep_function(&report, request.function))
        return STATUS_FAILURE;
    require_memory(print_report(&report, &request));
    return output_close(stdout, NULL);
}

const struct command report_command = {
    .name = "report",
    .summary = "show where the time went, by function and as a call tree",
    .run = run_report,
    .help =
        "Usage: ringtail report [OPTIONS] [FILE...]\n"
        "\n"
        "Lists the functions of a recording (default ringtail.rt), hottest first, then its call\n"
        "tree. Self is the share spent in a function itself; Total includes what it calls.\n"
        "Several recordings are merged.\n"
        "\n"
        "Options:\n"
        "  -i, --input FILE       another way to give FILE\n"
        "      --by WHAT          one table, by function, module, line, thread or process\n"
        "      --calls FUNCTION   a function's callers and callees\n"
        "      --source FUNCTION  a function's source, with the share of each line\n"
        "      --source-dir DIR   where the source is, if not where it was compiled\n"
        "  -n, --limit COUNT      how many rows to list (default 25; 0 for all)\n"
        "      --min-percent P    hide smaller branches of the tree (default 1)\n"
        "      --no-tree          list only the functions\n"
        "      --json             write one JSON object, with all rows unless -n is given\n"
        "\n" SELECTION_HELP "\n"
        "Examples:\n"
        "  ringtail report\n"
        "  ringtail report build.rt --process cc1plus --time 2-5 --by module\n"
        "  ringtail report --calls malloc\n"
        "  ringtail report -e page-faults --source parse_line\n",
};
