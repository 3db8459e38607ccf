/* One event's name: SOURCE[:MODIFIERS], or SOURCE/TERMS/[MODIFIERS]. */
#include "event/parse.h"

#include <linux/hw_breakpoint.h>

#include "base/error.h"
#include "base/file.h"
#include "base/macros.h"
#include "event/generic.h"
#include "event/pmu.h"
#include "event/tracefs.h"

#define MODIFIERS "ukhIGHpPSDe"

bool rt_is_modifiers(const char *text)
{
    return *text && !text[strspn(text, MODIFIERS)];
}

bool rt_has_plain_slashes(const char *name)
{
    return rt_after(name, "mem:") || rt_probe_is_name(name);
}

bool rt_has_terms(const char *name)
{
    return !rt_has_plain_slashes(name) && strchr(name, '/');
}

bool rt_ends_in_modifiers(const char *name)
{
    const char *colon = strrchr(name, ':');
    /* A probe's first colon is followed by its target, even by one such as the function "up". */
    return colon && rt_is_modifiers(colon + 1) &&
           !(rt_probe_is_name(name) && colon == strchr(name, ':'));
}

static int apply_modifiers(const char *letters, struct rt_spec *spec, struct ringtail_error *error)
{
    struct perf_event_attr *attr = &spec->attr.fields;
    unsigned precise = 0;
    for (const char *letter = letters; *letter; letter++)
        precise += *letter == 'p';
    if (!rt_is_modifiers(letters) || precise > 3) {
        rt_error_set(error, -EINVAL, "'%s' are not event modifiers, in '%s'", letters, spec->name);
        rt_error_remedy(error, "Use any of the letters " MODIFIERS ", with at most three p.");
        return -EINVAL;
    }
    if (strpbrk(letters, "ukh")) {
        spec->levels_chosen = true;
        attr->exclude_user = !strchr(letters, 'u');
        attr->exclude_kernel = !strchr(letters, 'k');
        attr->exclude_hv = !strchr(letters, 'h');
    }
    if (strpbrk(letters, "GH")) {
        spec->guests_chosen = true;
        attr->exclude_guest = !strchr(letters, 'G');
        attr->exclude_host = !strchr(letters, 'H');
    }
    spec->most_precise = strchr(letters, 'P');
    if (precise || spec->most_precise)
        attr->precise_ip = spec->most_precise ? 3 : precise;
    attr->exclude_idle |= !!strchr(letters, 'I');
    attr->pinned |= !!strchr(letters, 'D');
    attr->exclusive |= !!strchr(letters, 'e');
    if (strchr(letters, 'S'))
        attr->sample_type |= PERF_SAMPLE_READ;
    return 0;
}

/* Ends `text` at the first `separator`, and gives what follows it, or NULL. */
static char *cut(char *text, char separator)
{
    char *at = strchr(text, separator);
    if (!at)
        return NULL;
    *at = '\0';
    return at + 1;
}

/* ADDRESS[/LENGTH][:ACCESS] */
static int parse_breakpoint(char *text, struct rt_spec *spec, struct ringtail_error *error)
{
    const char *access = cut(text, ':');
    const char *length_text = cut(text, '/');
    access = access ? access : "rw";
    bool execute = strchr(access, 'x');
    uint64_t address;
    uint64_t length = execute ? sizeof(long) : HW_BREAKPOINT_LEN_4;
    if (!rt_parse_number(text, &address) || !*access || access[strspn(access, "rwx")] ||
        (length_text && (!rt_parse_number(length_text, &length) || length == 0)))
        return rt_fail(error, -EINVAL, "'%s' is not of the form mem:ADDRESS[/LENGTH][:rwx]",
                       spec->name);
    struct perf_event_attr *attr = &spec->attr.fields;
    attr->type = PERF_TYPE_BREAKPOINT;
    attr->config = 0;
    attr->bp_addr = address;
    attr->bp_len = length;
    attr->bp_type = (strchr(access, 'r') ? HW_BREAKPOINT_R : 0) |
                    (strchr(access, 'w') ? HW_BREAKPOINT_W : 0) | (execute ? HW_BREAKPOINT_X : 0);
    return 0;
}

static int parse_tracepoint(char *text, struct rt_spec *spec, struct ringtail_error *error)
{
    const char *event = cut(text, ':');
    uint64_t id;
    RT_TRY(rt_tracefs_id(text, event, &id, error));
    spec->attr.fields.type = PERF_TYPE_TRACEPOINT;
    spec->attr.fields.config = id;
    /* System calls and uprobes report user registers; every other tracepoint, the kernel's. */
    spec->kernel_only = !rt_equal(text, "syscalls") && !rt_tracefs_is_uprobe(text, event);
    spec->fires_for_others =
        rt_equal(text, "sched") && (rt_after(event, "sched_wak") || rt_after(event, "sched_stat_"));
    return 0;
}

/* Everything but "PMU/TERMS/". For an alias, the caller gets the name of its PMU, and frees it. */
static int parse_source(char *text, char **pmu, struct rt_spec *spec, struct ringtail_error *error)
{
    if (rt_after(text, "mem:"))
        return parse_breakpoint(text + strlen("mem:"), spec, error);
    if (rt_probe_is_name(text)) {
        RT_TRY(rt_probe_parse(text, &spec->probe, error));
        spec->attr.fields.type = PERF_TYPE_TRACEPOINT;
        spec->kernel_only = !spec->probe.user;
        return 0;
    }
    if (strchr(text, ':'))
        return parse_tracepoint(text, spec, error);
    if (rt_generic_find(text, &spec->attr.fields))
        return 0;
    int found = rt_pmu_apply_alias(text, pmu, spec, error);
    if (found == 0)
        return rt_fail(error, -ENOENT, "there is no event called '%s'", text);
    return RT_MIN(found, 0);
}

static int parse_with_terms(char *text, struct rt_spec *spec, struct ringtail_error *error)
{
    char *terms = cut(text, '/');
    const char *modifiers = cut(terms, '/');
    if (!modifiers)
        return rt_fail(error, -EINVAL, "the terms of '%s' do not end with a slash", spec->name);
    modifiers += *modifiers == ':';
    if (*modifiers)
        RT_TRY(apply_modifiers(modifiers, spec, error));
    int result = rt_pmu_exists(text, error);
    if (result != 0)
        return result < 0 ? result : rt_pmu_apply(text, terms, spec, error);
    RT_SCOPED_FREE char *pmu = NULL;
    result = parse_source(text, &pmu, spec, error);
    if (result == -ENOENT && !strchr(spec->name, ':'))
        return rt_fail(error, result, "there is no PMU or event called '%s'", text);
    return result < 0 ? result : rt_pmu_apply(pmu, terms, spec, error);
}

int rt_name_parse(const char *name, struct rt_spec *spec, struct ringtail_error *error)
{
    RT_SCOPED_FREE char *text = strdup(name);
    if (!text)
        return rt_fail_memory(error);
    if (rt_has_terms(text))
        return parse_with_terms(text, spec, error);

    char *colon = strrchr(text, ':');
    if (colon) {
        /* After a generic event, a colon can only start modifiers, so wrong ones are named. */
        struct perf_event_attr unused;
        *colon = '\0';
        if (rt_ends_in_modifiers(name) || rt_generic_find(text, &unused))
            RT_TRY(apply_modifiers(colon + 1, spec, error));
        else
            *colon = ':';
    }
    RT_SCOPED_FREE char *pmu = NULL;
    return parse_source(text, &pmu, spec, error);
}
