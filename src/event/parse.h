/* Event names, as perf writes them. */
#pragma once

#include "event/spec.h"

struct rt_list_entry {
    char *name;
    bool follower;
};

typedef RT_VECTOR(struct rt_list_entry) rt_event_list;

/* Splits "a,{b,c}:u,sched:*" into single events. A group's modifiers go to each member. */
int rt_list_split(const char *text, rt_event_list *list, struct ringtail_error *error);
/* It also serves as a scope guard. */
void rt_list_free(rt_event_list *list);

/* Applies one event's name, terms and modifiers to `spec`. */
int rt_name_parse(const char *name, struct rt_spec *spec, struct ringtail_error *error);

/* Whether `text` is one or more modifier letters. */
bool rt_is_modifiers(const char *text);
/* Whether a name without terms has modifiers after its last colon. */
bool rt_ends_in_modifiers(const char *name);
/* Whether a name is of the form SOURCE/TERMS/, which modifiers follow directly. */
bool rt_has_terms(const char *name);
/* Whether a name is a breakpoint's or a probe's, in which a slash does not enclose terms. */
bool rt_has_plain_slashes(const char *name);
