#include "catalog.h"

#include <fcntl.h>
#include <limits.h>

#include "cli.h"
#include "event/generic.h"
#include "event/pmu.h"
#include "event/tracefs.h"

static int add(event_catalog *catalog, enum event_kind kind, const char *name, const char *alias)
{
    RT_TRY(rt_vector_reserve(catalog, 1));
    const struct catalog_entry entry = {strdup(name), alias, kind};
    return entry.name ? rt_vector_push(catalog, entry) : -ENOMEM;
}

static int add_generic(event_catalog *catalog, enum event_kind kind, uint32_t type)
{
    for (const struct rt_generic_event *event = rt_generic_events; event->name; event++)
        if (event->type == type)
            RT_TRY(add(catalog, kind, event->name, event->alias));
    return 0;
}

static int add_caches(event_catalog *catalog)
{
    static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                         "iTLB",      "branch",    "node"};
    static const char *const counts[] = {"loads",        "load-misses", "stores",
                                         "store-misses", "prefetches",  "prefetch-misses"};
    for (size_t i = 0; i < RT_COUNT(caches) * RT_COUNT(counts); i++) {
        char name[64];
        snprintf(name, sizeof name, "%s-%s", caches[i / RT_COUNT(counts)],
                 counts[i % RT_COUNT(counts)]);
        RT_TRY(add(catalog, EVENT_CACHE, name, NULL));
    }
    return 0;
}

/* Most PMUs name no events, and a sandbox may have no sysfs. */
static int read_folder(const char *path, rt_names *names)
{
    return rt_folder_names(AT_FDCWD, path, names) == -ENOMEM ? -ENOMEM : 0;
}

static int add_pmus(event_catalog *catalog)
{
    RT_SCOPED(rt_names_free) rt_names pmus = {0};
    RT_TRY(read_folder(RT_PMU_FOLDER, &pmus));
    rt_vector_each(pmu, &pmus) {
        char text[PATH_MAX];
        RT_SCOPED(rt_names_free) rt_names aliases = {0};
        snprintf(text, sizeof text, RT_PMU_FOLDER "/%s/events", *pmu);
        RT_TRY(read_folder(text, &aliases));
        rt_vector_each(alias, &aliases) {
            snprintf(text, sizeof text, "%s/%s/", *pmu, *alias);
            /* Files with a dot, such as "energy.unit", describe an event and are none. */
            if (!strchr(*alias, '.'))
                RT_TRY(add(catalog, EVENT_PMU, text, NULL));
        }
    }
    return 0;
}

static int add_tracepoints(event_catalog *catalog, struct ringtail_error *error)
{
    RT_SCOPED(rt_names_free) rt_names names = {0};
    RT_TRY(rt_tracefs_match("*:*", &names, error));
    /* That one is the function tracer, which even a trial would switch on for the whole kernel. */
    rt_vector_each(name, &names)
        if (!rt_equal(*name, "ftrace:function"))
            RT_TRY_MEMORY(error, add(catalog, EVENT_TRACEPOINT, *name, NULL));
    return 0;
}

int catalog_add(event_catalog *catalog, enum event_kind kind, struct ringtail_error *error)
{
    if (kind == EVENT_TRACEPOINT)
        return add_tracepoints(catalog, error);
    RT_TRY_MEMORY(error, kind == EVENT_PMU        ? add_pmus(catalog)
                         : kind == EVENT_CACHE    ? add_caches(catalog)
                         : kind == EVENT_HARDWARE ? add_generic(catalog, kind, PERF_TYPE_HARDWARE)
                                                  : add_generic(catalog, kind, PERF_TYPE_SOFTWARE));
    return 0;
}

/* Writes "sched_switch" for "sched:sched_switch", and "tsc" for "msr/tsc/". */
static void own_part_of(const char *name, char *part, size_t size)
{
    const char *separator = strpbrk(name, ":/");
    name = separator ? separator + 1 : name;
    snprintf(part, size, "%.*s", (int)strcspn(name, "/"), name);
}

const char *catalog_suggest(const event_catalog *catalog, const char *name)
{
    struct suggestion whole = {0};
    rt_vector_each(entry, catalog) {
        suggestion_consider(&whole, name, entry->name);
        if (entry->alias)
            suggestion_consider(&whole, name, entry->alias);
    }
    /* The system or the PMU may be missing, or be another. */
    char wanted[NAME_MAX];
    char part[NAME_MAX];
    own_part_of(name, wanted, sizeof wanted);
    rt_vector_each(entry, catalog) {
        struct suggestion partial = {0};
        own_part_of(entry->name, part, sizeof part);
        suggestion_consider(&partial, wanted, part);
        if (partial.best && (!whole.best || partial.distance + 1 < whole.distance))
            whole = (struct suggestion){entry->name, partial.distance + 1};
    }
    return whole.best;
}

void catalog_free(event_catalog *catalog)
{
    rt_vector_each(entry, catalog)
        free(entry->name);
    rt_vector_free(catalog);
}
