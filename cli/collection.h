/* The options that say what to collect and from whom, for every command that runs a session. */
#pragma once

#include <ringtail/session.h>

#include "base/file.h"
#include "cli.h"

enum {
    OPTION_FILTER = 256,
    OPTION_NO_INHERIT,
    /* A command's own long options start here. */
    OPTION_FIRST_OWN,
};

#define TARGET_LETTERS "p:t:aC:G:d:D:e:"
#define SAMPLING_LETTERS "F:c:m:"

/* clang-format off */
#define TARGET_OPTIONS                                   \
    {"pid", required_argument, NULL, 'p'},               \
    {"tid", required_argument, NULL, 't'},               \
    {"all-cpus", no_argument, NULL, 'a'},                \
    {"cpu", required_argument, NULL, 'C'},               \
    {"cgroup", required_argument, NULL, 'G'},            \
    {"no-inherit", no_argument, NULL, OPTION_NO_INHERIT}, \
    {"duration", required_argument, NULL, 'd'},          \
    {"delay", required_argument, NULL, 'D'},             \
    {"event", required_argument, NULL, 'e'},             \
    {"filter", required_argument, NULL, OPTION_FILTER}

#define SAMPLING_OPTIONS                                 \
    {"freq", required_argument, NULL, 'F'},              \
    {"count", required_argument, NULL, 'c'},             \
    {"mmap-pages", required_argument, NULL, 'm'}
/* clang-format on */

#define TARGET_HELP                                                                           \
    "Target (with one of these, a COMMAND only sets how long it lasts):\n"                    \
    "  -p, --pid PID,...       running processes, with all their threads\n"                   \
    "  -t, --tid TID,...       single threads\n"                                              \
    "  -a, --all-cpus          the whole machine\n"                                           \
    "  -C, --cpu LIST          everything on these CPUs, such as 0,4-7; with -p, -t or -G,\n" \
    "                          that target on these CPUs\n"                                   \
    "  -G, --cgroup NAME       a cgroup and those below it\n"                                 \
    "      --no-inherit        do not follow new threads and children\n"                      \
    "\n"                                                                                      \
    "Time:\n"                                                                                 \
    "  -d, --duration SECONDS  stop after this long; a COMMAND then gets SIGTERM\n"           \
    "  -D, --delay MS          wait this long before starting\n"

#define SAMPLING_HELP                                                                    \
    "  -F, --freq HZ           samples a second (default 999; tracepoints, probes and\n" \
    "                          breakpoints: every hit)\n"                                \
    "  -c, --count PERIOD      instead, one sample every PERIOD events\n"                \
    "  -m, --mmap-pages PAGES  each CPU's ring, in pages or as 512K, 8M and so on\n"

struct event_choice {
    const char *name;
    const char *filter;
};

/* All zeros is no option given. */
struct collection {
    struct ringtail_session_options session;
    rt_ints pids;
    rt_ints tids;
    RT_VECTOR(struct event_choice) events;
    uint64_t frequency;
    uint64_t period;
    uint64_t duration_ns;
    uint64_t delay_ns;
    /*
     * For each event of the configuration whose name is not the one that the user gave, such as a
     * uprobe on a function: the user's, and the library's. NULL for the rest.
     */
    rt_names labels;
    rt_names resolved;
};

/* Takes one of the options above, with its value in optarg. A bad one exits. */
void collection_take_option(struct collection *collection, const struct command *command,
                            int option);

/* Takes the arguments after the options as the command, and completes `session`. May exit. */
void collection_finish(struct collection *collection, const struct command *command, char **rest);

/*
 * Makes the configuration of the chosen events, or of `default_events` if none was chosen, each
 * with the fields of `base`. The caller frees it.
 */
int collection_configure(struct collection *collection, const char *default_events,
                         struct ringtail_event_options base, struct ringtail_config **config,
                         struct ringtail_error *error);

/* Says an error from setting up, with each event under the name that the user gave. */
void collection_say_error(const struct collection *collection, const struct ringtail_error *error);

/* The exit status for a failure of ours. */
int collection_failure_status(const struct collection *collection);

/* Both also serve as scope guards. */
void collection_free(struct collection *collection);
void config_free(struct ringtail_config **config);
