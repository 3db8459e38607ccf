/* Lists and groups of event names. */
#include <stdio.h>

#include "base/error.h"
#include "base/macros.h"
#include "event/parse.h"
#include "event/tracefs.h"

void rt_list_free(rt_event_list *list)
{
    rt_vector_each(entry, list)
        free(entry->name);
    rt_vector_free(list);
}

/* The length of the name at `text`. Commas between a PMU's slashes belong to it. */
static size_t name_length(const char *text)
{
    bool plain = rt_has_plain_slashes(text);
    bool in_terms = false;
    size_t length = 0;
    for (; text[length] && (in_terms || !strchr(",{}", text[length])); length++)
        in_terms ^= !plain && text[length] == '/';
    return length;
}

static int add(rt_event_list *list, const char *name, bool follower)
{
    RT_TRY(rt_vector_reserve(list, 1));
    char *copy = strdup(name);
    if (!copy)
        return -ENOMEM;
    list->items[list->count++] = (struct rt_list_entry){copy, follower};
    return 0;
}

static bool is_pattern(const char *name)
{
    return strchr(name, ':') && !strchr(name, '/') && strpbrk(name, "*?[");
}

/* Adds the name at `*at`, or the tracepoints that it matches, and steps past it. */
static int read_name(const char *text, const char **at, rt_event_list *list,
                     struct ringtail_error *error)
{
    *at += strspn(*at, " ");
    size_t length = name_length(*at);
    RT_SCOPED_FREE char *name = strndup(*at, length);
    if (!name)
        return rt_fail_memory(error);
    *at += length;
    while (length && name[length - 1] == ' ')
        name[--length] = '\0';
    if (length == 0)
        return rt_fail(error, -EINVAL, "an event's name is missing in '%s'", text);
    if (!is_pattern(name)) {
        RT_TRY_MEMORY(error, add(list, name, false));
        return 0;
    }
    RT_SCOPED(rt_names_free) rt_names matches = {0};
    RT_TRY(rt_tracefs_match(name, &matches, error));
    rt_vector_each(match, &matches)
        RT_TRY_MEMORY(error, add(list, *match, false));
    return 0;
}

static int append_modifiers(struct rt_list_entry *entry, const char *modifiers)
{
    bool joins = rt_has_terms(entry->name) || rt_ends_in_modifiers(entry->name);
    char *longer;
    if (asprintf(&longer, "%s%s%s", entry->name, joins ? "" : ":", modifiers) < 0)
        return -ENOMEM;
    free(entry->name);
    entry->name = longer;
    return 0;
}

static int read_group(const char *text, const char **at, rt_event_list *list,
                      struct ringtail_error *error)
{
    size_t leader = list->count;
    do {
        ++*at;
        RT_TRY(read_name(text, at, list, error));
    } while (**at == ',');
    if (**at != '}')
        return rt_fail(error, -EINVAL, "a group is not closed in '%s'", text);
    ++*at;
    for (size_t i = leader + 1; i < list->count; i++)
        list->items[i].follower = true;
    if (**at != ':')
        return 0;

    size_t length = strcspn(++*at, ", ");
    RT_SCOPED_FREE char *modifiers = strndup(*at, length);
    if (!modifiers)
        return rt_fail_memory(error);
    if (!rt_is_modifiers(modifiers))
        return rt_fail(error, -EINVAL, "'%s' are not event modifiers, in '%s'", modifiers, text);
    *at += length;
    for (size_t i = leader; i < list->count; i++)
        RT_TRY_MEMORY(error, append_modifiers(&list->items[i], modifiers));
    return 0;
}

int rt_list_split(const char *text, rt_event_list *list, struct ringtail_error *error)
{
    for (const char *at = text;; at++) {
        at += strspn(at, " ");
        RT_TRY(*at == '{' ? read_group(text, &at, list, error) : read_name(text, &at, list, error));
        at += strspn(at, " ");
        if (!*at)
            return 0;
        if (*at != ',')
            return rt_fail(error, -EINVAL, "unexpected '%c' in the events '%s'", *at, text);
    }
}
