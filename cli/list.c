/* ringtail list */
#include <fnmatch.h>

#include "catalog.h"
#include "cli.h"
#include "event/spec.h"
#include "export/escape.h"
#include "export/json.h"
#include "text.h"
#include "trial.h"

#define NAME_WIDTH 52

enum {
    OPTION_JSON = 256
};

static const struct option options[] = {
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

static const char *const kind_names[EVENT_KIND_COUNT] = {
    [EVENT_SOFTWARE] = "software", [EVENT_HARDWARE] = "hardware",     [EVENT_CACHE] = "cache",
    [EVENT_PMU] = "pmu",           [EVENT_TRACEPOINT] = "tracepoint",
};

/* Closing a tracepoint takes the kernel tens of milliseconds, so one trial stands for its like. */
struct verdict {
    bool known;
    int result;
    struct ringtail_error why;
};

struct listing {
    /* NULL for everything. */
    const char *pattern;
    /* Its file is NULL for text. */
    struct rt_json json;
    event_catalog catalog;
    struct verdict system_calls;
    struct verdict other_tracepoints;
    size_t shown;
    /* Whether anything has been said about events that are missing. */
    bool excused;
};

static bool text_matches(const char *pattern, const char *text)
{
    if (!text)
        return false;
    return strpbrk(pattern, "*?[") ? fnmatch(pattern, text, FNM_CASEFOLD) == 0
                                   : strcasestr(text, pattern) != NULL;
}

/* The kind that the pattern names, or EVENT_KIND_COUNT. */
static enum event_kind kind_asked(const struct listing *listing)
{
    enum event_kind kind = 0;
    while (kind < EVENT_KIND_COUNT &&
           !(listing->pattern && rt_equal(listing->pattern, kind_names[kind])))
        kind++;
    return kind;
}

static bool matches(const struct listing *listing, const struct catalog_entry *entry)
{
    return !listing->pattern || kind_asked(listing) == entry->kind ||
           text_matches(listing->pattern, entry->name) ||
           text_matches(listing->pattern, entry->alias);
}

static int try_tracepoint(struct listing *listing, const char *name, struct ringtail_error *why)
{
    struct verdict *verdict =
        rt_after(name, "syscalls:") ? &listing->system_calls : &listing->other_tracepoints;
    if (!verdict->known) {
        verdict->result = trial_open((struct ringtail_event_options){.name = name}, why);
        verdict->why = *why;
        verdict->known = verdict->result >= 0 || is_denial(verdict->result);
    }
    if (verdict->result < 0)
        *why = verdict->why;
    return verdict->result;
}

static int try_entry(struct listing *listing, const struct catalog_entry *entry, bool *whole_cpus,
                     struct ringtail_error *why)
{
    if (entry->kind == EVENT_TRACEPOINT)
        return try_tracepoint(listing, entry->name, why);
    const struct ringtail_event_options event = {.name = entry->name};
    RT_SCOPED(rt_spec_free) struct rt_spec spec = {0};
    RT_TRY(rt_spec_init(&spec, &event, &(struct rt_role){0}, why));
    *whole_cpus = spec.cpu_wide;
    return spec.cpu_wide ? trial_whole_cpus(why) : trial_open(event, why);
}

static void show(struct listing *listing, const struct catalog_entry *entry, bool user_only,
                 bool whole_cpus)
{
    struct rt_json *json = &listing->json;
    listing->shown++;
    if (json->file) {
        rt_json_open(json, NULL, '{');
        rt_json_string(json, "name", entry->name);
        rt_json_string(json, "kind", kind_names[entry->kind]);
        rt_json_string(json, "alias", entry->alias);
        rt_json_close(json, '}');
        return;
    }
    const size_t width = rt_escape_write(stdout, entry->name, RT_ESCAPE_TERMINAL, SIZE_MAX);
    printf("%*s %s%s%s%s%s\n", (int)rt_subtract_or_zero(NAME_WIDTH, width), "",
           kind_names[entry->kind], entry->alias ? ", also " : "", entry->alias ? entry->alias : "",
           user_only ? ", user space only" : "", whole_cpus ? ", whole CPUs only" : "");
}

static void excuse(struct listing *listing, const char *what, const struct ringtail_error *why)
{
    fflush(stdout);
    say("%s left out: %s.%s%s", what, trial_reason(why), why->remedy[0] ? " " : "", why->remedy);
    listing->excused = true;
}

static void list_kind(struct listing *listing, enum event_kind kind)
{
    struct ringtail_error first = {.size = sizeof first};
    const size_t before = listing->catalog.count;
    if (catalog_add(&listing->catalog, kind, &first) < 0) {
        excuse(listing, "tracepoints are", &first);
        return;
    }
    size_t refused = 0;
    for (size_t i = before; i < listing->catalog.count; i++) {
        const struct catalog_entry *entry = &listing->catalog.items[i];
        if (!matches(listing, entry))
            continue;
        struct ringtail_error why = {.size = sizeof why};
        bool whole_cpus = false;
        const int result = try_entry(listing, entry, &whole_cpus, &why);
        if (result >= 0)
            show(listing, entry, result & RINGTAIL_FALLBACK_USER_ONLY, whole_cpus);
        else if (refused++ == 0)
            first = why;
    }
    char what[64];
    snprintf(what, sizeof what, "%zu %s event%s", refused, kind_names[kind],
             refused == 1 ? " is" : "s are");
    if (refused)
        excuse(listing, what, &first);
}

static void say_nothing_found(const struct listing *listing)
{
    if (!listing->pattern) {
        say("no event can be opened here. 'ringtail doctor' says why");
        return;
    }
    const char *meant = catalog_suggest(&listing->catalog, listing->pattern);
    if (meant && !text_matches(listing->pattern, meant))
        say("no event matches '%s'. Did you mean '%s'?", listing->pattern, meant);
    else
        say("no event %smatches '%s'", listing->excused ? "that can be opened " : "",
            listing->pattern);
}

static int run_list(int argc, char **argv)
{
    struct listing listing = {.json.pretty = true};
    while (next_option(&list_command, argc, argv, "", options) != -1)
        listing.json.file = stdout;
    if (argc - optind > 1)
        exit_usage(&list_command, "give one pattern, and quote it if it has a * in it");
    listing.pattern = argv[optind];
    if (listing.json.file) {
        rt_json_open(&listing.json, NULL, '{');
        rt_json_open(&listing.json, "events", '[');
    }
    const enum event_kind asked = kind_asked(&listing);
    for (enum event_kind kind = 0; kind < EVENT_KIND_COUNT; kind++)
        if (asked == kind || asked == EVENT_KIND_COUNT)
            list_kind(&listing, kind);
    if (listing.json.file) {
        rt_json_close(&listing.json, ']');
        rt_json_close(&listing.json, '}');
    }
    const int status = output_close(stdout, NULL);
    if (!listing.shown)
        say_nothing_found(&listing);
    catalog_free(&listing.catalog);
    return listing.shown ? status : STATUS_FAILURE;
}

const struct command list_command = {
    .name = "list",
    .summary = "list the events that this machine offers",
    .run = run_list,
    .help =
        "Usage: ringtail list [--json] [PATTERN]\n"
        "\n"
        "Lists the events that this user can open on this machine, one a line. Standard error\n"
        "says what is left out, and why. PATTERN is a part of a name, a shell pattern, or a kind:\n"
        "software, hardware, cache, pmu or tracepoint. The exit status is 1 if nothing matches.\n"
        "\n"
        "Options:\n"
        "      --json  one JSON object, whose fields scripts can rely on\n"
        "\n"
        "Events that you name yourself:\n"
        "  uprobe:PATH:FUNCTION[+OFFSET]  a call in a program or library; uretprobe: its return\n"
        "  kprobe:FUNCTION[+OFFSET]       a call in the kernel; kretprobe: its return\n"
        "  mem:ADDRESS[/LENGTH][:rwx]     an access to memory\n"
        "  PMU/TERM=VALUE,.../ or rCODE   a hardware event by its code\n"
        "\n"
        "Examples:\n"
        "  ringtail list\n"
        "  ringtail list faults\n"
        "  sudo ringtail list 'syscalls:sys_enter_*'\n",
};
