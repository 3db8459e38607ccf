/* The options by which report, export and diff choose what to show. */
#pragma once

#include "input.h"
#include "profile/combine.h"
#include "profile/filter.h"
#include "profile/view.h"
#include "text.h"

enum {
    OPTION_VIEW = OPTION_AFTER_INPUT,
    OPTION_PROCESS,
    OPTION_THREAD,
    OPTION_TIME,
    OPTION_FOCUS,
    OPTION_IGNORE,
    OPTION_HIDE,
    OPTION_USER,
    OPTION_KERNEL,
    OPTION_AFTER_SELECTION
};

#define SELECTION_LETTERS "e:p:t:"
// clang-format off
#define SELECTION_OPTIONS \
    INPUT_OPTIONS, \
    {"event", required_argument, NULL, 'e'}, \
    {"view", required_argument, NULL, OPTION_VIEW}, \
    {"pid", required_argument, NULL, 'p'}, \
    {"tid", required_argument, NULL, 't'}, \
    {"process", required_argument, NULL, OPTION_PROCESS}, \
    {"thread", required_argument, NULL, OPTION_THREAD}, \
    {"time", required_argument, NULL, OPTION_TIME}, \
    {"focus", required_argument, NULL, OPTION_FOCUS}, \
    {"ignore", required_argument, NULL, OPTION_IGNORE}, \
    {"hide", required_argument, NULL, OPTION_HIDE}, \
    {"user", no_argument, NULL, OPTION_USER}, \
    {"kernel", no_argument, NULL, OPTION_KERNEL}
#define SELECTION_HELP \
    "Selection (a NAME or FUNCTION may have * in it, and its option may be repeated):\n" \
    "  -e, --event EVENT      the event (default: the first with samples)\n" \
    "      --view VIEW        cpu, off-cpu or wall (default: wall if waits were recorded)\n" \
    "  -p, --pid PID,...      only these processes\n" \
    "  -t, --tid TID,...      only these threads\n" \
    "      --process NAME     only processes of this name, with all their threads\n" \
    "      --thread NAME      only threads of this name\n" \
    "      --time FROM-TO     only this range, in seconds from the start: 1.5-3, -3 or 1.5-\n" \
    "      --focus FUNCTION   only stacks that have the function\n" \
    "      --ignore FUNCTION  only stacks that do not have it\n" \
    "      --hide FUNCTION    leave out its frames; its time becomes its caller's\n" \
    "      --user             leave out the kernel's frames; likewise\n" \
    "      --kernel           only the kernel's frames\n" INPUT_HELP
// clang-format on

/* All zeros selects everything. */
struct selection_options {
    struct input_options input;
    /* The last -i, which replaces any before it. */
    const char *input_path;
    RT_VECTOR(const char *) paths;
    const char *event;
    /* Without `event`, this one if the recording has it. */
    const char *preferred_event;
    const char *view;
    struct rt_filter filter;
    /* The filter's options, as they were given. */
    rt_bytes words;
};

/* RT_VIEW_COUNT if there is none. */
enum rt_view selection_view_named(const char *name);
/* Gives false if the option is not one of these. A bad value exits. */
bool selection_take_option(struct selection_options *options, const struct command *command,
                           int option);
/* Adds -i and the arguments that are left after the options, or else the default. */
void selection_add_paths(struct selection_options *options, char **rest);
/* A scope guard. */
void selection_options_free(struct selection_options *options);

/*
 * Reads the recordings into one that has only what was asked for, and chooses its event and view.
 * A note in it says what was left out. Says why not, and gives NULL.
 */
struct ringtail_recording *selection_open(const struct selection_options *options,
                                          struct rt_selection *selection);

struct selection_amount {
    uint64_t samples;
    uint64_t weight;
};

/* How much of the chosen event and view there was, and how much the filter kept. */
struct selection_outcome {
    struct selection_amount whole;
    struct selection_amount kept;
    /* The weight that would have been kept but for `without_interference`. */
    uint64_t interference;
};

/* The same without the note, for a caller that tells of the outcome itself. */
struct ringtail_recording *selection_open_plain(const struct selection_options *options,
                                                struct rt_selection *selection,
                                                struct selection_outcome *outcome);

/* "--thread io --user", or NULL if there is no filter. */
static inline const char *selection_words(const struct selection_options *options)
{
    return (const char *)options->words.items;
}

/* A recording with nothing in it. Exits for lack of memory. */
struct ringtail_recording *selection_new_recording(void);
/* Adds a recording to a combination. Says why not, and gives false. */
bool selection_combine(struct rt_combination *combination, const struct rt_profile *profile,
                       const char *path);

/* Says that no function matches, after `prefix`, and names one that may have been meant. */
void say_no_function(const struct rt_profile *profile, const char *prefix, const char *pattern);

/* A weight in the unit of the event and the view. */
static inline struct figure as_selected(const struct rt_profile *profile,
                                        const struct rt_selection *selection, uint64_t weight)
{
    return rt_selection_unit(profile, selection) == RT_UNIT_NANOSECONDS ? as_duration(weight)
                                                                        : grouped(weight);
}
