#include "selection.h"

static enum rt_view view_named(const char *name)
{
    enum rt_view view = 0;
    while (view < RT_VIEW_COUNT && !rt_equal(name, rt_view_name(view)))
        view++;
    return view;
}

bool selection_take_option(struct selection_options *options, const struct command *command,
                           int option)
{
    if (option == OPTION_VIEW && view_named(optarg) == RT_VIEW_COUNT)
        exit_usage(command, "there is no view '%s'; the views are cpu, off-cpu and wall", optarg);
    if (option == OPTION_VIEW)
        options->view = optarg;
    else if (option == 'e')
        options->event = optarg;
    else
        return input_take_option(&options->input, option);
    return true;
}

void selection_add_path(struct selection_options *options, const char *path)
{
    require_memory(rt_vector_push(&options->paths, path));
}

void selection_add_paths(struct selection_options *options, char **rest)
{
    for (; *rest; rest++)
        selection_add_path(options, *rest);
    if (options->paths.count == 0)
        selection_add_path(options, RT_DEFAULT_RECORDING);
}

void selection_options_free(struct selection_options *options)
{
    input_options_free(&options->input);
    rt_vector_free(&options->paths);
}

static bool choose_view(const struct rt_profile *profile, const char *name,
                        struct rt_selection *selection)
{
    selection->view = name ? view_named(name) : RT_VIEW_WALL;
    if (rt_view_applies(profile, selection->event, selection->view))
        return true;
    selection->view = RT_VIEW_CPU;
    if (name && rt_profile_has_waits(profile))
        say("the wall view adds waits to a clock's samples, and %s is no clock",
            rt_selection_name(profile, selection));
    else if (name)
        say("the recording has no waits for the %s view. Record with --off-cpu.", name);
    return !name;
}

struct ringtail_recording *selection_open(const struct selection_options *options,
                                          struct rt_selection *selection)
{
    if (options->paths.count > 1)
        exit_usage(NULL, "'%s' is one too many", options->paths.items[1]);
    RT_SCOPED(input_close)
    struct ringtail_recording *recording = input_open(options->paths.items[0], &options->input);
    *selection = (struct rt_selection){0};
    if (!recording || !input_choose_event(&recording->profile, options->event, &selection->event) ||
        !choose_view(&recording->profile, options->view, selection))
        return NULL;
    return RT_TAKE(recording);
}
