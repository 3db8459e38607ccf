/* ringtail report */
#include <limits.h>

#include "quality.h"
#include "report_functions.h"
#include "report_tree.h"
#include "selection.h"

enum {
    OPTION_MIN_PERCENT = OPTION_AFTER_SELECTION,
    OPTION_NO_TREE
};

static const struct option options[] = {
    {"input", required_argument, NULL, 'i'},
    SELECTION_OPTIONS,
    {"limit", required_argument, NULL, 'n'},
    {"min-percent", required_argument, NULL, OPTION_MIN_PERCENT},
    {"no-tree", no_argument, NULL, OPTION_NO_TREE},
    {0},
};

struct request {
    struct selection_options selection;
    size_t limit;
    double least_percent;
    bool no_tree;
};

static void request_free(struct request *request)
{
    selection_options_free(&request->selection);
}

static struct request parse(int argc, char **argv)
{
    const struct command *command = &report_command;
    struct request request = {.limit = 25, .least_percent = 1};
    for (int option;
         (option = next_option(command, argc, argv, "i:n:" SELECTION_LETTERS, options)) != -1;) {
        if (option == 'i')
            selection_add_path(&request.selection, optarg);
        else if (option == 'n')
            request.limit = parse_count(command, "-n", optarg, 0, INT_MAX);
        else if (option == OPTION_MIN_PERCENT)
            request.least_percent = parse_decimal(command, "--min-percent", optarg, 0, 100);
        else if (option == OPTION_NO_TREE)
            request.no_tree = true;
        else
            selection_take_option(&request.selection, command, option);
    }
    selection_add_paths(&request.selection, argv + optind);
    return request;
}

static void print_heading(const struct rt_profile *profile, uint32_t event)
{
    const struct style style = style_of(stdout);
    if (profile->runs.count) {
        fputs(style.bold, stdout);
        print_name(stdout, rt_profile_text(profile, profile->runs.items[0].target));
        printf("%s\n", style.plain);
    }
    print_label(stdout, "showing");
    print_event(stdout, profile, event);
    printf(", in %s\n", as_duration(profile->latest.duration_ns).text);
    const char *label = "others (-e)";
    for (uint32_t other = 0; other < profile->events.count; other++) {
        if (other == event)
            continue;
        print_label(stdout, label);
        print_event(stdout, profile, other);
        putchar('\n');
        label = "";
    }
    print_quality(stdout, profile);
}

static int print_report(const struct rt_profile *profile, struct rt_selection selection,
                        const struct request *request)
{
    selection.by_module = true;
    RT_SCOPED(rt_tree_free) struct rt_tree tree = {0};
    RT_TRY(rt_tree_build(&tree, profile, &selection));
    print_heading(profile, selection.event);
    if (tree.branches.items[0].total == 0) {
        puts("\nThere are no samples to show.");
        return 0;
    }
    RT_TRY(print_functions(profile, &selection, &tree, request->limit));
    bool has_callers = profile->sample_count > profile->ends[RINGTAIL_STACK_NOT_REQUESTED];
    return request->no_tree || !has_callers ? 0 : print_tree(&tree, request->least_percent);
}

static int run_report(int argc, char **argv)
{
    RT_SCOPED(request_free) struct request request = parse(argc, argv);
    struct rt_selection selection;
    RT_SCOPED(input_close)
    struct ringtail_recording *recording = selection_open(&request.selection, &selection);
    if (!recording)
        return STATUS_FAILURE;
    require_memory(print_report(&recording->profile, selection, &request));
    return output_close(stdout, NULL);
}

const struct command report_command = {
    .name = "report",
    .summary = "show where the time went, by function and as a call tree",
    .run = run_report,
    .help =
        "Usage: ringtail report [OPTIONS] [FILE]\n"
        "\n"
        "Lists the functions of a recording (default ringtail.rt), hottest first, then its call\n"
        "tree. Self is the share spent in a function itself; Total includes what it calls.\n"
        "\n"
        "Options:\n"
        "  -i, --input FILE       another way to give FILE\n"
        "  -n, --limit COUNT      how many functions to list (default 25; 0 for all)\n"
        "      --min-percent P    hide smaller branches of the tree (default 1)\n"
        "      --no-tree          list only the functions\n"
        "\n" SELECTION_HELP "\n"
        "Examples:\n"
        "  ringtail report\n"
        "  ringtail report build.rt -n 10 --min-percent 5\n"
        "  ringtail report -e page-faults\n",
};
