/* The recording that a command reads, and the choice of one of its events. */
#pragma once

#include "cli.h"
#include "profile/recording.h"

enum {
    OPTION_SYMFS = 256,
    OPTION_AFTER_INPUT
};

// clang-format off
#define INPUT_OPTIONS {"symfs", required_argument, NULL, OPTION_SYMFS}
// clang-format on
#define INPUT_HELP "      --symfs DIR        look below DIR for the binaries of a perf.data file\n"

struct input_options {
    const char *symfs;
};

/* Gives false if the option is not one of these. */
bool input_take_option(struct input_options *options, int option);
void input_options_free(struct input_options *options);

/* The FILE among the arguments left after the options, or that of -i, or the default. May exit. */
const char *input_path(const struct command *command, const char *given, char **rest);

/* The path, or what to call "-". */
const char *input_name(const char *path);
/* Gives a descriptor to close, or says why not and gives -1. */
int input_open_file(const char *path, const struct input_options *options);

/* Reads a recording, a perf.data file or folded text. Says why not, and gives NULL. */
struct ringtail_recording *input_open(const char *path, const struct input_options *options);
/* A scope guard. */
void input_close(struct ringtail_recording **recording);

/* perf keeps modifiers and terms in a name. "cycles" will do for "cycles:ppp" and "cycles/.../". */
bool input_event_is_called(const char *name, const char *given);

/* The event called `name`, or for NULL the first that has samples. Says why not, and gives false.
 */
bool input_choose_event(const struct rt_profile *profile, const char *name, uint32_t *event);

/* Whether `event` has stacks of its own or of its leader to show. */
bool input_event_has_stacks(const struct rt_profile *profile, uint32_t event);
