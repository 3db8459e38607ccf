/*
 * What becomes of record's finished files: --keep removes the oldest, and --push sends each to
 * Pyroscope. A thread of its own does both, so that neither holds up the recorder.
 */
#pragma once

#include <ringtail/session.h>

#include "base/vector.h"
#include "cli.h"

enum {
    OPTION_KEEP = 2000,
    OPTION_PUSH,
    OPTION_SERVICE,
    OPTION_LABEL,
    OPTION_TENANT,
    OPTION_CREDENTIALS,
    OPTION_CA_FILE,
    OPTION_PUSH_TIMEOUT,
};

/* clang-format off */
#define SHIPPING_OPTIONS                                          \
    {"keep", required_argument, NULL, OPTION_KEEP},               \
    {"push", required_argument, NULL, OPTION_PUSH},               \
    {"service", required_argument, NULL, OPTION_SERVICE},         \
    {"label", required_argument, NULL, OPTION_LABEL},             \
    {"tenant", required_argument, NULL, OPTION_TENANT},           \
    {"credentials", required_argument, NULL, OPTION_CREDENTIALS}, \
    {"ca-file", required_argument, NULL, OPTION_CA_FILE},         \
    {"push-timeout", required_argument, NULL, OPTION_PUSH_TIMEOUT}
/* clang-format on */

/* It follows the line for --rotate. */
#define SHIPPING_HELP                                                                          \
    "      --keep N            keep only the newest N intervals\n"                             \
    "      --push URL          send each interval, or the one recording, to this Pyroscope\n"  \
    "      --service NAME      its service name there (default: the command's, or ringtail)\n" \
    "      --label NAME=VALUE  a label beside host, process and cgroup; may be repeated\n"     \
    "      --tenant ID         the tenant, on a server that has several\n"                     \
    "      --credentials FILE  a file with USER:PASSWORD or a token (default: the value of\n"  \
    "                          RINGTAIL_PUSH_CREDENTIALS)\n"                                   \
    "      --ca-file FILE      trust these certificates instead of the system's\n"             \
    "      --push-timeout SECONDS\n"                                                           \
    "                          the limit for a request, and for the last try (default 10)\n"

/* All zeros is no option given. */
struct shipping_options {
    uint64_t keep;
    const char *url;
    const char *service;
    RT_VECTOR(const char *) labels;
    const char *tenant;
    const char *credentials_path;
    const char *ca_path;
    uint64_t timeout_ns;
    bool rotates;
};

/* Gives false if the option is not one of these. A bad value exits. */
bool shipping_take_option(struct shipping_options *options, const struct command *command,
                          int option);
/* After the last option. `rotates`: --rotate was given. Exits if they do not go together. */
void shipping_finish_options(struct shipping_options *options, const struct command *command,
                             bool rotates);
/* A scope guard. */
void shipping_options_free(struct shipping_options *options);

/* NULL stands for one with nothing to do, in every call below. */
struct shipping;

/*
 * Call it before the session opens: it takes the credentials out of the environment that a command
 * inherits. `path` is -o's. `options` must outlive the result, which is NULL if none was given.
 */
int shipping_open(const struct shipping_options *options, const char *path,
                  const struct ringtail_session_options *target, struct shipping **shipping,
                  struct ringtail_error *error);

/*
 * For the recorder, from any one thread at a time; none waits for the network or for a removal.
 * A file is begun once it has its name, and finished once it is closed, before the next is begun.
 * In between, each process is seen at its first sample in that file. More often does no harm.
 */
void shipping_interval_begun(struct shipping *shipping, const char *path);
void shipping_process_seen(struct shipping *shipping, int pid);
void shipping_interval_finished(struct shipping *shipping, const char *path);

/*
 * After the last interval: a last try, within the time-out, and then rows for record's summary on
 * standard error. False if there is one recording, without --rotate, and it was not accepted.
 */
bool shipping_close(struct shipping *shipping);
/* A scope guard, whether it was closed or not. */
void shipping_free(struct shipping **shipping);
