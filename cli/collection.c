#include "collection.h"

#include <ctype.h>
#include <limits.h>

#include "base/system.h"
#include "catalog.h"
#include "event/parse.h"
#include "event/probe.h"
#include "probe_name.h"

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

/* How much of a name is left without its modifiers. */
static size_t length_without_modifiers(const char *name)
{
    if (rt_has_terms(name))
        return (size_t)(strrchr(name, '/') + 1 - name);
    return rt_ends_in_modifiers(name) ? (size_t)(strrchr(name, ':') - name) : strlen(name);
}

/* Tracepoints and probes do. */
static bool takes_filter(const char *name)
{
    return memchr(name, ':', length_without_modifiers(name)) && !rt_after(name, "mem:");
}

static bool suggest_form(const char *name, struct ringtail_error *error)
{
    static const char *const forms[] = {"kprobe", "kretprobe", "uprobe", "uretprobe"};
    char form[16];
    const size_t length = strcspn(name, ":");
    snprintf(form, sizeof form, "%.*s", (int)length, name);
    struct suggestion suggestion = {0};
    for (size_t i = 0; name[length] && i < RT_COUNT(forms); i++)
        suggestion_consider(&suggestion, form, forms[i]);
    if (!suggestion.best || suggestion.distance == 0)
        return false;
    rt_error_set(error, error->code, "there is no kind of event called '%s'", form);
    rt_error_remedy(error, "Did you mean '%s%s'?", suggestion.best, name + length);
    return true;
}

static void suggest_event(const char *name, struct ringtail_error *error)
{
    if (suggest_form(name, error) || error->code != -ENOENT)
        return;
    RT_SCOPED(catalog_free) event_catalog catalog = {0};
    /* Whatever can be listed will do. */
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        catalog_add(&catalog, kind, NULL);
    const size_t length = length_without_modifiers(name);
    RT_SCOPED_FREE char *bare = strndup(name, length);
    const char *meant = bare ? catalog_suggest(&catalog, bare) : NULL;
    /* With a remedy already, tracefs could not be read, and the name may well be right. */
    if (error->remedy[0])
        return;
    if (meant)
        rt_error_remedy(error, "Did you mean '%s'?", meant);
    else
        rt_error_remedy(error, "'ringtail list' shows the events.");
}

static int add_event(struct collection *collection, struct ringtail_config *config,
                     struct ringtail_event_options event, struct ringtail_error *error)
{
    const char *given = event.name;
    RT_SCOPED_FREE char *resolved = NULL;
    RT_TRY(probe_name_resolve(given, &resolved, error));
    event.name = resolved ? resolved : given;
    int result = ringtail_config_add(config, &event, error);
    if (result < 0) {
        suggest_event(given, error);
        return result;
    }
    RT_TRY_MEMORY(error, resolved ? rt_names_add(&collection->labels, given, strlen(given))
                                  : rt_vector_push(&collection->labels, NULL));
    RT_TRY_MEMORY(error, rt_vector_push(&collection->resolved, RT_TAKE(resolved)));
    return 0;
}

static int add_choice(struct collection *collection, struct ringtail_config *config,
                      struct event_choice choice, const struct ringtail_event_options *base,
                      struct ringtail_error *error)
{
    RT_SCOPED(rt_list_free) rt_event_list list = {0};
    RT_TRY(rt_list_split(choice.name, &list, error));
    /* A filter is for every member that can have one. If none can, the kernel is left to say so. */
    bool any_takes = false;
    rt_vector_each(entry, &list)
        any_takes |= takes_filter(entry->name);
    rt_vector_each(entry, &list) {
        struct ringtail_event_options event =
            entry->follower ? rt_follower_options(base, entry->name) : *base;
        event.name = entry->name;
        event.filter = !any_takes || takes_filter(entry->name) ? choice.filter : NULL;
        RT_TRY(add_event(collection, config, event, error));
    }
    return 0;
}

int collection_configure(struct collection *collection, const char *default_events,
                         struct ringtail_event_options base, struct ringtail_config **config,
                         struct ringtail_error *error)
{
    if (geteuid() == 0)
        rt_probe_remove_orphans();
    RT_TRY_MEMORY(error, ringtail_config_create(config));
    base.size = sizeof base;
    base.frequency = collection->frequency;
    base.period = collection->period;
    if (collection->events.count == 0)
        return add_choice(collection, *config, (struct event_choice){.name = default_events}, &base,
                          error);
    rt_vector_each(choice, &collection->events)
        RT_TRY(add_choice(collection, *config, *choice, &base, error));
    return 0;
}

void collection_say_error(const struct collection *collection, const struct ringtail_error *error)
{
    struct ringtail_error reworded = *error;
    for (size_t i = 0; i < collection->resolved.count; i++) {
        const char *name = collection->resolved.items[i];
        const char *at = name ? strstr(error->cause, name) : NULL;
        if (at && !isxdigit((unsigned char)at[strlen(name)]))
            rt_error_set(&reworded, error->code, "%.*s%s%s", (int)(at - error->cause), error->cause,
                         collection->labels.items[i], at + strlen(name));
    }
    rt_error_remedy(&reworded, "%s", error->remedy);
    say_error(&reworded);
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
    rt_names_free(&collection->labels);
    rt_names_free(&collection->resolved);
}

void config_free(struct ringtail_config **config)
{
    ringtail_config_free(RT_TAKE(*config));
}
