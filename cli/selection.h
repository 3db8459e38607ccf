/* The options by which report, export and diff choose what to show. */
#pragma once

#include "input.h"
#include "profile/view.h"

enum {
    OPTION_VIEW = OPTION_AFTER_INPUT,
    OPTION_AFTER_SELECTION
};

#define SELECTION_LETTERS "e:"
// clang-format off
#define SELECTION_OPTIONS \
    INPUT_OPTIONS, \
    {"event", required_argument, NULL, 'e'}, \
    {"view", required_argument, NULL, OPTION_VIEW}
// clang-format on
#define SELECTION_HELP                                                            \
    "Selection:\n"                                                                \
    "  -e, --event NAME       the event (default: the first with samples)\n"      \
    "      --view VIEW        cpu, off-cpu or wall (default: wall if waits were " \
    "recorded)\n" INPUT_HELP

/* All zeros selects everything. */
struct selection_options {
    struct input_options input;
    RT_VECTOR(const char *) paths;
    const char *event;
    const char *view;
};

/* Gives false if the option is not one of these. A bad value exits. */
bool selection_take_option(struct selection_options *options, const struct command *command,
                           int option);
void selection_add_path(struct selection_options *options, const char *path);
/* Adds the arguments that are left after the options, or the default if there is no path at all. */
void selection_add_paths(struct selection_options *options, char **rest);
/* A scope guard. */
void selection_options_free(struct selection_options *options);

/*
 * Reads the recordings into one that has only what was asked for, and chooses its event and view.
 * Says why not, and gives NULL.
 */
struct ringtail_recording *selection_open(const struct selection_options *options,
                                          struct rt_selection *selection);
