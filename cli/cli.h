/* What every command shares: its table entry, its exit statuses, its messages and its options. */
#pragma once

#include <getopt.h>
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"

enum {
    STATUS_FAILURE = 1,
    STATUS_USAGE = 2,
    /* When running a command, whose own statuses must stay recognisable. */
    STATUS_OWN_FAILURE = 125,
    STATUS_SIGNAL = 128,
};

struct command {
    const char *name;
    const char *summary;
    const char *help;
    /* argv[0] is the command's name. Gives the exit status. */
    int (*run)(int argc, char **argv);
};

extern const struct command record_command;
extern const struct command report_command;
extern const struct command info_command;
extern const struct command export_command;
extern const struct command diff_command;
extern const struct command top_command;
extern const struct command symbolize_command;
extern const struct command trace_command;
extern const struct command stat_command;
extern const struct command list_command;
extern const struct command doctor_command;

/* Writes "ringtail: TEXT" to standard error, as one line whatever the arguments hold. */
void say(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Says the cause and the remedy. Gives STATUS_FAILURE. */
int say_error(const struct ringtail_error *error);
/* Says what is wrong and where the help is, and exits with STATUS_USAGE. */
_Noreturn void exit_usage(const struct command *command, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Exits with STATUS_FAILURE if `result` is negative. For allocations before anything has begun. */
void require_memory(int result);

/*
 * getopt_long(), which also deals with -h, --help and bad options by exiting. `letters` may start
 * with "+" to stop at the first argument that is no option.
 */
int next_option(const struct command *command, int argc, char **argv, const char *letters,
                const struct option *options);

/* An option's value. Both exit with a message if it is not a number in the range. */
uint64_t parse_count(const struct command *command, const char *option, const char *text,
                     uint64_t least, uint64_t most);
double parse_decimal(const struct command *command, const char *option, const char *text,
                     double least, double most);

/* The exit status that a shell gives for a status from waitpid. */
int shell_status_of(int wait_status);

/* Opens `path` for writing; NULL and "-" are standard output. Says why not, and gives NULL. */
FILE *output_open(const char *path);
/* Flushes and closes it. Gives 0, or says what went wrong and gives STATUS_FAILURE. */
int output_close(FILE *file, const char *path);

/* The closest of `candidates` to a misspelt word is kept in `best`. Start with all zeros. */
struct suggestion {
    const char *best;
    size_t distance;
};

void suggestion_consider(struct suggestion *suggestion, const char *word, const char *candidate);
