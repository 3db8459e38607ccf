#include <ctype.h>

#include "shipping.h"

/* Pyroscope's syntax has no escapes, so these would end a name or a value early. */
#define SEPARATORS "{},="
/* Its limit for a tenant. */
#define WORD_LIMIT 150

static bool is_made_of(const char *text, size_t length, const char *others)
{
    for (size_t i = 0; i < length; i++)
        if (!isalnum((unsigned char)text[i]) && !strchr(others, text[i]))
            return false;
    return length > 0;
}

static void take_label(struct shipping_options *options, const struct command *command)
{
    const size_t length = strcspn(optarg, "=");
    if (!optarg[length] || !optarg[length + 1])
        exit_usage(command, "--label takes NAME=VALUE, not '%s'", optarg);
    if (!is_made_of(optarg, length, "_") || isdigit((unsigned char)*optarg) ||
        rt_after(optarg, "__"))
        exit_usage(command,
                   "a label's name has letters, digits and _, and starts with no digit and no __; "
                   "not so in '%s'",
                   optarg);
    if (strpbrk(optarg + length + 1, SEPARATORS))
        exit_usage(command, "a label's value cannot have any of " SEPARATORS ", as in '%s'",
                   optarg);
    if (rt_after(optarg, "service_name="))
        exit_usage(command, "the label service_name is set with --service");
    rt_vector_each(label, &options->labels)
        if (strncmp(*label, optarg, length + 1) == 0)
            exit_usage(command, "the label %.*s is given twice", (int)length, optarg);
    require_memory(rt_vector_push(&options->labels, optarg));
}

static const char *take_word(const struct command *command, const char *option, const char *others)
{
    if (!is_made_of(optarg, strlen(optarg), others) || strlen(optarg) > WORD_LIMIT)
        exit_usage(command, "%s takes up to %d letters, digits and any of %s, not '%s'", option,
                   WORD_LIMIT, others, optarg);
    return optarg;
}

/* A wrong one is not repeated, as it may hold a password. */
static const char *take_url(const struct command *command)
{
    const char *host = rt_after(optarg, "https://");
    host = host ? host : rt_after(optarg, "http://");
    if (!host || !*host || *host == '/' || strpbrk(host, "?# "))
        exit_usage(command, "--push takes http://HOST[:PORT][/PATH] or the same with https");
    if (strchr(host, '@'))
        exit_usage(command, "anyone could read credentials in --push's address; give them with "
                            "--credentials or RINGTAIL_PUSH_CREDENTIALS");
    return optarg;
}

bool shipping_take_option(struct shipping_options *options, const struct command *command,
                          int option)
{
    if (option == OPTION_KEEP)
        options->keep = parse_count(command, "--keep", optarg, 1, INT32_MAX);
    else if (option == OPTION_PUSH)
        options->url = take_url(command);
    else if (option == OPTION_SERVICE)
        options->service = take_word(command, "--service", "_.-/");
    else if (option == OPTION_LABEL)
        take_label(options, command);
    else if (option == OPTION_TENANT)
        options->tenant = take_word(command, "--tenant", "!-_.*'()");
    else if (option == OPTION_CREDENTIALS)
        options->credentials_path = optarg;
    else if (option == OPTION_CA_FILE)
        options->ca_path = optarg;
    else if (option == OPTION_PUSH_TIMEOUT)
        options->timeout_ns =
            (uint64_t)(parse_decimal(command, "--push-timeout", optarg, 0.1, 3600) * 1e9);
    else
        return false;
    return true;
}

void shipping_finish_options(struct shipping_options *options, const struct command *command,
                             bool rotates)
{
    if (options->keep && !rotates)
        exit_usage(command, "--keep counts the intervals of --rotate, which was not given");
    if (!options->url && (options->service || options->labels.count || options->tenant ||
                          options->credentials_path || options->ca_path || options->timeout_ns))
        exit_usage(command, "--service, --label, --tenant, --credentials, --ca-file and "
                            "--push-timeout are for --push, which was not given");
    options->rotates = rotates;
    options->timeout_ns = options->timeout_ns ? options->timeout_ns : 10 * RT_SECOND;
}

void shipping_options_free(struct shipping_options *options)
{
    rt_vector_free(&options->labels);
}
