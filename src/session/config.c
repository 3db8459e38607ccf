/* The list of events that a session opens. */
#include "base/error.h"
#include "base/macros.h"
#include "base/sized.h"
#include "event/parse.h"
#include "record/layout.h"

#include <ringtail/session.h>

/* One allocation: the options, and behind them all that they point to. */
struct entry {
    struct ringtail_event_options options;
    union rt_attr attr;
    char strings[];
};

struct ringtail_config {
    RT_VECTOR(struct entry *) entries;
};

int ringtail_config_create(struct ringtail_config **config)
{
    *config = calloc(1, sizeof **config);
    return *config ? 0 : -ENOMEM;
}

static void truncate_to(struct ringtail_config *config, size_t count)
{
    while (config->entries.count > count)
        free(config->entries.items[--config->entries.count]);
}

void ringtail_config_free(struct ringtail_config *config)
{
    if (!config)
        return;
    truncate_to(config, 0);
    rt_vector_free(&config->entries);
    free(config);
}

static int entry_create(const struct ringtail_event_options *options, size_t index,
                        struct entry **entry, struct ringtail_error *error)
{
    if (index == 0 && (options->flags & RINGTAIL_EVENT_FOLLOWER))
        return rt_fail(error, -EINVAL, "the first event is a follower, with no leader before it");
    RT_SCOPED(rt_spec_free) struct rt_spec trial = {0};
    RT_TRY(rt_spec_init(&trial, options, &(struct rt_role){0}, error));

    size_t name_size = options->name ? strlen(options->name) + 1 : 0;
    size_t filter_size = options->filter ? strlen(options->filter) + 1 : 0;
    RT_SCOPED_FREE struct entry *made = malloc(sizeof *made + name_size + filter_size);
    if (!made)
        return rt_fail_memory(error);
    made->options = *options;
    if (options->name)
        made->options.name = memcpy(made->strings, options->name, name_size);
    if (options->filter)
        made->options.filter = memcpy(made->strings + name_size, options->filter, filter_size);
    if (options->attr) {
        RT_TRY(rt_attr_import(&made->attr, options->attr, error));
        made->options.attr = &made->attr.fields;
    }
    *entry = RT_TAKE(made);
    return 0;
}

static int append(struct ringtail_config *config, const struct ringtail_event_options *options,
                  struct ringtail_error *error)
{
    RT_TRY_MEMORY(error, rt_vector_reserve(&config->entries, 1));
    size_t index = config->entries.count;
    RT_TRY(entry_create(options, index, &config->entries.items[index], error));
    config->entries.count++;
    return 0;
}

static int append_named(struct ringtail_config *config,
                        const struct ringtail_event_options *options, struct ringtail_error *error)
{
    RT_SCOPED(rt_list_free) rt_event_list list = {0};
    RT_TRY(rt_list_split(options->name, &list, error));
    rt_vector_each(listed, &list) {
        struct ringtail_event_options one =
            listed->follower ? rt_follower_options(options, listed->name) : *options;
        one.name = listed->name;
        RT_TRY(append(config, &one, error));
    }
    return 0;
}

int ringtail_config_add(struct ringtail_config *config,
                        const struct ringtail_event_options *options, struct ringtail_error *error)
{
    struct ringtail_event_options ours;
    RT_TRY(rt_event_options_import(&ours, options, error));
    size_t first = config->entries.count;
    int result = ours.name ? append_named(config, &ours, error) : append(config, &ours, error);
    if (result < 0)
        truncate_to(config, first);
    return result < 0 ? result : (int)first;
}

size_t ringtail_config_count(const struct ringtail_config *config)
{
    return config->entries.count;
}

int ringtail_config_get(const struct ringtail_config *config, size_t index,
                        struct ringtail_event_options *options)
{
    if (index >= config->entries.count)
        return -ERANGE;
    return rt_result_export(options, &config->entries.items[index]->options, context);
}

static int split_single(const char *name, rt_event_list *list, struct ringtail_error *error)
{
    RT_TRY(rt_list_split(name, list, error));
    if (list->count == 1)
        return 0;
    rt_error_set(error, -EINVAL, "'%s' is more than one event", name);
    rt_error_remedy(error, "Set the entry to one of them, and add the others.");
    return -EINVAL;
}

int ringtail_config_set(struct ringtail_config *config, size_t index,
                        const struct ringtail_event_options *options, struct ringtail_error *error)
{
    if (index >= config->entries.count)
        return rt_fail(error, -ERANGE, "there is no event %zu among %zu", index,
                       config->entries.count);
    struct ringtail_event_options ours;
    struct entry *entry;
    RT_TRY(rt_event_options_import(&ours, options, error));
    RT_SCOPED(rt_list_free) rt_event_list list = {0};
    if (ours.name) {
        RT_TRY(split_single(ours.name, &list, error));
        ours.name = list.items[0].name;
    }
    RT_TRY(entry_create(&ours, index, &entry, error));
    free(config->entries.items[index]);
    config->entries.items[index] = entry;
    return 0;
}
