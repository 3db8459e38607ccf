#include "collection.h"

#include <limits.h>

#include "base/file.h"
#include "base/system.h"

static void parse_ids(const struct command *command, const char *option, rt_ints *ids)
{
    for (const char *at = optarg;; at++) {
        char id[32];
        size_t length = strcspn(at, ", \n");
        snprintf(id, sizeof id, "%.*s", (int)length, at);
        require_memory(rt_vector_push(ids, (int)parse_count(command, option, id, 1, INT_MAX)));
        at += length;
        if (!*at)
            return;
    }
}

static uint64_t parse_ring_bytes(const struct command *command)
{
    static const char units[] = "KMG";
    char digits[32];
    size_t length = strspn(optarg, "0123456789");
    snprintf(digits, sizeof digits, "%.*s", (int)length, optarg);
    const char *unit = optarg[length] ? strchr(units, optarg[length] & ~0x20) : NULL;
    uint64_t number;
    if (!rt_parse_number(digits, &number) || number == 0 || number > UINT32_MAX ||
        (optarg[length] && (!unit || !*unit || optarg[length + 1])))
        exit_usage(command, "-m takes a number of pages, or a size such as 8M, not '%s'", optarg);
    return unit ? number << 10 * (unit - units + 1) : number * rt_system_page_size();
}

static void take_filter(struct collection *collection, const struct command *command)
{
    if (collection->events.count == 0)
        exit_usage(command, "--filter applies to the -e before it, and there is none");
    struct event_choice *event = &collection->events.items[collection->events.count - 1];
    if (event->filter)
        exit_usage(command, "%s has a filter already; join the two with &&", event->name);
    event->filter = optarg;
}

void collection_take_option(struct collection *collection, const struct command *command,
                            int option)
{
    struct ringtail_session_options *session = &collection->session;
    switch (option) {
    case 'p':
        parse_ids(command, "-p", &collection->pids);
        break;
    case 't':
        parse_ids(command, "-t", &collection->tids);
        break;
    case 'a':
        session->flags |= RINGTAIL_SESSION_MACHINE;
        break;
    case 'C':
        session->cpus = optarg;
        break;
    case 'G':
        session->cgroup = optarg;
        break;
    case OPTION_NO_INHERIT:
        session->inherit = RINGTAIL_INHERIT_NONE;
        break;
    case 'd':
        collection->duration_ns =
            (uint64_t)(parse_decimal(command, "-d", optarg, 0.001, 1e9) * 1e9);
        break;
    case 'D':
        collection->delay_ns = parse_count(command, "-D", optarg, 0, INT_MAX) * RT_MILLISECOND;
        break;
    case 'e':
        require_memory(rt_vector_push(&collection->events, (struct event_choice){.name = optarg}));
        break;
    case OPTION_FILTER:
        take_filter(collection, command);
        break;
    case 'F':
        collection->frequency = parse_count(command, "-F", optarg, 1, INT_MAX);
        break;
    case 'c':
        collection->period = parse_count(command, "-c", optarg, 1, INT64_MAX);
        break;
    case 'm':
        session->ring_bytes = parse_ring_bytes(command);
        break;
    default:
        exit_usage(command, "there is no option -%c", option);
    }
}

void collection_finish(struct collection *collection, const struct command *command, char **rest)
{
    struct ringtail_session_options *session = &collection->session;
    const bool has_tasks = collection->pids.count || collection->tids.count;
    session->size = sizeof *session;
    session->command = *rest ? (const char *const *)rest : NULL;
    session->pids = collection->pids.items;
    session->pid_count = collection->pids.count;
    session->tids = collection->tids.items;
    session->tid_count = collection->tids.count;
    session->flags |=
        RINGTAIL_OPEN_RAISE_LIMIT | (collection->delay_ns ? RINGTAIL_SESSION_PAUSED : 0);

    if (has_tasks && (session->cgroup || (session->flags & RINGTAIL_SESSION_MACHINE)))
        exit_usage(command, "-p and -t do not go with -a or -G");
    /* In perf, a cgroup is given as "-a -G NAME". */
    if (session->cgroup)
        session->flags &= ~(uint32_t)RINGTAIL_SESSION_MACHINE;
    else if (session->cpus && !has_tasks)
        session->flags |= RINGTAIL_SESSION_MACHINE;
    if (!session->command && !has_tasks && !session->cgroup &&
        !(session->flags & RINGTAIL_SESSION_MACHINE))
        exit_usage(command, "give a command after --, or a target with -p, -t, -a, -C or -G");
    if (collection->frequency && collection->period)
        exit_usage(command, "give -F or -c, not both");
}

static bool takes_filter(const struct ringtail_event_options *event)
{
    return strchr(event->name, ':') && !rt_after(event->name, "mem:");
}

/* A filter after a group is for every member that can have one. Leaders got it when added. */
static int filter_group(struct ringtail_config *config, size_t first, const char *filter,
                        struct ringtail_error *error)
{
    size_t able = 0;
    struct ringtail_event_options event = {.size = sizeof event};
    for (size_t i = first; ringtail_config_get(config, i, &event) == 0; i++)
        able += takes_filter(&event);
    for (size_t i = first; able && ringtail_config_get(config, i, &event) == 0; i++) {
        event.filter = takes_filter(&event) ? filter : NULL;
        RT_TRY(ringtail_config_set(config, i, &event, error));
    }
    return 0;
}

static int add_choice(struct ringtail_config *config, struct event_choice choice,
                      struct ringtail_event_options event, struct ringtail_error *error)
{
    event.name = choice.name;
    event.filter = choice.filter;
    int first = ringtail_config_add(config, &event, error);
    RT_TRY(first);
    return choice.filter ? filter_group(config, (size_t)first, choice.filter, error) : 0;
}

int collection_configure(const struct collection *collection, const char *default_events,
                         struct ringtail_event_options base, struct ringtail_config **config,
                         struct ringtail_error *error)
{
    RT_TRY_MEMORY(error, ringtail_config_create(config));
    base.size = sizeof base;
    base.frequency = collection->frequency;
    base.period = collection->period;
    if (collection->events.count == 0)
        return add_choice(*config, (struct event_choice){.name = default_events}, base, error);
    rt_vector_each(choice, &collection->events)
        RT_TRY(add_choice(*config, *choice, base, error));
    return 0;
}

int collection_failure_status(const struct collection *collection)
{
    return collection->session.command ? STATUS_OWN_FAILURE : STATUS_FAILURE;
}

void collection_free(struct collection *collection)
{
    rt_vector_free(&collection->pids);
    rt_vector_free(&collection->tids);
    rt_vector_free(&collection->events);
}

void config_free(struct ringtail_config **config)
{
    ringtail_config_free(RT_TAKE(*config));
}
