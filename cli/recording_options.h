/* The options that `record` and `top` share, beside those of a target and its events. */
#pragma once

#include <ringtail/profile.h>

#include "debug_options.h"

enum {
    OPTION_CALL_GRAPH = OPTION_DEBUGINFOD + 1,
    OPTION_OFF_CPU,
};

/* -g is perf's way to ask for stacks, which are the default here. */
#define RECORDING_LETTERS "o:g"
/* clang-format off */
#define RECORDING_OPTIONS                                       \
    {"output", required_argument, NULL, 'o'},                   \
    {"call-graph", required_argument, NULL, OPTION_CALL_GRAPH}, \
    {"off-cpu", no_argument, NULL, OPTION_OFF_CPU},             \
    DEBUG_OPTIONS
/* clang-format on */

/* False if the option is not one of these. `recording` then borrows from `debug`. */
bool recording_take_option(struct ringtail_recorder_options *recording, struct debug_options *debug,
                           const struct command *command, int option);
