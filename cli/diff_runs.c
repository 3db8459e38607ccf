/* Reading the recordings of both sides into one profile. */
#include <fcntl.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "diff.h"
#include "profile/folded_reader.h"

struct loader {
    struct diff *diff;
    struct selection_options options;
    struct rt_combination combination;
    /* From a module's name and build id, and from its name alone, to a bit for each side. */
    struct rt_map builds;
    struct rt_map names;
};

static void loader_free(struct loader *loader)
{
    rt_combination_free(&loader->combination);
    rt_map_free(&loader->builds);
    rt_map_free(&loader->names);
}

static bool is_run(const char *name)
{
    const char *ending = strrchr(name, '.');
    return name[0] != '.' && ending &&
           (rt_equal(ending, ".rt") || rt_equal(ending, ".data") || rt_equal(ending, ".folded"));
}

bool diff_list_files(struct diff_side *side)
{
    struct stat status;
    if (rt_equal(side->path, "-") || stat(side->path, &status) < 0 || !S_ISDIR(status.st_mode)) {
        require_memory(rt_names_add(&side->files, side->path, strlen(side->path)));
        return true;
    }
    RT_SCOPED(rt_names_free) rt_names names = {0};
    const int result = rt_folder_names(AT_FDCWD, side->path, &names);
    if (result < 0) {
        say("cannot read %s: %s", side->path, strerror(-result));
        return false;
    }
    const char *slash = side->path[strlen(side->path) - 1] == '/' ? "" : "/";
    rt_vector_each(name, &names) {
        char *path;
        if (!is_run(*name))
            continue;
        require_memory(asprintf(&path, "%s%s%s", side->path, slash, *name));
        require_memory(rt_vector_push(&side->files, path));
    }
    if (side->files.count == 0)
        say("the folder %s has no file that ends in .rt, .data or .folded", side->path);
    return side->files.count > 0;
}

static uint64_t hash_of(const char *text)
{
    return XXH3_64bits(text, strlen(text));
}

static int note_modules(struct loader *loader, const struct rt_profile *profile, unsigned side)
{
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        const rt_string build_id = profile->modules.items[i].build_id;
        const uint64_t name = hash_of(rt_profile_module_name(profile, i));
        const uint64_t build = hash_of(rt_profile_text(profile, build_id));
        RT_TRY(
            rt_map_put(&loader->names, name, 0, rt_map_get(&loader->names, name, 0) | 1u << side));
        if (build_id)
            RT_TRY(rt_map_put(&loader->builds, name, build,
                              rt_map_get(&loader->builds, name, build) | 1u << side));
    }
    return 0;
}

/* Code without a name goes by its address, which means something else in another build. */
static int name_unnamed(struct loader *loader, struct rt_profile *profile)
{
    const uint64_t both = 1u << BEFORE | 1u << AFTER;
    rt_vector_each(function, &profile->functions) {
        if (function->name)
            continue;
        const char *module = rt_profile_module_name(profile, function->module);
        const rt_string build_id = profile->modules.items[function->module].build_id;
        const uint64_t name = hash_of(module);
        if (rt_map_get(&loader->builds, name, hash_of(rt_profile_text(profile, build_id))) == both)
            continue;
        const bool shared = rt_map_get(&loader->names, name, 0) == both;
        char label[300];
        snprintf(label, sizeof label, "[unnamed%s%.255s]", shared ? " in " : "",
                 shared ? module : "");
        RT_TRY(rt_profile_intern(profile, label, &function->name));
    }
    return 0;
}

/* A later run must show what the first does. Any clock will do for another. */
static bool conform(const struct loader *loader, struct rt_profile *profile,
                    const struct rt_selection *selection, const char *path)
{
    const struct diff *diff = loader->diff;
    const char *first = diff->sides[BEFORE].files.items[0];
    const struct rt_event_row *wanted =
        &diff->recording->profile.events.items[diff->selection.event];
    struct rt_event_row *event = &profile->events.items[selection->event];
    const char *wanted_name = loader->options.preferred_event;
    const char *name = rt_profile_text(profile, event->name);
    const bool clocks = event->unit == RT_UNIT_NANOSECONDS && wanted->unit == event->unit;
    const bool alike = clocks || input_event_is_called(name, wanted_name) ||
                       input_event_is_called(wanted_name, name);
    if (alike && !event->leader != !wanted->leader) {
        say("%s follows a group's leader in %s, but has samples of its own in %s; record both "
            "with the same -e",
            name, event->leader ? path : first, event->leader ? first : path);
        return false;
    }
    if (!alike || event->unit != wanted->unit) {
        const bool timed = rt_profile_span(profile).timed;
        say("%s in %s cannot be compared with %s in %s%s", wanted_name, first, name, path,
            timed == loader->combination.parts.items[0].span.timed
                ? ""
                : ". Make both folded text, with 'ringtail export'.");
        return false;
    }
    if (selection->view != diff->selection.view) {
        say("only one of %s and %s has waits; give --view cpu", first, path);
        return false;
    }
    if (!rt_equal(name, wanted_name))
        say("warning: comparing %s in %s with %s in %s", wanted_name, first, name, path);
    require_memory(rt_profile_intern(profile, wanted_name, &event->name));
    return true;
}

static void scale_outcome(struct selection_outcome *outcome, uint64_t factor)
{
    outcome->whole.weight *= factor;
    outcome->kept.weight *= factor;
    outcome->interference *= factor;
}

static void add_outcome(struct selection_outcome *sum, const struct selection_outcome *more)
{
    sum->whole.samples += more->whole.samples;
    sum->whole.weight += more->whole.weight;
    sum->kept.samples += more->kept.samples;
    sum->kept.weight += more->kept.weight;
    sum->interference += more->interference;
}

static bool add_run(struct loader *loader, unsigned side, const char *path)
{
    struct diff *diff = loader->diff;
    const struct rt_profile *all = &diff->recording->profile;
    const bool first = loader->combination.parts.count == 0;
    loader->options.paths.items = &path;
    loader->options.paths.count = 1;
    loader->options.preferred_event =
        first ? NULL : rt_profile_text(all, all->events.items[diff->selection.event].name);
    struct rt_selection selection;
    struct selection_outcome outcome;
    RT_SCOPED(input_close)
    struct ringtail_recording *run = selection_open_plain(&loader->options, &selection, &outcome);
    loader->options.paths.items = NULL;
    if (!run || (!first && !conform(loader, &run->profile, &selection, path)))
        return false;
    if (outcome.kept.weight == 0) {
        say("%s has no samples of %s to compare%s", path,
            rt_selection_name(&run->profile, &selection),
            outcome.interference ? ", but for those that only --absolute counts" : "");
        return false;
    }
    if (first)
        diff->selection = selection;
    diff->sides[side].lost += run->profile.latest.lost;
    require_memory(note_modules(loader, &run->profile, side));
    const uint64_t earlier_scale = rt_folded_scale(all);
    if (!selection_combine(&loader->combination, &run->profile, path))
        return false;
    for (unsigned each = BEFORE; each <= AFTER; each++)
        scale_outcome(&diff->sides[each].outcome, rt_folded_scale(all) / earlier_scale);
    scale_outcome(&outcome, rt_folded_scale(all) / rt_folded_scale(&run->profile));
    add_outcome(&diff->sides[side].outcome, &outcome);
    return true;
}

bool diff_open_runs(struct diff *diff, const struct selection_options *options)
{
    diff->recording = selection_new_recording();
    struct rt_profile *profile = &diff->recording->profile;
    RT_SCOPED(loader_free) struct loader loader = {diff, *options, .combination.copy.to = profile};
    loader.options.filter.without_interference = !diff->absolute;
    for (unsigned side = BEFORE; side <= AFTER; side++)
        rt_vector_each(path, &diff->sides[side].files)
            if (!add_run(&loader, side, *path))
                return false;
    require_memory(name_unnamed(&loader, profile));
    require_memory(rt_combination_conclude(&loader.combination));
    rt_vector_each(part, &loader.combination.parts)
        require_memory(rt_vector_push(&diff->runs, *part));
    require_memory(rt_tree_build(&diff->tree, profile, &diff->selection));
    return true;
}
