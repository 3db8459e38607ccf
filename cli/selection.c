#include "selection.h"

#include <inttypes.h>

struct ringtail_recording *selection_new_recording(void)
{
    struct ringtail_recording *recording = calloc(1, sizeof *recording);
    require_memory(recording ? rt_profile_init(&recording->profile) : -ENOMEM);
    return recording;
}

static bool is_condensed(const struct rt_profile *profile)
{
    return profile->sample_count > profile->samples.count;
}

/* Folded text, for one, has neither times nor threads. */
static bool can_filter(const struct rt_filter *filter, const struct rt_profile *profile,
                       const char *name)
{
    if (filter->to && !rt_profile_span(profile).timed) {
        say("%s does not say when its samples were taken, so --time cannot apply", name);
        return false;
    }
    if (filter->to && is_condensed(profile))
        say("warning: samples of %s were merged to save memory, so --time is only roughly right",
            name);
    rt_vector_each(criterion, &filter->criteria) {
        if (criterion->kind <= RT_BY_THREAD && !rt_profile_has_threads(profile)) {
            say("%s has no processes or threads to select. If its stacks start with their names, "
                "give --focus.",
                name);
            return false;
        }
    }
    return true;
}

static struct ringtail_recording *open_one(const struct selection_options *options,
                                           const char *path)
{
    RT_SCOPED(input_close) struct ringtail_recording *recording = input_open(path, &options->input);
    if (!recording || !can_filter(&options->filter, &recording->profile, input_name(path)))
        return NULL;
    return RT_TAKE(recording);
}

bool selection_combine(struct rt_combination *combination, const struct rt_profile *profile,
                       const char *path)
{
    const int result = rt_combination_add(combination, profile, input_name(path));
    if (result == -E2BIG)
        say("%s cannot be merged with the others: that would be too many samples or events", path);
    else
        require_memory(result);
    return result == 0;
}

static struct ringtail_recording *open_all(const struct selection_options *options)
{
    if (options->paths.count == 1)
        return open_one(options, options->paths.items[0]);
    RT_SCOPED(input_close) struct ringtail_recording *merged = selection_new_recording();
    RT_SCOPED(rt_combination_free)
    struct rt_combination combination = {.copy.to = &merged->profile};
    rt_vector_each(path, &options->paths) {
        RT_SCOPED(input_close) struct ringtail_recording *one = open_one(options, *path);
        if (!one || !selection_combine(&combination, &one->profile, *path))
            return NULL;
    }
    require_memory(rt_combination_arrange(&combination));
    require_memory(rt_combination_conclude(&combination));
    return RT_TAKE(merged);
}

static bool choose_view(const struct rt_profile *profile, const char *name,
                        struct rt_selection *selection)
{
    selection->view = name ? selection_view_named(name) : RT_VIEW_WALL;
    if (rt_view_applies(profile, selection->event, selection->view))
        return true;
    selection->view = RT_VIEW_CPU;
    if (name && rt_profile_has_waits(profile))
        say("the wall view adds waits to a clock's samples, and %s is no clock",
            rt_selection_name(profile, selection));
    else if (name)
        say("the recording has no waits for the %s view. Record with --off-cpu.", name);
    return !name;
}

static bool choose(const struct rt_profile *profile, const struct selection_options *options,
                   struct rt_selection *selection)
{
    *selection = (struct rt_selection){0};
    const char *name = options->event;
    rt_vector_each(event, &profile->events)
        if (!name && options->preferred_event &&
            input_event_is_called(rt_profile_text(profile, event->name), options->preferred_event))
            name = options->preferred_event;
    if (!input_choose_event(profile, name, &selection->event))
        return false;
    return choose_view(profile, options->view, selection);
}

void say_no_function(const struct rt_profile *profile, const char *prefix, const char *pattern)
{
    struct suggestion suggestion = {0};
    const char *longer = NULL;
    for (uint32_t i = 0; i < profile->functions.count; i++) {
        const char *name = rt_profile_label(profile, i);
        suggestion_consider(&suggestion, pattern, name);
        if (strstr(name, pattern) && (!longer || strlen(name) < strlen(longer)))
            longer = name;
    }
    const char *best = suggestion.best ? suggestion.best : longer;
    if (best)
        say("%sno sampled function is called '%s'. Did you mean '%s'?", prefix, pattern, best);
    else
        say("%sno sampled function is called '%s'", prefix, pattern);
}

static void say_unmatched(const struct rt_profile *profile, const struct rt_criterion *criterion,
                          const char *prefix)
{
    const bool process = criterion->kind == RT_BY_PID || criterion->kind == RT_BY_PROCESS;
    const char *what = process ? "process" : "thread";
    if (criterion->kind >= RT_BY_FOCUS)
        say_no_function(profile, prefix, criterion->name);
    else if (criterion->name)
        say("%sno sampled %s is called '%s'; 'ringtail report --by %s' lists them", prefix, what,
            criterion->name, what);
    else
        say("%sno sampled %s has the id %" PRId32 "; 'ringtail report --by %s' lists them", prefix,
            what, criterion->id, what);
}

static struct selection_amount measure(const struct rt_profile *profile,
                                       const struct rt_selection *selection)
{
    struct selection_amount amount = {0};
    for (struct rt_pick pick = {0}; rt_selection_next(profile, selection, &pick);) {
        amount.samples += rt_sample_count(pick.sample);
        amount.weight += pick.weight;
    }
    return amount;
}

static struct ringtail_recording *narrow(const struct rt_profile *whole,
                                         const struct rt_filter *filter, bool warns)
{
    struct ringtail_recording *narrowed = selection_new_recording();
    RT_SCOPED_FREE bool *matched = calloc(filter->criteria.count + 1, sizeof *matched);
    require_memory(matched ? rt_filter_apply(filter, whole, &narrowed->profile, matched) : -ENOMEM);
    for (size_t i = 0; matched && i < filter->criteria.count; i++)
        if (warns && !matched[i])
            say_unmatched(whole, &filter->criteria.items[i], "warning: ");
    return narrowed;
}

static void say_nothing_left(const struct selection_options *options,
                             const struct rt_profile *whole, uint64_t samples)
{
    const char *name =
        options->paths.count == 1 ? input_name(options->paths.items[0]) : "the recordings";
    const uint64_t duration = rt_profile_span(whole).duration;
    if (options->filter.from && options->filter.from >= duration)
        say("--time begins after the end of %s, which is at %s", name, as_duration(duration).text);
    else
        say("%s leaves none of the %s sample%s in %s", selection_words(options),
            grouped(samples).text, plural(samples), name);
}

struct ringtail_recording *selection_open_plain(const struct selection_options *options,
                                                struct rt_selection *selection,
                                                struct selection_outcome *outcome)
{
    RT_SCOPED(input_close) struct ringtail_recording *whole = open_all(options);
    if (!whole || !choose(&whole->profile, options, selection))
        return NULL;
    const struct selection_amount all = measure(&whole->profile, selection);
    *outcome = (struct selection_outcome){all, all};
    RT_SCOPED(input_close) struct ringtail_recording *narrowed = NULL;
    if (selection_words(options)) {
        struct rt_filter asked = options->filter;
        asked.without_interference = false;
        narrowed = narrow(&whole->profile, &asked, true);
        outcome->kept = measure(&narrowed->profile, selection);
    }
    if (all.samples && !outcome->kept.samples) {
        say_nothing_left(options, &whole->profile, all.samples);
        return NULL;
    }
    /* From the whole again, as the kernel's frames tell, and --user has taken them out. */
    if (options->filter.without_interference) {
        input_close(&narrowed);
        narrowed = narrow(&whole->profile, &options->filter, false);
        outcome->interference = outcome->kept.weight;
        outcome->kept = measure(&narrowed->profile, selection);
        outcome->interference -= outcome->kept.weight;
    }
    return narrowed ? RT_TAKE(narrowed) : RT_TAKE(whole);
}

struct ringtail_recording *selection_open(const struct selection_options *options,
                                          struct rt_selection *selection)
{
    struct selection_outcome outcome;
    struct ringtail_recording *recording = selection_open_plain(options, selection, &outcome);
    if (!recording || !selection_words(options))
        return recording;
    struct rt_profile *profile = &recording->profile;
    require_memory(rt_profile_note(
        profile, RT_NOTE_WARNING, "selection",
        "This is a selection (%s), which leaves out %s of the %s profile. Losses are those of the "
        "whole recording.",
        selection_words(options),
        as_share(outcome.whole.weight - outcome.kept.weight, outcome.whole.weight).text,
        rt_selection_name(profile, selection)));
    require_memory(rt_profile_summarize(profile));
    return recording;
}
