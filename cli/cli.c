#include "cli.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/wait.h>

#include "base/file.h"
#include "export/escape.h"
#include "profile/tree.h"

static void say_line(const char *prefix, const char *text)
{
    flockfile(stderr);
    fputs(prefix, stderr);
    rt_escape_write(stderr, text, RT_ESCAPE_TERMINAL, SIZE_MAX);
    putc('\n', stderr);
    funlockfile(stderr);
}

__attribute__((format(printf, 1, 0))) static void say_list(const char *format, va_list arguments)
{
    char text[PATH_MAX + 1024];
    vsnprintf(text, sizeof text, format, arguments);
    say_line("ringtail: ", text);
}

void say(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
}

int say_error(const struct ringtail_error *error)
{
    if (error->remedy[0])
        say("%s. %s", error->cause, error->remedy);
    else
        say("%s", error->cause);
    return STATUS_FAILURE;
}

void exit_usage(const struct command *command, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    say_list(format, arguments);
    va_end(arguments);
    fprintf(stderr, "See 'ringtail %s%s--help'.\n", command ? command->name : "",
            command ? " " : "");
    fflush(stderr);
    /* Half-parsed options are not worth freeing, and a leak checker need not hear of them. */
    _exit(STATUS_USAGE);
}

void require_memory(int result)
{
    if (result >= 0)
        return;
    say("%s", result == -E2BIG ? RT_TREE_TOO_LARGE : "out of memory");
    exit(STATUS_FAILURE);
}

static _Noreturn void exit_unknown_option(const struct command *command, const char *word,
                                          const struct option *options)
{
    /* getopt sets optopt for an unknown letter, and for a long option with a value too many. */
    if (optopt && !(rt_after(word, "--") && strchr(word, '=')))
        exit_usage(command, "there is no option -%c", optopt);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word + 2, "="), word + 2);
    struct suggestion suggestion = {0};
    for (const struct option *option = options; option->name; option++)
        suggestion_consider(&suggestion, name, option->name);
    if (suggestion.best && suggestion.distance == 0)
        exit_usage(command, "--%s takes no value", name);
    if (suggestion.best)
        exit_usage(command, "there is no option --%s. Did you mean --%s?", name, suggestion.best);
    exit_usage(command, "there is no option --%s", name);
}

/* getopt also takes any prefix that is unique, which a later option could make ambiguous. */
static bool is_abbreviated(char **argv, const struct option *option)
{
    const char *word = optarg == argv[optind - 1] ? argv[optind - 2] : argv[optind - 1];
    return strcspn(word + 2, "=") != strlen(option->name);
}

int next_option(const struct command *command, int argc, char **argv, const char *letters,
                const struct option *options)
{
    char all_letters[128];
    bool stops = letters[0] == '+';
    snprintf(all_letters, sizeof all_letters, "%s:h%s", stops ? "+" : "", letters + stops);
    int index = -1;
    int option = getopt_long(argc, argv, all_letters, options, &index);
    if (option == 'h' || (option == '?' && rt_equal(argv[optind - 1], "--help"))) {
        fputs(command->help, stdout);
        _exit(output_close(stdout, NULL));
    }
    if (option == ':')
        exit_usage(command, "%s needs a value", argv[optind - 1]);
    if (option == '?')
        exit_unknown_option(command, argv[optind - 1], options);
    if (index >= 0 && is_abbreviated(argv, &options[index]))
        exit_usage(command, "write --%s in full", options[index].name);
    return option;
}

uint64_t parse_count(const struct command *command, const char *option, const char *text,
                     uint64_t least, uint64_t most)
{
    uint64_t number;
    if (!rt_parse_number(text, &number) || number < least || number > most)
        exit_usage(command, "%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                   option, least, most, text);
    return number;
}

double parse_decimal(const struct command *command, const char *option, const char *text,
                     double least, double most)
{
    char *end;
    double number = strtod(text, &end);
    if (end == text || *end || !(number >= least && number <= most))
        exit_usage(command, "%s takes a number from %g to %g, not '%s'", option, least, most, text);
    return number;
}

int shell_status_of(int wait_status)
{
    return WIFSIGNALED(wait_status) ? STATUS_SIGNAL + WTERMSIG(wait_status)
                                    : WEXITSTATUS(wait_status);
}

static bool is_standard_output(const char *path)
{
    return !path || rt_equal(path, "-");
}

FILE *output_open(const char *path)
{
    FILE *file = is_standard_output(path) ? stdout : fopen(path, "we");
    if (!file)
        say("cannot write %s: %s", path, strerror(errno));
    return file;
}

int output_close(FILE *file, const char *path)
{
    /* After an earlier failure, errno is still that of the write, unless this flush fails too. */
    bool failed = fflush(file) != 0 || ferror(file);
    int code = errno;
    if (file != stdout && fclose(file) != 0 && !failed) {
        failed = true;
        code = errno;
    }
    if (failed)
        say("cannot write %s: %s", is_standard_output(path) ? "to standard output" : path,
            strerror(code));
    return failed ? STATUS_FAILURE : 0;
}

/* Insertions, deletions, changes and swaps of neighbours. SIZE_MAX for very long words. */
static size_t edit_distance(const char *a, const char *b)
{
    enum {
        LIMIT = 96
    };
    const size_t rows = strlen(a);
    const size_t columns = strlen(b);
    if (rows >= LIMIT || columns >= LIMIT)
        return SIZE_MAX;
    uint8_t cost[LIMIT][LIMIT] = {{0}};
    for (size_t i = 0; i <= rows; i++) {
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j) {
                best = RT_MIN(cost[i - 1][j], cost[i][j - 1]) + 1u;
                size_t differs =
                    tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
                best = RT_MIN(best, cost[i - 1][j - 1] + differs);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = RT_MIN(best, cost[i - 2][j - 2] + 1u);
            cost[i][j] = (uint8_t)best;
        }
    }
    return cost[rows][columns];
}

void suggestion_consider(struct suggestion *suggestion, const char *word, const char *candidate)
{
    size_t distance = edit_distance(word, candidate);
    size_t tolerance = RT_MIN(1 + strlen(word) / 5, 3);
    if (distance <= tolerance && (!suggestion->best || distance < suggestion->distance))
        *suggestion = (struct suggestion){candidate, distance};
}
