/* The selection's side of a command line. */
#include <limits.h>

#include "base/file.h"
#include "selection.h"

/* About 31 years, which still fits as nanoseconds. */
#define LATEST_SECOND 1e9

static const struct option options_table[] = {SELECTION_OPTIONS, {0}};

enum rt_view selection_view_named(const char *name)
{
    enum rt_view view = 0;
    while (view < RT_VIEW_COUNT && !rt_equal(name, rt_view_name(view)))
        view++;
    return view;
}

static void add_ids(struct rt_filter *filter, const struct command *command, int letter)
{
    for (const char *at = optarg;; at++) {
        char word[24];
        const size_t length = strcspn(at, ",");
        uint64_t id;
        snprintf(word, sizeof word, "%.*s", (int)length, at);
        if (length >= sizeof word || !rt_parse_number(word, &id) || id > INT_MAX)
            exit_usage(command, "-%c takes ids with commas between, not '%s'; %s takes a name",
                       letter, optarg, letter == 'p' ? "--process" : "--thread");
        const struct rt_criterion criterion = {letter == 'p' ? RT_BY_PID : RT_BY_TID, (int32_t)id};
        require_memory(rt_vector_push(&filter->criteria, criterion));
        at += length;
        if (!*at)
            return;
    }
}

/* Leaves `*ns` as it is if there is no number. */
static bool take_seconds(const char **text, uint64_t *ns)
{
    if (!**text || !strchr("0123456789.", **text))
        return true;
    char *end;
    const double seconds = strtod(*text, &end);
    if (end == *text || seconds > LATEST_SECOND)
        return false;
    *ns = (uint64_t)(seconds * 1e9 + 0.5);
    *text = end;
    return true;
}

/* perf has a comma between the two. */
static void set_range(struct rt_filter *filter, const struct command *command)
{
    if (filter->from || filter->to)
        exit_usage(command, "give --time once");
    const char *at = optarg;
    filter->to = UINT64_MAX;
    const bool has_start = take_seconds(&at, &filter->from) && (*at == '-' || *at == ',');
    at += has_start;
    if (!has_start || !take_seconds(&at, &filter->to) || *at)
        exit_usage(command, "--time takes seconds from the start, as 1.5-3, -3 or 1.5-, not '%s'",
                   optarg);
    if (filter->to <= filter->from)
        exit_usage(command, "--time %s does not end after it begins", optarg);
}

static bool take_filter_option(struct rt_filter *filter, const struct command *command, int option)
{
    static const int naming[RT_CRITERION_KINDS] = {
        [RT_BY_PROCESS] = OPTION_PROCESS, [RT_BY_THREAD] = OPTION_THREAD,
        [RT_BY_FOCUS] = OPTION_FOCUS,     [RT_BY_IGNORE] = OPTION_IGNORE,
        [RT_BY_HIDE] = OPTION_HIDE,
    };
    enum rt_criterion_kind kind = RT_BY_PROCESS;
    while (kind < RT_CRITERION_KINDS && naming[kind] != option)
        kind++;
    if (kind < RT_CRITERION_KINDS) {
        require_memory(
            rt_vector_push(&filter->criteria, (struct rt_criterion){kind, .name = optarg}));
    } else if (option == 'p' || option == 't') {
        add_ids(filter, command, option);
    } else if (option == OPTION_TIME) {
        set_range(filter, command);
    } else if (option == OPTION_USER || option == OPTION_KERNEL) {
        const enum rt_frames frames = option == OPTION_USER ? RT_FRAMES_USER : RT_FRAMES_KERNEL;
        if (filter->frames != RT_FRAMES_ALL && filter->frames != frames)
            exit_usage(command, "give --user or --kernel, not both");
        filter->frames = frames;
    } else {
        return false;
    }
    return true;
}

static void add_word(rt_bytes *words, const char *before, const char *word)
{
    require_memory(rt_bytes_append(words, before, strlen(before)));
    require_memory(rt_bytes_append(words, word, strlen(word) + 1));
    words->count--;
}

static void remember(rt_bytes *words, int option)
{
    const struct option *entry = options_table;
    while (entry->val != option)
        entry++;
    add_word(words, words->count ? " --" : "--", entry->name);
    if (entry->has_arg)
        add_word(words, " ", optarg);
}

bool selection_take_option(struct selection_options *options, const struct command *command,
                           int option)
{
    if (option == OPTION_VIEW && selection_view_named(optarg) == RT_VIEW_COUNT)
        exit_usage(command, "there is no view '%s'; the views are cpu, off-cpu and wall", optarg);
    if (option == OPTION_VIEW)
        options->view = optarg;
    else if (option == 'e')
        options->event = optarg;
    else if (take_filter_option(&options->filter, command, option))
        remember(&options->words, option);
    else
        return input_take_option(&options->input, option);
    return true;
}

static void add_path(struct selection_options *options, const char *path)
{
    require_memory(rt_vector_push(&options->paths, path));
}

void selection_add_paths(struct selection_options *options, char **rest)
{
    if (options->input_path)
        add_path(options, options->input_path);
    for (; *rest; rest++)
        add_path(options, *rest);
    if (options->paths.count == 0)
        add_path(options, RT_DEFAULT_RECORDING);
}

void selection_options_free(struct selection_options *options)
{
    input_options_free(&options->input);
    rt_vector_free(&options->paths);
    rt_vector_free(&options->filter.criteria);
    rt_vector_free(&options->words);
}
